#include "runtime/fusion/fuse.h"

#include "compiler/effects.h"
#include "compiler/findings.h"
#include "compiler/late_sizes.h"
#include "compiler/passes/passes.h"
#include "runtime/fusion/passes.h"
#include "runtime/fusion/quantized.h"

namespace mindspore::runtime {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(GraphView &);
};

constexpr auto kPasses = std::to_array<Pass>({{"weights", DeriveWeights},
                                              {"activations", RecogniseActivations},
                                              {"norms", RecogniseNorms},
                                              {"rotary", RecogniseRotary},
                                              {"attention", FuseAttention},
                                              {"integers", FuseIntegerProducts},
                                              {"winograd", FuseWinograd},
                                              {"products", FuseProducts},
                                              {"weights", DeriveUnpackedWeights},
                                              {"winograd", FuseWinograd},
                                              {"products", FuseProducts},
                                              {"products", FuseRecurrences},
                                              {"tables", LeaveTablesInFiles},
                                              {"projections", MergeProjections},
                                              {"chains", FuseChains}});

bool Runs(std::string_view pass, std::span<const std::string> skipped) {
  return std::ranges::find(skipped, pass) == skipped.end();
}

FuncGraphPtr FuseWithin(FuncGraphPtr graph, const GraphView::Setting &setting, std::span<const std::string> skipped) {
  std::optional<GraphView> view;
  for (const auto &[name, run] : kPasses) {
    if (!Runs(name, skipped)) continue;
    if (!view) view.emplace(*graph, setting);
    run(*view);
    if (!view->changed()) continue;
    view.reset();
    graph = compiler::EliminateDeadCode(graph);
  }
  for (const CNodePtr &node : graph->order_list()) {
    for (const size_t position : compiler::SubgraphPositions(*node)) {
      if (compiler::LateSizes::Of(*node, compiler::LateSizes::OfArguments(position)) == nullptr) continue;
      node->set_input(position,
                      NewValueNode(FuseWithin(GetValueNode<FuncGraphPtr>(node->input(position)), setting, skipped)));
    }
  }
  return graph;
}

}  // namespace

std::vector<std::string_view> FusionPassNames() {
  std::vector<std::string_view> names;
  for (const Pass &pass : kPasses) {
    if (std::ranges::find(names, pass.name) == names.end()) names.push_back(pass.name);
  }
  return names;
}

std::function<bool(const CNode &)> NodesForFusion(const FuncGraph &graph, const Device &device,
                                                  std::span<const std::string> skipped) {
  const auto runs = [&](std::string_view pass) { return Runs(pass, skipped); };
  const bool takes_all = std::ranges::all_of(std::array{"weights", "integers", "products", "chains"}, runs);
  if (!takes_all || compiler::Assigns(graph) || !device.Supports({kNumberTypeInt32, fused::IntegerProduct()}))
    return nullptr;
  return IsQuantizedForFusion;
}

FuncGraphPtr Fuse(FuncGraphPtr graph, const Device &device, std::span<const std::string> skipped,
                  DerivedWeights &derived) {
  // The passes count uses, and a node that nothing needs would seem to be one.
  graph = compiler::EliminateDeadCode(graph);
  const GraphView::Setting setting{device, derived, compiler::Assigns(*graph)};
  return FuseWithin(std::move(graph), setting, skipped);
}

}  // namespace mindspore::runtime
