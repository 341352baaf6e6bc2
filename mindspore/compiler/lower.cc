#include "compiler/lower.h"

#include "compiler/check.h"
#include "compiler/check_node.h"
#include "compiler/effects.h"
#include "compiler/findings.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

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

void Check(LoweredGraph &lowered, bool assumes) {
  using Trust = ops::Assumptions::Trust;
  const Report report = CheckGraphTrusting(assumes ? Trust::kInputSizes : Trust::kNone, lowered.graph, lowered.context);
  report.ThrowIfFaulty();
  absl::flat_hash_set<std::pair<Dim, TypeId>> known;
  for (const Assumption &earlier : lowered.assumptions) known.emplace(earlier.value, earlier.dtype);
  std::ranges::copy_if(report.assumptions, std::back_inserter(lowered.assumptions),
                       [&](const Assumption &made) { return !known.contains({made.value, made.dtype}); });
  lowered.context = report.context;
  for (const std::vector<Requirement> *list : {&report.requirements, &report.recorded}) {
    std::ranges::copy_if(*list, std::back_inserter(lowered.conditions),
                         [](const Requirement &needed) { return !needed.condition.depends_on_data(); });
  }
}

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
  std::vector<std::string_view> names;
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

LoweredGraph Lower(const FuncGraphPtr &graph, std::string_view device, bool optimize,
                   std::span<const std::string> skipped, bool assumes) {
  MS_EXCEPTION_IF_NULL(graph);
  RefuseIfOnlyChecked(*graph);
  LoweredGraph lowered{InlineCalls(graph)};
  // That happens during a run, when another thread may be computing in the graph's own context.
  if (!assumes) lowered.context = symbolic::Context::Create();
  ValuePtrList assigned;
  FindAssignedValues(*lowered.graph, {}, assigned);
  PinWeights(*lowered.graph, assigned);
  ForgetInputValues(*lowered.graph);
  Check(lowered, assumes);
  lowered.graph = ExpandComposites(InlineDecidedBranches(lowered.graph), device);
  Check(lowered, assumes);
  if (!optimize) return lowered;
  for (const auto &[name, run] : kPasses) {
    if (std::ranges::find(skipped, name) == skipped.end()) lowered.graph = run(lowered.graph);
  }
  return lowered;
}

}  // namespace mindspore::compiler
