#pragma once

// Each pass gives a new graph that computes the same values, and leaves its argument as it was. All but the first need
// a checked graph, and all but ExpandComposites keep every node's type.

#include <string_view>

#include "ir/func_graph.h"

namespace mindspore::compiler {

/// Replaces each call of a graph by that graph's nodes, and gives each If branches of its own.
FuncGraphPtr InlineCalls(const FuncGraphPtr &graph);

/// Replaces an If by one of its branches where the check found that the other cannot run.
FuncGraphPtr InlineDecidedBranches(const FuncGraphPtr &graph);

class Rewriter;
/// Adds a demand that `condition` chooses the branch at this position among the inputs of `node`, an If.
void RequireBranch(Rewriter &rewriter, const CNode &node, const AnfNodePtr &condition, size_t position);

/// Replaces the composite ops that `device` has no kernel for by their expansions. The new nodes need checking.
FuncGraphPtr ExpandComposites(const FuncGraphPtr &graph, std::string_view device);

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

}  // namespace mindspore::compiler
