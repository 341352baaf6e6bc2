#include <absl/container/flat_hash_map.h>

#include "runtime/fusion/passes.h"

namespace mindspore::runtime {

void LeaveTablesInFiles(GraphView &graph) {
  // A smaller table is not worth an open file of its own.
  constexpr size_t kMinTableBytes = 4 << 20;
  if (graph.MayAssign()) return;
  absl::flat_hash_map<const tensor::Tensor *, tensor::Tensor::Stored> opened;
  for (const CNodePtr &node : graph.nodes()) {
    const tensor::TensorPtr weight = graph.Free(node, "Gather") != nullptr ? WeightOf(node->input(1)) : nullptr;
    if (weight == nullptr || weight->shape().size() != 2 || weight->Size() < kMinTableBytes || node->size() != 4)
      continue;
    if (!opened.contains(weight.get())) opened.emplace(weight.get(), weight->Open());
    const tensor::Tensor::Stored &stored = opened.at(weight.get());
    // Tools overwrite a model's own file in place.
    if (!stored.is_external || stored.whole.file == nullptr) continue;
    const fused::Lookup lookup{kernels::Bind(*node->primitive()), weight, stored};
    graph.Fuse(node, {node}, "Lookup", {DTypeOf(*node), lookup}, {node->input(2), node->input(3)});
  }
}

}  // namespace mindspore::runtime
