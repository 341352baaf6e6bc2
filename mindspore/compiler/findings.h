#pragma once

// What a check notes on nodes for the passes and the runtime, and how deep they all go. Private to the project.

#include <string>

#include "compiler/report.h"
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

/// What a sub-graph demands of the input sizes. Its types rely on that, so it is checked when the sub-graph is entered.
class SubgraphConditions final : public Value {
 public:
  explicit SubgraphConditions(std::vector<Requirement> conditions) : conditions_(std::move(conditions)) {}

  /// The attribute of an If or a While that holds them, for the graph at this position among its inputs.
  static std::string Key(size_t position) { return "conditions_" + std::to_string(position); }

  const std::vector<Requirement> &conditions() const { return conditions_; }
  std::string ToString() const override { return "conditions"; }

 private:
  std::vector<Requirement> conditions_;
};

/// Whether the node's rule must see the actual operands before the node can run.
bool SizesNeedData(const CNode &node);

}  // namespace mindspore::compiler
