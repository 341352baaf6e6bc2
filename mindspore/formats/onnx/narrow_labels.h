#pragma once

#include <functional>

#include "compiler/report.h"

namespace mindspore::onnx {

/// Warns if a formula among the inputs' labels rules out sizes that the graph takes, as `past + 1` does for the mask of
/// a prompt. `check_without_formulas` reads each as a name, and is called only if the report gives cause.
void WarnOfNarrowLabels(compiler::Report &report, const std::function<compiler::Report()> &check_without_formulas);

}  // namespace mindspore::onnx
