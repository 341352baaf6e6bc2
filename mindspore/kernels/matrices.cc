#include "kernels/matrices.h"

namespace mindspore::kernels {
namespace {

/// A view with a new axis of size 1, which has `after` axes behind it.
Array WithUnitAxis(const Array &array, size_t after) {
  Extents shape = array.shape();
  Extents strides = array.strides();
  shape.insert(shape.end() - after, 1);
  strides.insert(strides.end() - after, 1);
  return array.Reinterpreted(array.dtype(), shape, strides);
}

Array WithLeadingAxesOf(const Array &matrices, const Array &other) {
  Extents shape = other.shape();
  std::copy(matrices.shape().end() - 2, matrices.shape().end(), shape.end() - 2);
  return matrices.BroadcastTo(shape);
}

}  // namespace

MatrixBatch::MatrixBatch(const Array &left, const Array &right, const Array &product) : c(product) {
  if (right.rank() == 1) c = WithUnitAxis(c, 0);
  if (left.rank() == 1) c = WithUnitAxis(c, 1);
  a = WithLeadingAxesOf(left.rank() == 1 ? WithUnitAxis(left, 1) : left, c);
  b = WithLeadingAxesOf(right.rank() == 1 ? WithUnitAxis(right, 0) : right, c);
  count = SizeOf(IntSpan(c.shape()).first(c.rank() - 2));
  m = c.shape()[c.rank() - 2];
  n = c.shape().back();
  k = a.shape().back();
}

}  // namespace mindspore::kernels
