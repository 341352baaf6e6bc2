#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/func_graph.h"
#include "runtime/device.h"

namespace mindspore::runtime {

/// In the order in which they run.
std::vector<std::string_view> FusionPassNames();

/// Rewrites a lowered graph, which nothing else may hold, as far as `device` supports. Sub-graphs stay as they are.
FuncGraphPtr Fuse(FuncGraphPtr graph, const Device &device, std::span<const std::string> skipped);

}  // namespace mindspore::runtime
