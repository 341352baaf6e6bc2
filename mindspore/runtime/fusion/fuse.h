#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/func_graph.h"
#include "runtime/device.h"
#include "runtime/fusion/derived_weights.h"

namespace mindspore::runtime {

/// In the order in which they run.
std::vector<std::string_view> FusionPassNames();

/// Tells which composite nodes of `graph` the passes take whole, so that lowering need not expand them.
std::function<bool(const CNode &)> NodesForFusion(const FuncGraph &graph, const Device &device,
                                                  std::span<const std::string> skipped);

/// Rewrites a lowered graph, which nothing else may hold, as far as `device` supports. So it does with the sub-graphs
/// that have been checked as models of their own.
FuncGraphPtr Fuse(FuncGraphPtr graph, const Device &device, std::span<const std::string> skipped,
                  DerivedWeights &derived);

}  // namespace mindspore::runtime
