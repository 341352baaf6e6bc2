#pragma once

// Each pass changes one graph, and keeps its results for every input that it accepted.

#include "formats/onnx/simplify/editor.h"

namespace mindspore::onnx::simplify {

/// Removes Identity nodes, and whatever no result needs. It follows every other pass.
void CleanUp(Editor &editor);
void MergeRepeats(Editor &editor);
void TakeBranches(Editor &editor);
void FoldConstants(Editor &editor);
void DropNoOps(Editor &editor);
/// Gives Reshape, Expand and Slice constant operands where those can say the same.
void FixOperands(Editor &editor);
void RebuildSizes(Editor &editor);
void MergeMovements(Editor &editor);
void FoldIntoConvolutions(Editor &editor);
void RecogniseOperators(Editor &editor);

/// A constant target that reshapes `from` to `to`, with zeros that copy. `derived` may become -1 without a proof.
std::optional<Ints> ConstantTarget(const Editor &editor, const DimVector &from, const DimVector &to,
                                   std::optional<size_t> derived = std::nullopt);

/// Elements for an input of sizes that give the node the same result, with numbers for as many formulas as possible.
DimVector PlainestOperand(const Editor &editor, const Node &node, size_t input, DimVector elements);

/// For each node, whether a pinned value depends on it. `needed` gets the names that these use.
std::vector<bool> LiveNodes(const Editor &editor, const std::vector<Node> &nodes, NameSet &needed);

}  // namespace mindspore::onnx::simplify
