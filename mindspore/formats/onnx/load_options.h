#pragma once

#include <string>
#include <vector>

#include "symbolic/dim.h"

namespace mindspore::onnx {

struct InputSpec {
  /// If it is empty, the next input in the model's order.
  std::string name;
  /// Such as `f32[batch,3,H,W]`.
  std::string type;
};

struct LoadOptions {
  /// Types that replace those in the file.
  std::vector<InputSpec> inputs;
  /// Numbers for symbols of the inputs.
  symbolic::Bindings dims;
};

}  // namespace mindspore::onnx
