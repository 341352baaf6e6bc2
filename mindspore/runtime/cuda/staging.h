#pragma once

// Scratch copies, for what needs its arrays in one order.

#include <numeric>

#include "kernels/copy.h"
#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

inline Extents ChannelsLast(size_t rank) {
  Extents order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

/// `array` if it has its axes in this order and no gaps, and else room for such an array. Empty stands for row-major.
inline Array RoomFor(const Call &call, const Array &array, IntSpan order = {}) {
  const bool fits = (order.empty() ? array : array.Transposed(order)).is_contiguous();
  return fits ? array : call.environment->Scratch(array.dtype(), array.shape(), order);
}

/// The same, with its elements. A copy onto itself costs nothing.
inline Array InOrder(const Call &call, const Array &array, IntSpan order = {}) {
  Array room = RoomFor(call, array, order);
  Copy(array, room);
  return room;
}

}  // namespace mindspore::runtime::cuda
