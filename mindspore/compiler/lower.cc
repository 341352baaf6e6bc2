#include "compiler/lower.h"

#include "compiler/check.h"
#include "compiler/passes/passes.h"

namespace mindspore::compiler {
namespace {

void Check(LoweredGraph &lowered) {
  const Report report = CheckGraph(lowered.graph, lowered.context);
  report.ThrowIfFaulty();
  lowered.context = report.context;
  for (const std::vector<Requirement> *list : {&report.requirements, &report.recorded}) {
    std::ranges::copy_if(*list, std::back_inserter(lowered.conditions),
                         [](const Requirement &needed) { return !needed.condition.depends_on_data(); });
  }
}

/// A weight that a caller might have overridden keeps its default here, and so has that one's type.
void PinWeights(const FuncGraph &graph) {
  for (const AnfNodePtr &parameter : graph.parameters()) {
    const bool is_weight = parameter->as<Parameter>()->has_default();
    if (is_weight && parameter->abstract() != nullptr && parameter->abstract()->BuildValue() == kValueAny) {
      parameter->set_abstract(nullptr);
    }
  }
}

}  // namespace

LoweredGraph Lower(const FuncGraphPtr &graph, std::string_view device, bool optimize) {
  MS_EXCEPTION_IF_NULL(graph);
  LoweredGraph lowered{InlineCalls(graph)};
  PinWeights(*lowered.graph);
  Check(lowered);
  lowered.graph = ExpandComposites(InlineDecidedBranches(lowered.graph), device);
  Check(lowered);
  if (!optimize) return lowered;
  for (const auto pass :
       {DropNoOps, FoldShapes, EliminateDeadCode, FoldConstants, EliminateCommonSubexpressions, EliminateDeadCode}) {
    lowered.graph = pass(lowered.graph);
  }
  return lowered;
}

}  // namespace mindspore::compiler
