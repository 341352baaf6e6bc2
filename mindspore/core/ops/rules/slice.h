#pragma once

#include <optional>

#include "ops/inference.h"

namespace mindspore::ops {

/// The positions `first`, `first + step` and so on along one axis, `count` of them.
struct Stride {
  Dim first = 0;
  Dim count = 0;
  Dim step = 1;
};
using Strides = absl::InlinedVector<Stride, 4>;

/// What ONNX's Slice selects from each axis of its operand. Nothing if it is not known which axes it cuts.
std::optional<Strides> OnnxSliceStrides(Inference &op);

}  // namespace mindspore::ops
