#pragma once

// Scratch memory for the results and the workspaces of kernels.

#include "kernels/orders.h"
#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

using kernels::ChannelsLast, kernels::HasOrder, kernels::InOrder;

/// `array` if it has its axes in this order and no gaps, and else room for such an array. Empty stands for row-major.
inline Array RoomFor(const Call &call, const Array &array, IntSpan order = {}) {
  return HasOrder(array, order) ? array : call.environment->Scratch(array.dtype(), array.shape(), order);
}

/// The address of so many bytes, aligned as cuBLASLt and cuDNN assume.
inline int64_t WorkspaceOf(const Call &call, int64_t bytes) {
  constexpr int64_t kWorkspaceAlignment = 256;
  const int64_t room = AddressOf(call.environment->Scratch(kNumberTypeUInt8, Extents{bytes + kWorkspaceAlignment}));
  return (room + kWorkspaceAlignment - 1) & -kWorkspaceAlignment;
}

}  // namespace mindspore::runtime::cuda
