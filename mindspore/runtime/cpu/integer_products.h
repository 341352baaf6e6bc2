#pragma once

#include "runtime/cpu/finisher.h"
#include "runtime/cpu/packed_integers.h"

namespace mindspore::runtime {

kernels::KernelDef IntegerProductKernel(std::shared_ptr<PackedIntegers> weights, const fused::IntegerProduct &product);

}  // namespace mindspore::runtime
