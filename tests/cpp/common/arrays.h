#pragma once

#include <limits>
#include <numeric>

#include "common/array_matchers.h"
#include "common/helpers.h"
#include "kernels/copy.h"

namespace mindspore::kernels {

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline Array Floats(const Extents &shape, const std::vector<float> &values) { return Array::Of(shape, values); }

/// 0, 1, 2 and so on, as float32.
inline Array Counting(const Extents &shape) {
  Array array = Array::Empty(kNumberTypeFloat32, shape);
  std::iota(array.data<float>(), array.data<float>() + array.size(), 0.0F);
  return array;
}

inline Array Converted(const Array &array, TypeId dtype, Order order = Order::kC) {
  Array converted = Array::Empty(dtype, array.shape(), order);
  Copy(array, converted);
  return converted;
}

inline ValuePtr Ints(const std::vector<int64_t> &values) { return MakeValue(values); }

}  // namespace mindspore::kernels
