#pragma once

// Each pass gives a new graph that computes the same values, and leaves its argument as it was. Unless its comment says
// otherwise, it needs a checked graph and keeps every node's type.

#include <functional>
#include <string_view>

#include "ir/func_graph.h"

namespace mindspore::compiler {

/// Replaces each call of a graph by that graph's nodes, and gives each If branches of its own. Needs no check.
FuncGraphPtr InlineCalls(const FuncGraphPtr &graph);

/// Replaces an If by one of its branches where the check found that the other cannot run.
FuncGraphPtr InlineDecidedBranches(const FuncGraphPtr &graph);

class Rewriter;
/// Adds a demand that `condition` chooses the branch at this position among the inputs of `node`, an If.
void RequireBranch(Rewriter &rewriter, const CNode &node, const AnfNodePtr &condition, size_t position);

/// Gives the sub-graphs of `graph`, which nothing else may hold, the weights and constants that they got as arguments.
void SinkWeights(const FuncGraph &graph);

/// Keeps values of float16 and bfloat16 in float32 between nodes, unless a Cast rounds them. The result needs checking.
FuncGraphPtr WidenHalves(const FuncGraphPtr &graph, std::string_view device);

using NodeTest = std::function<bool(const CNode &)>;

/// Replaces the composite ops that `device` has no kernel for by their expansions, except those that it `keeps`. The
/// new nodes need checking. `has_more` is set if some of them are composite in turn. Ops on float16 and bfloat16 stay
/// unless it is `with_halves`.
FuncGraphPtr ExpandComposites(const FuncGraphPtr &graph, std::string_view device, const NodeTest &keeps = nullptr,
                              bool *has_more = nullptr, bool with_halves = false);

/// Bypasses the nodes that give their operand unchanged.
FuncGraphPtr DropNoOps(const FuncGraphPtr &graph);

/// Turns `(a.T @ b).T`, the gradient of a dense layer's weight, into `b.T @ a`, which lies in memory as the weight
/// does.
FuncGraphPtr SwapTransposedProducts(const FuncGraphPtr &graph);

/// Replaces the nodes whose elements inference knows by constants, or by formulas of the input sizes.
FuncGraphPtr FoldShapes(const FuncGraphPtr &graph);

/// Computes the nodes whose operands are all constants. Weights are not, since they may change.
FuncGraphPtr FoldConstants(const FuncGraphPtr &graph);

FuncGraphPtr EliminateCommonSubexpressions(const FuncGraphPtr &graph);

/// Removes the nodes and weights that neither the output nor a change of state depends on.
FuncGraphPtr EliminateDeadCode(const FuncGraphPtr &graph);
/// The same, but not in sub-graphs, where a later check would miss what the removed nodes demand.
FuncGraphPtr EliminateOuterDeadCode(const FuncGraphPtr &graph);

}  // namespace mindspore::compiler
