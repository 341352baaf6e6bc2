#pragma once

// The names that a file gives to the sizes of its inputs, which runtimes do not enforce. Private to the project.

#include <span>
#include <string>

#include "ir/func_graph.h"

namespace mindspore::compiler {

/// An attribute of a graph whose nodes were not chosen by what its inputs' symbols say, so that it may run without
/// that.
inline const std::string kLabelsAreHints = "labels_are_hints";

/// Whether the inputs' types say more than their ranks and numbers: a symbol is used twice, or in a formula.
bool LabelsRelateSizes(const FuncGraph &graph);

/// Gives the tensors among the inputs types that admit `shapes`, and all that the former types did. Two axes keep one
/// symbol if they had one label and have one size.
void LoosenLabels(const FuncGraph &graph, std::span<const std::vector<int64_t>> shapes);

}  // namespace mindspore::compiler
