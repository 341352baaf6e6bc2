#pragma once

// Products and convolutions with weights that are packed once for all sizes, so that new sizes cost nothing.

#include "runtime/cpu/finisher.h"
#include "runtime/cpu/packed_codes.h"
#include "runtime/cpu/packed_weights.h"

namespace mindspore::runtime {

/// A weight in one of two forms, and the epilogue of its product.
struct PackedProduct {
  std::shared_ptr<PackedWeights> weights;
  std::shared_ptr<PackedCodes> codes;
  Finisher finisher;
};

/// Several products of one input, with a result for each.
kernels::KernelDef ProductKernel(std::vector<PackedProduct> products);

/// `points` is null, or the same weights for Winograd's method.
kernels::KernelDef ConvolutionKernel(std::shared_ptr<PackedWeights> weights, std::shared_ptr<PackedWeights> points,
                                     const fused::Convolution &convolution);

}  // namespace mindspore::runtime
