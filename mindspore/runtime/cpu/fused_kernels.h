#pragma once

// The kernels of fused nodes that keep no weights, for descriptions that the device supports.

#include "kernels/registry.h"
#include "runtime/cpu/row_program.h"

namespace mindspore::runtime {

kernels::KernelDef ChainKernel(const fused::Chain &chain);
kernels::KernelDef NormKernel(float epsilon, bool centres);
kernels::KernelDef RotaryKernel();
kernels::KernelDef AttentionKernel(fused::Attention attention);

}  // namespace mindspore::runtime
