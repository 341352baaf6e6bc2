#pragma once

#include "utils/namespace.h"

namespace mindspore::runtime {

/// Keeps the kernels to what the variable PRIMIR_MAX_ISA allows. It must come before any is chosen.
void LimitInstructionSets();

/// Whether the kernels may use VNNI's sums of products of bytes, in vectors of so many bits.
bool HasByteProducts(int vector_bits);

}  // namespace mindspore::runtime
