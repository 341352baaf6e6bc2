#pragma once

#include <functional>
#include <utility>

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::onnx {

/// Gives the same model checked with a symbol of its own for each dynamic axis of the inputs.
using UnlabelledCheck = std::function<std::pair<FuncGraphPtr, compiler::Report>()>;

/// Warns if a label of the inputs rules out sizes that the graph or one of its branches takes, as `past + 1` does for
/// the mask of a prompt. `check_unlabelled` is called only if the report gives cause.
void WarnOfNarrowLabels(const FuncGraph &graph, compiler::Report &report, const UnlabelledCheck &check_unlabelled);

}  // namespace mindspore::onnx
