#pragma once

#include "ops/inference.h"
#include "ops/rule_list.h"

namespace mindspore::ops {

/// The position in row-major order of the element at `index` in a tensor of static `dims`. Axes are matched from the
/// end and the index wraps around, which covers broadcasting and tiling.
inline size_t Offset(DimSpan dims, std::span<const int64_t> index) {
  int64_t offset = 0;
  const std::span<const int64_t> trailing = index.last(dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t size = dims[axis].value();
    offset = offset * size + (trailing[axis] < size ? trailing[axis] : trailing[axis] % size);
  }
  return offset;
}

/// The element of operand `i` at `index`.
inline const Element &At(const Inference &op, size_t i, std::span<const int64_t> index) {
  return (*op.Tensor(i).contents())[Offset(op.Dims(i), index)];
}

/// What `element_at` gives for each index of static `dims`, in row-major order. Nothing if it gives nothing for any.
template <typename ElementAt>
std::optional<Contents> Tabulate(DimSpan dims, ElementAt element_at) {
  Contents contents;
  IntVector index(dims.size(), 0);
  for (int64_t left = Product(dims).value(); left > 0; --left) {
    const std::optional<Element> element = element_at(std::as_const(index));
    if (!element) return std::nullopt;
    contents.push_back(*element);
    for (size_t axis = dims.size(); axis-- > 0; index[axis] = 0) {
      if (++index[axis] < dims[axis].value()) break;
    }
  }
  return contents;
}

}  // namespace mindspore::ops
