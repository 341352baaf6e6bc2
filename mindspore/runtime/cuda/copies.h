#pragma once

// `kernels::Copy` for arrays on the GPU of the thread's queue.

#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

void CopyToDevice(const Array &from, const Array &to);
void CopyToHost(const Array &from, const Array &to);
void CopyOnDevice(const Array &from, const Array &to);

/// Declares the kernels that copy and fill arrays of `dtype`, so that they are compiled together with others.
void PrepareCopies(TypeId dtype);

}  // namespace mindspore::runtime::cuda
