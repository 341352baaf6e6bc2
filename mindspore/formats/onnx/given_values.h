#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/load_options.h"
#include "formats/onnx/views.h"

namespace mindspore::onnx {

/// Throws UsageError if the value does not fit an input of this type.
proto::Tensor InitializerOf(const InputValue &value, const proto::TensorType &declared);
/// Throws UsageError for a value whose name is that of no input.
[[noreturn]] void RefuseValue(const InputValue &value);

/// The encoded model with an initializer in the place of each of these inputs. Throws UsageError for a value that does
/// not fit its input.
Rope WithValues(const formats::SharedBytes &file, std::span<const InputValue> values);

}  // namespace mindspore::onnx
