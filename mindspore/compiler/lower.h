#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::compiler {

/// A graph that needs nothing but kernels to run.
struct LoweredGraph {
  FuncGraphPtr graph;
  /// What the input sizes must satisfy, the solved forms first. It includes what removed nodes demanded.
  std::vector<Requirement> conditions;
  symbolic::ContextPtr context;
};

/// Checks a copy of `graph`, expands the composite ops that `device` has no kernel for, and if asked folds and cleans
/// up. Throws ValueError or TypeError if the graph is faulty.
LoweredGraph Lower(const FuncGraphPtr &graph, std::string_view device, bool optimize,
                   std::span<const std::string> skipped = {});

/// Those that `Lower` can skip, in the order in which they run.
std::vector<std::string_view> LoweringPassNames();

}  // namespace mindspore::compiler
