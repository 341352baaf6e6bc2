#pragma once

#include <algorithm>

#include "ops/expansion.h"

namespace mindspore::ops {

/// Shorthands for expansions and gradient rules that compute with sizes and positions.
class Notation {
 public:
  explicit Notation(Expansion &op) : op_(op) {}

  Ref Add(Ref a, Ref b) const { return op_.Op("Add", {a, b}); }
  Ref Sub(Ref a, Ref b) const { return op_.Op("Sub", {a, b}); }
  Ref Mul(Ref a, Ref b) const { return op_.Op("Mul", {a, b}); }
  /// Integers are rounded towards zero.
  Ref Div(Ref a, Ref b) const { return op_.Op("onnx.Div", {a, b}); }
  Ref Max(Ref a, Ref b) const { return op_.Op("Maximum", {a, b}); }
  Ref Less(Ref a, Ref b) const { return op_.Op("Less", {a, b}); }
  Ref Equal(Ref a, Ref b) const { return op_.Op("Equal", {a, b}); }
  Ref Where(Ref condition, Ref a, Ref b) const { return op_.Op("Where", {condition, a, b}); }

  Ref Int(int64_t value) const { return Scalar(op_.Ints({value})); }
  Ref Int64(Ref value) const { return op_.Cast(value, kNumberTypeInt64); }
  /// One element, with rank 0.
  Ref Scalar(Ref value) const { return op_.Op("Reshape", {value, op_.Ints({})}); }
  Ref Flat(Ref value) const { return op_.Op("Reshape", {value, op_.Ints({-1})}); }
  Ref Shape(Ref value) const { return op_.Op("onnx.Shape", {value}); }
  /// The size of one axis, counted from the start, as a list of one.
  Ref Size(Ref value, int64_t axis) const { return op_.Sizes(value, axis, axis + 1); }
  /// The product of a list, as a list of one.
  Ref Product(Ref list) const { return op_.Reduce("ReduceProd", list, op_.Ints({0})); }
  /// The integers from 0 to before the one element of `count`.
  Ref Count(Ref count) const { return op_.Op("onnx.Range", {Int(0), Scalar(count), Int(1)}); }
  Ref Zeros(Ref shape, TypeId dtype) const { return op_.Op("onnx.Expand", {op_.Number(0, dtype), shape}); }

  Ref Unsqueeze(Ref value, const std::vector<int64_t> &axes) const {
    return axes.empty() ? value : op_.Op("onnx.Unsqueeze", {value, op_.Ints(axes)});
  }
  Ref Transpose(Ref value, const std::vector<int64_t> &perm) const {
    return op_.Op("Transpose", {value, op_.Ints(perm)});
  }
  Ref Slice(Ref value, int64_t axis, int64_t first, int64_t end) const {
    return op_.Op("onnx.Slice", {value, op_.Ints({first}), op_.Ints({end}), op_.Ints({axis})});
  }
  Ref Gather(Ref value, Ref indices, int64_t axis) const { return op_.Op("Gather", {value, indices, Int(axis)}); }
  Ref Sum(Ref value, int64_t axis) const { return op_.Op("ReduceSum", {value, op_.Ints({axis})}); }

 private:
  Expansion &op_;
};

inline Ref Permuted(Expansion &op, Ref x, const std::vector<int64_t> &axes) {
  return std::ranges::is_sorted(axes) ? x : Notation(op).Transpose(x, axes);
}

inline Ref InverseDeviation(Expansion &op, Ref variance) {
  return op.Op("Reciprocal", {op.Op("Sqrt", {op.Op("Add", {variance, op.Number(op.Attr<float>("epsilon"))})})});
}

}  // namespace mindspore::ops
