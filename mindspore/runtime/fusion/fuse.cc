#include "runtime/fusion/fuse.h"

#include "compiler/passes/passes.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(GraphView &);
};

constexpr auto kPasses = std::to_array<Pass>({{"activations", RecogniseActivations},
                                              {"norms", RecogniseNorms},
                                              {"rotary", RecogniseRotary},
                                              {"attention", FuseAttention},
                                              {"winograd", FuseWinograd},
                                              {"products", FuseProducts},
                                              {"tables", LeaveTablesInFiles},
                                              {"projections", MergeProjections},
                                              {"chains", FuseChains}});

}  // namespace

std::vector<std::string_view> FusionPassNames() {
  std::vector<std::string_view> names(kPasses.size());
  std::ranges::transform(kPasses, names.begin(), &Pass::name);
  return names;
}

FuncGraphPtr Fuse(FuncGraphPtr graph, const Device &device, std::span<const std::string> skipped) {
  // The passes count uses, and a node that nothing needs would seem to be one.
  graph = compiler::EliminateDeadCode(graph);
  for (const auto &[name, run] : kPasses) {
    if (std::ranges::find(skipped, name) != skipped.end()) continue;
    GraphView view(*graph, device);
    run(view);
    if (view.changed()) graph = compiler::EliminateDeadCode(graph);
  }
  return graph;
}

}  // namespace mindspore::runtime
