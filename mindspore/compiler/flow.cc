#include "compiler/flow.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "compiler/check.h"
#include "compiler/findings.h"
#include "compiler/gradients/emitter.h"
#include "compiler/passes/passes.h"
#include "ops/apply_gradient.h"

namespace mindspore::compiler {
namespace {

using Kind = Flow::Value::Kind;
using Positions = std::vector<size_t>;

AbstractBasePtr TypeOf(const AnfNode &node) {
  return node.abstract() != nullptr ? node.abstract() : abstract::AbstractTensor::Unknown();
}

/// The tensor behind a weight or a constant, or null.
tensor::TensorPtr StoredIn(const AnfNodePtr &node) {
  const auto *parameter = node->as<Parameter>();
  const ValuePtr value = parameter != nullptr ? parameter->default_param() : GetValueNode(node);
  return value != nullptr ? value->cast<tensor::TensorPtr>() : nullptr;
}

class FlowBuilder {
 public:
  Flow Run(const FuncGraph &graph, const AnfNodePtrList &ends) && {
    for (const AnfNodePtr &input : graph.get_inputs()) held_[input.get()] = Add(Kind::kInput, input, TypeOf(*input));
    const size_t input_count = flow_.values.size();
    for (const AnfNodePtr &node : InOrder(graph)) {
      if (node->is_cnode()) Visit(std::static_pointer_cast<CNode>(node));
    }
    for (const AnfNodePtr &end : ends) std::ranges::copy(Held(end), std::back_inserter(flow_.outputs));
    for (size_t i = 0; i < input_count; ++i) flow_.values[i].last_step = flow_.steps.size();
    for (const size_t output : flow_.outputs) flow_.values[output].last_step = flow_.steps.size();
    return std::move(flow_);
  }

 private:
  static AnfNodePtrList InOrder(const FuncGraph &graph) {
    AnfNodePtrList nodes(graph.order_list().begin(), graph.order_list().end());
    try {
      return TopoSort(nodes);
    } catch (const ValueError &) {
      return nodes;  // The check has reported the cycle.
    }
  }

  Positions Add(Kind kind, const AnfNodePtr &node, const AbstractBasePtr &type) {
    Positions added;
    for (AbstractBasePtr &leaf : LeafTypes(type)) {
      added.push_back(flow_.values.size());
      flow_.values.push_back({kind, node, std::move(leaf), flow_.steps.size()});
    }
    return added;
  }

  /// The values in `node`, with tuples flattened. A weight is one value, however many parameters stand for it.
  Positions Held(const AnfNodePtr &node) {
    if (const auto found = held_.find(node.get()); found != held_.end()) return found->second;
    const tensor::TensorPtr stored = StoredIn(node);
    if (stored == nullptr) return held_[node.get()] = Add(Kind::kConstant, node, TypeOf(*node));
    const auto [entry, is_new] = held_.try_emplace(stored.get());
    if (is_new) {
      entry->second =
        Add(node->is_value_node() ? Kind::kConstant : Kind::kWeight, node,
            std::make_shared<abstract::AbstractTensor>(stored->data_type(), abstract::Shape(stored->shape())));
    }
    return entry->second;
  }

  /// What a node that computes nothing passes on.
  std::optional<Positions> PassedOn(const CNode &node) {
    const auto is = [&](std::string_view op) { return node.primitive() != nullptr && node.primitive()->name() == op; };
    if (is("MakeTuple") || is("MakeList")) {
      Positions all;
      for (size_t i = 1; i < node.size(); ++i) std::ranges::copy(Held(node.input(i)), std::back_inserter(all));
      return all;
    }
    if (node.size() > 1 && (is("Load") || is("Depend") || is("UpdateState") || is("Return")))
      return Held(node.input(1));
    if (node.size() == 3 && is("TupleGetItem")) return Item(node);
    return std::nullopt;
  }

  std::optional<Positions> Item(const CNode &node) {
    const AbstractBasePtr type = TypeOf(*node.input(1));
    const auto *tuple = type->as<abstract::AbstractSequence>();
    // The results of a faulty node are one unknown value.
    if (tuple == nullptr) return Held(node.input(1));
    // The index is a number or a tensor.
    const ValuePtr constant = GetValueNode(node.input(2));
    const std::optional<ops::IntVector> known =
      constant != nullptr ? ops::KnownInts(constant->ToAbstract()) : std::nullopt;
    if (!known || known->size() != 1) return std::nullopt;
    int64_t index = known->front();
    if (index < 0) index += std::ssize(*tuple);
    if (index < 0 || index >= std::ssize(*tuple)) return std::nullopt;

    std::vector<size_t> &starts = item_starts_[node.input(1).get()];
    if (starts.empty()) {
      starts.push_back(0);
      for (const AbstractBasePtr &item : tuple->elements()) starts.push_back(starts.back() + LeafTypes(item).size());
    }
    if (!held_.contains(node.input(1).get())) Held(node.input(1));
    const Positions &all = held_[node.input(1).get()];
    if (all.size() != starts.back()) return std::nullopt;
    const auto item = std::span(all).subspan(starts[index], starts[index + 1] - starts[index]);
    return Positions(item.begin(), item.end());
  }

  void Visit(const CNodePtr &node) {
    if (std::optional<Positions> passed = PassedOn(*node)) {
      held_[node.get()] = std::move(*passed);
      return;
    }
    Flow::Step step{.node = node};
    for (const AnfNodePtr &operand : std::span(node->inputs()).subspan(1)) {
      std::ranges::copy(Held(operand), std::back_inserter(step.operands));
    }
    EnterSubgraphs(step);
    for (const size_t operand : step.operands) flow_.values[operand].last_step = flow_.steps.size();
    held_[node.get()] = step.results = Add(Kind::kResult, node, TypeOf(*node));
    flow_.steps.push_back(std::move(step));
  }

  void EnterSubgraphs(Flow::Step &step) {
    for (size_t next = 0; next <= step.inner_nodes.size(); ++next) {
      const CNodePtr node = next == 0 ? step.node : step.inner_nodes[next - 1];
      for (const AnfNodePtr &input : node->inputs()) {
        if (next != 0 && StoredIn(input) != nullptr) std::ranges::copy(Held(input), std::back_inserter(step.operands));
        const FuncGraphPtr graph = GetValueNode<FuncGraphPtr>(input);
        if (graph == nullptr || !entered_.insert(graph.get()).second) continue;
        std::ranges::copy(graph->order_list(), std::back_inserter(step.inner_nodes));
      }
    }
  }

  Flow flow_;
  /// By node, or by tensor for those that store one.
  absl::flat_hash_map<const Base *, Positions> held_;
  absl::flat_hash_map<const AnfNode *, std::vector<size_t>> item_starts_;
  absl::flat_hash_set<const FuncGraph *> entered_;
};

}  // namespace

Flow FlowOf(const FuncGraph &graph, const AnfNodePtrList &ends) { return FlowBuilder().Run(graph, ends); }

FuncGraphPtr WithoutCalls(const FuncGraphPtr &graph, const Report &report) {
  const auto calls = [](const CNodePtr &node) {
    return node->primitive() == nullptr || node->attrs().contains(kOnlyBranch);
  };
  if (!report.ok() || std::ranges::none_of(graph->order_list(), calls)) return graph;
  // A graph that is called twice has only the types of its last call, so the copy needs a check of its own.
  const FuncGraphPtr copy = InlineCalls(graph);
  return CheckGraph(copy, report.context).ok() ? InlineDecidedBranches(copy) : graph;
}

}  // namespace mindspore::compiler
