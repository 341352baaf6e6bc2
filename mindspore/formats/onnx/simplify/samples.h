#pragma once

#include <vector>

#include "compiler/report.h"

namespace mindspore::onnx {

/// Up to three sets of small sizes that meet the requirements, each as the shapes of all inputs. None if an input is no
/// tensor of known rank.
std::vector<std::vector<ShapeVector>> SampleShapes(const compiler::Report &report);

}  // namespace mindspore::onnx
