#include "compiler/findings.h"
#include "runtime/fusion/passes.h"
#include "runtime/fusion/quantized.h"

namespace mindspore::runtime {

void FuseRecurrences(GraphView &graph) {
  using fused::Recurrence;
  if (graph.MayAssign()) return;
  for (const CNodePtr &node : graph.nodes()) {
    if (!IsUsualRecurrence(*node) || compiler::SizesNeedData(*node) || !graph.device().MayReplace(OpName(*node)))
      continue;
    AnfNodePtrList operands(node->inputs().begin() + 1, node->inputs().end());
    Recurrence recurrence{kernels::Bind(*node->primitive())};
    for (size_t i = 0; i < recurrence.weights.size(); ++i) {
      recurrence.weights[i] = StoredTensor(std::exchange(operands[Recurrence::kW + i], NewValueNode(kNone)));
    }
    if (std::ranges::count(recurrence.weights, nullptr) != 0) continue;
    const FusedOpPtr op = graph.Fuse(node, {node}, node->primitive()->written_name(),
                                     {DTypeOf(*operands[Recurrence::kX]), recurrence}, operands);
    if (op != nullptr)
      op->weight_bytes = static_cast<int64_t>(recurrence.weights[0]->Size() + recurrence.weights[1]->Size());
  }
}

}  // namespace mindspore::runtime
