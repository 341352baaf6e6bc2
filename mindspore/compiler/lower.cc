#include "compiler/lower.h"

#include "compiler/check.h"
#include "compiler/check_node.h"
#include "compiler/effects.h"
#include "compiler/findings.h"
#include "compiler/late_sizes.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/scalar_types.h"

namespace mindspore::compiler {
namespace {

struct Pass {
  std::string_view name;
  FuncGraphPtr (*run)(const FuncGraphPtr &);
};

constexpr auto kPasses = std::to_array<Pass>({{"no-ops", DropNoOps},
                                              {"transposed-products", SwapTransposedProducts},
                                              {"shapes", FoldShapes},
                                              {"dead-code", EliminateDeadCode},
                                              {"constants", FoldConstants},
                                              {"common-subexpressions", EliminateCommonSubexpressions},
                                              {"dead-code", EliminateDeadCode}});

constexpr std::string_view kLateSizesPass = "late-sizes";

bool HasHalves(const FuncGraph &graph) {
  return std::ranges::any_of(graph.order_list(), [](const CNodePtr &node) {
    return std::ranges::any_of(node->inputs(), [](const AnfNodePtr &input) {
      if (const abstract::AbstractTensor *type = TensorTypeOf(*input))
        return kernels::kHalfTypes.contains(type->dtype());
      const auto inner = GetValueNode<FuncGraphPtr>(input);
      return inner != nullptr && HasHalves(*inner);
    });
  });
}

void AddConditions(const Report &report, std::vector<Requirement> &conditions) {
  for (const std::vector<Requirement> *list : {&report.requirements, &report.recorded}) {
    std::ranges::copy_if(*list, std::back_inserter(conditions),
                         [](const Requirement &needed) { return !needed.condition.depends_on_data(); });
  }
}

/// Checks the forms that a graph takes while it is lowered, and collects what they rest on.
class Lowering {
 public:
  explicit Lowering(const LowerOptions &options)
      : lowered{.context = options.context}, trust_(options.assumes ? Trust::kInputSizes : Trust::kNone) {}

  void Adopt(const FuncGraphPtr &graph) {
    const Report report = CheckGraphTrusting(trust_, graph, lowered.context);
    report.ThrowIfFaulty();
    Keep(graph, report);
  }

  /// The same for a form that the graph can do without. False if it is faulty.
  bool TryToAdopt(const FuncGraphPtr &graph, bool with_late_sizes = false) {
    const Report report =
      CheckGraphTrusting(trust_, graph, lowered.context, with_late_sizes ? &late_symbols_ : nullptr);
    if (report.ok()) Keep(graph, report);
    return report.ok();
  }

  /// Checks each sub-graph as a model of its own, for which the sizes of its arguments are known when it is entered.
  void NameSizesInSubgraphs(const FuncGraph &graph) {
    for (const CNodePtr &node : graph.order_list()) {
      for (const size_t position : SubgraphPositions(*node)) {
        if (node->attrs().contains(SubgraphConditions::Key(position)) && ConditionsOf(*node, position).can_run())
          NameSizesIn(*node, position);
      }
    }
  }

  LoweredGraph lowered;

 private:
  using Trust = ops::Assumptions::Trust;

  void NameSizesIn(CNode &caller, size_t position) {
    const FuncGraphPtr body = InlineCalls(GetValueNode<FuncGraphPtr>(caller.input(position)));
    const AnfNodePtrList inputs = body->get_inputs();
    AbstractBasePtrList types(inputs.size());
    std::ranges::transform(inputs, types.begin(), &AnfNode::abstract);
    const auto sizes = std::make_shared<LateSizes>();
    const AbstractBasePtr named = WithLateSizes(std::make_shared<abstract::AbstractTuple>(std::move(types)),
                                                *lowered.context, symbolic::Facts(), *sizes, late_symbols_);
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i]->set_abstract((*named->as<abstract::AbstractTuple>())[i]);
    const Report report = CheckGraphTrusting(trust_, body, lowered.context, &late_symbols_);
    if (!report.ok()) return;
    AddAssumptions(report);
    std::vector<Requirement> conditions = ConditionsOf(caller, position).conditions();
    AddConditions(report, conditions);
    NameSizesInSubgraphs(*body);
    caller.set_input(position, NewValueNode(body));
    caller.AddAttr(SubgraphConditions::Key(position),
                   std::make_shared<SubgraphConditions>(std::move(conditions), true));
    caller.AddAttr(LateSizes::OfArguments(position), sizes);
  }

  void Keep(const FuncGraphPtr &graph, const Report &report) {
    lowered.graph = graph;
    lowered.context = report.context;
    AddAssumptions(report);
    AddConditions(report, lowered.conditions);
  }

  void AddAssumptions(const Report &report) {
    std::ranges::copy_if(report.assumptions, std::back_inserter(lowered.assumptions),
                         [this](const Assumption &made) { return assumed_.emplace(made.value, made.dtype).second; });
  }

