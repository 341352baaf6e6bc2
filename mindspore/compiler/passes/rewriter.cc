#include "compiler/passes/rewriter.h"

#include <absl/container/flat_hash_set.h>

#include "compiler/effects.h"
#include "compiler/findings.h"
#include "compiler/late_sizes.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::compiler {

FuncGraphPtr Rewriter::Run(const FuncGraphPtr &graph, const Rule &rule, size_t dropping_levels) {
  return Rewriter(rule, dropping_levels, 0).Whole(*graph);
}

CNodePtr Rewriter::Add(const CNode &like, AnfNodePtrList inputs) {
  for (AnfNodePtr &input : inputs) {
    if (const auto subgraph = input->is_value_node() ? GetValueNode<FuncGraphPtr>(input) : nullptr) {
      input = NewValueNode(Rewriter(rule_, dropping_levels_, depth_ + 1).Whole(*subgraph));
    }
  }
  CNodePtr node = graph_->NewCNode(std::move(inputs));
  node->set_fullname_with_scope(like.fullname_with_scope());
  node->set_debug_info(like.debug_info());
  return node;
}

CNodePtr Rewriter::Copy(const CNode &node, AnfNodePtrList inputs) {
  CNodePtr copy = Add(node, std::move(inputs));
  copy->set_abstract(node.abstract());
  for (const auto &[key, value] : node.attrs()) copy->AddAttr(key, value);
  return copy;
}

AnfNodePtr Rewriter::Inline(const FuncGraph &callee, std::span<const AnfNodePtr> arguments) {
  const AnfNodePtrList inputs = callee.get_inputs();
  CheckArgumentCount(callee, arguments.size());
  NodeMap map;
  for (size_t i = 0; i < inputs.size(); ++i) map[inputs[i].get()] = arguments[i];
  ++depth_;
  AnfNodePtr result = Body(callee, map);
  --depth_;
  return result;
}

FuncGraphPtr Rewriter::Whole(const FuncGraph &graph) {
  graph_ = std::make_shared<FuncGraph>(graph.name());
  NodeMap map;
  for (const AnfNodePtr &input : graph.get_inputs()) {
    const ParameterPtr copy = graph_->add_parameter();
    copy->set_name(input->fullname_with_scope());
    copy->set_abstract(input->abstract());
    map[input.get()] = copy;
  }
  graph_->set_output(Body(graph, map));
  return graph_;
}

AnfNodePtr Rewriter::Body(const FuncGraph &graph, NodeMap &map) {
  if (depth_ > kMaxCallDepth) ThrowTooDeep(graph);
  if (graph.output() == nullptr) throw ValueError(fmt::format("{} has no output", graph.ToString()));
  // The graph's own order is kept where possible, since it decides how long values live.
  AnfNodePtrList roots(graph.order_list().begin(), graph.order_list().end());
  if (depth_ < dropping_levels_) {
    absl::flat_hash_set<const AnfNode *> used;
    // The state of an inlined call hangs only on that call's result, which may have been folded away or never used.
    AnfNodePtrList needed = {graph.output()};
    std::ranges::copy_if(graph.order_list(), std::back_inserter(needed),
                         [](const CNodePtr &node) { return ChangesState(*node) || LateSizes::Of(*node) != nullptr; });
    for (const AnfNodePtr &node : TopoSort(needed)) used.insert(node.get());
    std::erase_if(roots, [&](const AnfNodePtr &node) { return !used.contains(node.get()); });
  }
  roots.push_back(graph.output());
  for (const AnfNodePtr &node : TopoSort(roots)) {
    if (!node->is_cnode()) {
      if (!map.contains(node.get())) map[node.get()] = Leaf(node);
      continue;
    }
    const auto &application = static_cast<const CNode &>(*node);
    AnfNodePtrList inputs;
    inputs.reserve(application.size());
    for (const AnfNodePtr &input : application.inputs()) inputs.push_back(map.at(input.get()));
    const AnfNodePtr replacement = LateSizes::Of(application) == nullptr ? rule_(*this, application, inputs) : nullptr;
    map[node.get()] = replacement != nullptr ? replacement : Copy(application, std::move(inputs));
  }
  return map.at(graph.output().get());
}

AnfNodePtr Rewriter::Leaf(const AnfNodePtr &node) {
  if (node->is_value_node()) return node;
  const auto &weight = *node->as<Parameter>();
  if (!weight.has_default()) throw ValueError(fmt::format("the weight '{}' has no value", Escaped(weight.name())));
  const ParameterPtr copy = graph_->AddWeightParameter(weight.name());
  copy->set_default_param(weight.default_param());
  copy->set_abstract(weight.abstract());
  return copy;
}

AnfNodePtr ItemOfWrittenTuple(const CNode &node, const AnfNodePtrList &inputs) {
  if (!node.IsApply(prim::kPrimTupleGetItem) || !IsPrimitiveCNode(inputs[1], prim::kPrimMakeTuple)) return nullptr;
  const AbstractBasePtr &type = node.input(2)->abstract();
  std::optional<Dim> index;
  if (const auto *scalar = type->as<abstract::AbstractScalar>()) index = scalar->integer();
  if (const auto *tensor = type->as<abstract::AbstractTensor>(); tensor != nullptr && tensor->contents() != nullptr) {
    index = tensor->contents()->front().numerator;
  }
  return index && index->is_static() && index->value() >= 0 ? inputs[1]->as<CNode>()->input(1 + index->value())
                                                            : nullptr;
}

const ops::OpDef *OpOf(const CNode &node) {
  return node.primitive() != nullptr ? ops::FindOp(node.primitive()->name()) : nullptr;
}

}  // namespace mindspore::compiler
