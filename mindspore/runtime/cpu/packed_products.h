#pragma once

// Products and convolutions with weights that are packed once for all sizes, so that new sizes cost nothing.

#include <optional>

#include "kernels/elementwise.h"
#include "runtime/cpu/packed_weights.h"
#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

/// `activation(clamp((input @ weights + bias - mean)*scale + shift + residual))`
struct Product {
  /// Its operands, which follow the input. Each may be None.
  enum : uint8_t { kBias, kMean, kScale, kShift, kResidual, kOperands };

  std::shared_ptr<PackedWeights> weights;
  float least = Finish().least;
  float most = Finish().most;
  std::optional<kernels::RowOp> activation;
};

/// Several products of one input, with a result for each.
kernels::KernelDef ProductKernel(std::vector<Product> products);

/// `convolution` has the attributes. `points` is null, or the same weights for Winograd's method.
kernels::KernelDef ConvolutionKernel(Product product, std::shared_ptr<PackedWeights> points,
                                     std::shared_ptr<const ops::BoundOp> convolution);

}  // namespace mindspore::runtime
