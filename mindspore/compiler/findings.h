#pragma once

// What a check notes on nodes for the passes and the runtime, and how deep they all go. Private to the project.

#include <string>

#include "ir/anf.h"

namespace mindspore::compiler {

constexpr size_t kMaxCallDepth = 64;

/// Throws ValueError for a call of `graph` that is recursive or past that depth.
[[noreturn]] void ThrowTooDeep(const FuncGraph &graph);
/// Throws ValueError unless `graph` has `count` inputs.
void CheckArgumentCount(const FuncGraph &graph, size_t count);

/// Set on a node whose rule needed a fresh symbol. Later facts may have turned that into a formula, but only by
/// demanding that the data agrees.
inline const std::string kMadeFreshSymbol = "made_fresh_symbol";
/// Set on an If of which only one branch can run, to that branch's position among the inputs.
inline const std::string kOnlyBranch = "only_branch";

/// Whether the node's rule must see the actual operands before the node can run.
bool SizesNeedData(const CNode &node);

}  // namespace mindspore::compiler
