#pragma once

// Products and convolutions with weights that are packed once for all sizes, so that new sizes cost nothing.

#include <optional>

#include "kernels/elementwise.h"
#include "runtime/cpu/packed_weights.h"
#include "runtime/cpu/panels.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// A weight, and the epilogue of its product.
struct PackedProduct {
  PackedProduct(std::shared_ptr<PackedWeights> packed, const fused::Epilogue &epilogue);

  std::shared_ptr<PackedWeights> weights;
  float least;
  float most;
  std::optional<kernels::RowOp> activation;
};

/// Several products of one input, with a result for each.
kernels::KernelDef ProductKernel(std::vector<PackedProduct> products);

/// `convolution` has the attributes. `points` is null, or the same weights for Winograd's method.
kernels::KernelDef ConvolutionKernel(PackedProduct product, std::shared_ptr<PackedWeights> points,
                                     std::shared_ptr<const ops::BoundOp> convolution);

}  // namespace mindspore::runtime
