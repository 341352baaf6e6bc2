#include "compiler/findings.h"
#include "compiler/passes/passes.h"
#include "compiler/size_sources.h"

namespace mindspore::compiler {
namespace {

/// How many of the last inputs of a branch or a loop reach its sub-graphs unchanged, as their last inputs.
size_t CapturedCount(const CNode &node) {
  int64_t count =
    std::ssize(node.inputs()) - (node.IsApply(prim::kPrimIf) || node.primitive()->name() == "onnx.Loop" ? 4 : 3);
  for (const char *varying : {"state_count", "num_scan_inputs", "input_count"}) {
    if (const ValuePtr given = node.primitive()->GetAttr(varying)) count -= GetValue<int64_t>(given);
  }
  return std::max<int64_t>(count, 0);
}

void SinkInto(CNode &node) {
  AnfNodePtrList inputs = node.inputs();
  const size_t count = CapturedCount(node);
  const auto weight_at = [&](size_t back) -> ValuePtr {
    const AnfNodePtr &argument = node.input(node.size() - back);
    if (!IsStored(*argument)) return nullptr;
    return StoredValue(argument)->cast<tensor::TensorPtr>();
  };
  for (const size_t position : SubgraphPositions(node)) {
    const auto graph = GetValueNode<FuncGraphPtr>(node.input(position));
    const AnfNodePtrList parameters = graph->get_inputs();
    for (size_t back = 1; back <= count; ++back) {
      const ValuePtr weight = weight_at(back);
      if (weight == nullptr) continue;
      auto &parameter = static_cast<Parameter &>(*parameters[parameters.size() - back]);
      parameter.set_default_param(weight);
      parameter.set_abstract(node.input(node.size() - back)->abstract());
    }
    AnfNodePtrList ordered = graph->parameters();
    std::ranges::stable_partition(ordered, [](const AnfNodePtr &parameter) { return !IsStored(*parameter); });
    graph->set_parameters(std::move(ordered));
    SinkWeights(*graph);
  }
  for (size_t back = 1; back <= count; ++back) {
    if (weight_at(back) != nullptr) inputs[inputs.size() - back] = nullptr;
  }
  std::erase(inputs, nullptr);
  node.set_inputs(std::move(inputs));
}

}  // namespace

void SinkWeights(const FuncGraph &graph) {
  for (const CNodePtr &node : graph.order_list()) {
    const std::span<const size_t> positions = SubgraphPositions(*node);
    // A sub-graph that no check has reached may take any number of arguments.
    const auto was_called = [&](size_t position) {
      return node->attrs().contains(SubgraphConditions::Key(position)) && ConditionsOf(*node, position).can_run();
    };
    if (!positions.empty() && std::ranges::all_of(positions, was_called)) SinkInto(*node);
  }
}

}  // namespace mindspore::compiler
