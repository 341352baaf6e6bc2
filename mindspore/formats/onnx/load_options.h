#pragma once

#include <string>
#include <variant>
#include <vector>

#include "symbolic/dim.h"

namespace mindspore::onnx {

struct InputSpec {
  /// If it is empty, the next input in the model's order.
  std::string name;
  /// Such as `f32[batch,3,H,W]`.
  std::string type;
};

struct InputValue {
  using Number = std::variant<int64_t, double>;

  std::string name;
  /// If it is empty, the input may have any rank.
  std::vector<int64_t> shape;
  std::vector<Number> elements;
};

struct LoadOptions {
  /// Types that replace those in the file.
  std::vector<InputSpec> inputs;
  /// Numbers for symbols of the inputs.
  symbolic::Bindings dims;
  /// Inputs of an ONNX model that become constants.
  std::vector<InputValue> values;
  /// If false, each axis of an ONNX model's inputs that has no number is a size of its own, whatever its label.
  bool reads_labels = true;
};

}  // namespace mindspore::onnx
