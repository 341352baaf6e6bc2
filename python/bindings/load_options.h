#pragma once

// The caller's types, sizes and values, as Python hands them over.

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "formats/onnx/load_options.h"

namespace mindspore {

using InputSpecs = std::vector<std::pair<std::string, std::string>>;
using InputValues = std::vector<std::tuple<std::string, std::vector<int64_t>, std::vector<onnx::InputValue::Number>>>;

inline onnx::LoadOptions LoadOptionsOf(const InputSpecs &inputs, const symbolic::Bindings &dims,
                                       const InputValues &values = {}) {
  onnx::LoadOptions options{.dims = dims};
  for (const auto &[name, shape, elements] : values) options.values.push_back({name, shape, elements});
  for (const auto &[name, type] : inputs) options.inputs.push_back({name, type});
  return options;
}

}  // namespace mindspore
