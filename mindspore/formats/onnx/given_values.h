#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/load_options.h"
#include "formats/onnx/views.h"

namespace mindspore::onnx {

/// The encoded model with an initializer in the place of each of these inputs. Throws UsageError for a value that does
/// not fit its input.
Rope WithValues(const formats::SharedBytes &file, std::span<const InputValue> values);

}  // namespace mindspore::onnx