  Trust trust_;
  absl::flat_hash_set<std::pair<Dim, TypeId>> assumed_;
  absl::flat_hash_set<Dim> late_symbols_;
};

/// A weight that a caller might have overridden keeps its default here, and so has that one's type. Of one that the
/// graph assigns to, no more than the type is known either.
void PinWeights(const FuncGraph &graph, const ValuePtrList &assigned) {
  for (const AnfNodePtr &parameter : graph.parameters()) {
    const ValuePtr &weight = parameter->as<Parameter>()->default_param();
    if (weight == nullptr || parameter->abstract() == nullptr) continue;
    if (parameter->abstract()->BuildValue() == kValueAny || std::ranges::find(assigned, weight) != assigned.end()) {
      parameter->set_abstract(nullptr);
    }
  }
  for (const CNodePtr &node : graph.order_list()) {
    if (!node->IsApply(prim::kPrimIf) && !IsLoop(*node)) continue;
    for (const AnfNodePtr &input : node->inputs()) {
      if (const auto branch = GetValueNode<FuncGraphPtr>(input)) PinWeights(*branch, assigned);
    }
  }
}

/// An input that was declared by an example takes any values of that type.
void ForgetInputValues(const FuncGraph &graph) {
  for (const AnfNodePtr &input : graph.get_inputs()) {
    const abstract::AbstractTensor *type = TensorTypeOf(*input);
    if (type == nullptr || (type->contents() == nullptr && type->value() == nullptr)) continue;
    input->set_abstract(std::make_shared<abstract::AbstractTensor>(type->dtype(), *type->shape()));
  }
}

/// The tensors of the weights that `graph` and its branches assign to. `arguments` holds the tensor behind each input
/// that is a weight. Throws for any other target, since writing to it would damage an input, a constant or the arena.
void FindAssignedValues(const FuncGraph &graph, const ValuePtrList &arguments, ValuePtrList &assigned) {
  const AnfNodePtrList inputs = graph.get_inputs();
  const auto tensor_of = [&](const AnfNodePtr &node) -> ValuePtr {
    const auto *parameter = WithoutDepend(node)->as<Parameter>();
    if (parameter == nullptr) return nullptr;
    const size_t position = std::ranges::find(inputs, parameter, &AnfNodePtr::get) - inputs.begin();
    return position < std::min(inputs.size(), arguments.size()) ? arguments[position] : parameter->default_param();
  };
  for (const CNodePtr &node : graph.order_list()) {
    if (node->IsApply(prim::kPrimAssign) && node->size() > 1 && !assigned.emplace_back(tensor_of(node->input(1)))) {
      throw ValueError(NodeTitle("Assign", node->Where()) + ": only a weight can be assigned to");
    }
    const bool loops = node->IsApply(prim::kPrimWhile);
    if (!loops && IsLoop(*node) && node->size() > 2) {
      if (const auto body = GetValueNode<FuncGraphPtr>(node->input(2))) FindAssignedValues(*body, {}, assigned);
    }
    const size_t first_argument = loops ? 3 : 4;
    if ((!loops && !node->IsApply(prim::kPrimIf)) || node->size() < first_argument) continue;
    ValuePtrList passed;
    std::ranges::transform(std::span(node->inputs()).subspan(first_argument), std::back_inserter(passed), tensor_of);
    // A loop's state is a weight on the first trip at most.
    if (const ValuePtr count = loops ? node->primitive()->GetAttr("state_count") : nullptr) {
      std::fill_n(passed.begin(), std::min(GetValue<size_t>(count), passed.size()), nullptr);
    }
    for (size_t i = 2; i < first_argument; ++i) {
      if (const auto branch = GetValueNode<FuncGraphPtr>(node->input(i))) FindAssignedValues(*branch, passed, assigned);
    }
  }
}

}  // namespace

std::vector<std::string_view> LoweringPassNames() {
  std::vector<std::string_view> names = {kHalvesPass, kLateSizesPass};
  for (const Pass &pass : kPasses) {
    if (std::ranges::find(names, pass.name) == names.end()) names.push_back(pass.name);
  }
  return names;
}

void RefuseIfOnlyChecked(const FuncGraph &graph) {
  const auto found = graph.attrs().find(kOnlyChecked);
  if (found == graph.attrs().end()) return;
  throw ValueError(GetValue<std::string>(found->second) +
                   "\nwhat it computes may have changed since, so it is not run or converted");
}

LoweredGraph Lower(const FuncGraphPtr &graph, std::string_view device, bool optimize, const LowerOptions &options) {
  MS_EXCEPTION_IF_NULL(graph);
  RefuseIfOnlyChecked(*graph);
  const auto runs = [&](std::string_view pass) {
    return optimize && std::ranges::find(options.skipped, pass) == options.skipped.end();
  };
  FuncGraphPtr next = InlineCalls(graph);
  ValuePtrList assigned;
  FindAssignedValues(*next, {}, assigned);
  PinWeights(*next, assigned);
  ForgetInputValues(*next);
  Lowering lowering(options);
  LoweredGraph &lowered = lowering.lowered;
  lowering.Adopt(next);
  // Training counts on halves to overflow, since that tells it to lower the scale of its loss.
  if (runs(kHalvesPass) && assigned.empty() && HasHalves(*next)) lowering.TryToAdopt(WidenHalves(next, device));
  next = InlineDecidedBranches(lowered.graph);
  if (runs(kLateSizesPass) && assigned.empty()) SinkWeights(*next);
  for (bool has_more = true; has_more;) {
    next = ExpandComposites(next, device, options.keeps, &has_more, options.expands_halves);
    if (has_more) lowering.Adopt(next);
  }
  // A node that reveals a size stays, so those that nothing needs go first. What they demand is kept.
  const bool drops_first = lowered.context->fresh_count() != 0 && runs("dead-code");
  if (runs(kLateSizesPass) &&
      lowering.TryToAdopt(InlineCalls(drops_first ? EliminateOuterDeadCode(next) : next), true)) {
    lowering.NameSizesInSubgraphs(*lowered.graph);
  } else {
    lowering.Adopt(next);
  }
  for (const auto &[name, run] : kPasses) {
    if (runs(name)) lowered.graph = run(lowered.graph);
  }
  return std::move(lowered);
}

}  // namespace mindspore::compiler
