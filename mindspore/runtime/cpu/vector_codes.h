#pragma once

#include <array>

#include "kernels/elementwise.h"

namespace mindspore::runtime {

/// Between float32 and 8 bits, with one scale for a row. Arrays 1 to 3 are the operands of `onnx.QuantizeLinear` or
/// `onnx.DequantizeLinear`.
struct CodeRows {
  /// By whether the codes are signed, and then by whether there is a zero point.
  using Forms = std::array<std::array<kernels::RowFunction, 2>, 2>;

  Forms quantize;
  Forms dequantize;
};

const CodeRows &BestCodeRows();

}  // namespace mindspore::runtime
