#pragma once

// The orders of axes in memory that tuned kernels need, on any device.

#include "kernels/copy.h"
#include "kernels/kernel.h"

namespace mindspore::kernels {

/// Whether the axes of `array` lie in this order without gaps. An empty order is row-major.
inline bool HasOrder(const Array &array, IntSpan order) {
  if (order.empty()) return array.is_contiguous();
  int64_t expected = 1;
  for (size_t i = order.size(); i-- > 0; expected *= array.shape()[order[i]]) {
    if (array.shape()[order[i]] != 1 && array.strides()[order[i]] != expected) return false;
  }
  return true;
}

inline Extents ChannelsLast(size_t rank) {
  Extents order = {0};
  for (size_t axis = 2; axis <= rank; ++axis) order.push_back(axis < rank ? static_cast<int64_t>(axis) : 1);
  return order;
}

/// `array`, or a copy in scratch memory if it does not have this order.
inline Array InOrder(const Call &call, const Array &array, IntSpan order = {}) {
  if (HasOrder(array, order)) return array;
  Array copy = call.environment->Scratch(array.dtype(), array.shape(), order);
  Copy(array, copy, call.splitter());
  return copy;
}

}  // namespace mindspore::kernels
