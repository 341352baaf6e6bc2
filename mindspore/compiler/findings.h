#pragma once

// What a check notes on nodes for the passes and the runtime, and how deep they all go. Private to the project.

#include <span>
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
  SubgraphConditions(std::vector<Requirement> conditions, bool can_run)
      : conditions_(std::move(conditions)), can_run_(can_run) {}

  /// The attribute of a branch or a loop that holds them, for the graph at this position among its inputs.
  static std::string Key(size_t position) { return "conditions_" + std::to_string(position); }

  const std::vector<Requirement> &conditions() const { return conditions_; }
  /// False for a faulty body, which is no error if its loop makes no trip.
  bool can_run() const { return can_run_; }
  std::string ToString() const override { return "conditions"; }

 private:
  std::vector<Requirement> conditions_;
  bool can_run_;
};

/// What the latest check found for the graph at this position among the node's inputs.
const SubgraphConditions &ConditionsOf(const CNode &node, size_t position);

/// Whether the node's op calls its input 2 over and over.
bool IsLoop(const CNode &node);

/// Where a branch or a loop has its sub-graphs among its inputs. Empty for other nodes.
std::span<const size_t> SubgraphPositions(const CNode &node);

/// Whether the node's rule must see the actual operands before the node can run.
bool SizesNeedData(const CNode &node);

}  // namespace mindspore::compiler
