#pragma once

#include <functional>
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
  /// What the input sizes must satisfy, the solved forms first, and the late sizes too. It includes what removed nodes
  /// demanded.
  std::vector<Requirement> conditions;
  /// The graph is wrong for sizes that break one of these.
  std::vector<Assumption> assumptions;
  symbolic::ContextPtr context;
};

struct LowerOptions {
  std::span<const std::string> skipped;
  /// Unless it does, arithmetic on sizes that might round or wrap around is left to the kernels.
  bool assumes = true;
  /// The composite nodes that a later pass takes whole. May be null.
  std::function<bool(const CNode &)> keeps;
  /// For the formulas. By default that of the graph's inputs.
  symbolic::ContextPtr context;
  /// Only the host can expand an op on float16 or bfloat16 while it runs.
  bool expands_halves = false;
};

/// Checks a copy of `graph`, expands the composite ops that `device` has no kernel for, and if asked folds and cleans
/// up. Throws ValueError or TypeError if the graph is faulty.
LoweredGraph Lower(const FuncGraphPtr &graph, std::string_view device, bool optimize, const LowerOptions &options = {});

/// An attribute of a graph whose shapes are worth checking, but whose values primir cannot vouch for. It says why.
inline const std::string kOnlyChecked = "only_checked";
/// Throws ValueError for such a graph.
void RefuseIfOnlyChecked(const FuncGraph &graph);

constexpr std::string_view kHalvesPass = "halves";

/// Those that `Lower` can skip, in the order in which they run.
std::vector<std::string_view> LoweringPassNames();

}  // namespace mindspore::compiler
