#pragma once

// The shapes of matrix products and convolutions, for the ops that have them among other operands.

#include "ops/inference.h"

namespace mindspore::ops {

/// That of NumPy's `@` for operands 0 and `right`, whose ranks are known.
DimVector BatchedProductShape(Inference &op, size_t right);

/// That of `onnx.Conv` for operands 0 and `weight`. Nothing if neither rank is known.
std::optional<DimVector> ConvolutionShape(Inference &op, size_t weight);

}  // namespace mindspore::ops
