#pragma once

#include "kernels/array.h"

namespace mindspore::kernels {

/// The operands and the result of a matrix product as views with the same leading axes: `[..., m, k]`, `[..., k, n]`
/// and `[..., m, n]`.
struct MatrixBatch {
  Array a;
  Array b;
  Array c;
  int64_t count;
  int64_t m;
  int64_t n;
  int64_t k;

  MatrixBatch(const Array &left, const Array &right, const Array &product);

  /// The first element of matrix number `i` of one of the three.
  template <typename T>
  static T *Matrix(const Array &array, int64_t i) {
    return array.data<T>() + OffsetOf(array, i);
  }
  static int64_t OffsetOf(const Array &array, int64_t i) {
    int64_t offset = 0;
    for (size_t axis = array.rank() - 2; axis-- > 0; i /= array.shape()[axis]) {
      offset += i % array.shape()[axis] * array.strides()[axis];
    }
    return offset;
  }
};

}  // namespace mindspore::kernels
