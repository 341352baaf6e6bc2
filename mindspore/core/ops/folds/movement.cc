// Folds of the ops that move elements without changing them.

#include "ops/folds/movement.h"

#include <algorithm>

#include "ops/folds/walk.h"
#include "ops/rules/common.h"
#include "ops/rules/slice.h"

namespace mindspore::ops {

std::optional<Contents> FoldSameOrder(Inference &op) { return *op.Tensor(0).contents(); }

std::optional<Contents> FoldRepeat(Inference &op) {
  return Tabulate(op.ResultDims(), [&](const IntVector &index) { return At(op, 0, index); });
}

std::optional<Contents> FoldTranspose(Inference &op) {
  const size_t rank = op.Rank(0);
  std::optional<IntVector> perm = op.Has(1) ? op.Ints(1) : FirstAxes(rank);
  if (!perm) return std::nullopt;
  if (!op.Has(1)) std::ranges::reverse(*perm);
  const IntVector axes = op.Axes(*perm, rank);
  return Tabulate(op.ResultDims(), [&](const IntVector &index) {
    IntVector source(rank);
    for (size_t i = 0; i < rank; ++i) source[axes[i]] = index[i];
    return At(op, 0, source);
  });
}

std::optional<Contents> FoldConcat(Inference &op) {
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), op.ResultDims().size());
  Contents joined;
  if (Product(op.ResultDims()) == 0) return joined;
  const size_t rows = Product(op.ResultDims().first(axis)).value();
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < op.size(); ++i) {
      const std::span<const Element> part = *op.Tensor(i).contents();
      std::ranges::copy(part.subspan(row * part.size() / rows, part.size() / rows), std::back_inserter(joined));
    }
  }
  return joined;
}

std::optional<Contents> FoldSlice(Inference &op) {
  const std::optional<Strides> strides = OnnxSliceStrides(op);
  const auto is_static = [](const Stride &stride) { return stride.first.is_static() && stride.step.is_static(); };
  if (!strides || !std::ranges::all_of(*strides, is_static)) return std::nullopt;
  return Tabulate(op.ResultDims(), [&](IntVector index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = (*strides)[axis].first.value() + index[axis] * (*strides)[axis].step.value();
    }
    return At(op, 0, index);
  });
}

std::optional<Contents> FoldGather(Inference &op) {
  const Dim given = op.Size(2);
  if (!given.is_static()) return std::nullopt;
  const size_t axis = op.Axis(given.value(), op.Rank(0));
  return Tabulate(op.ResultDims(), [&](IntVector index) -> std::optional<Element> {
    const Dim picked = At(op, 1, std::span(index).subspan(axis, op.Rank(1))).numerator;
    if (!picked.is_static()) return std::nullopt;
    const auto *after = index.erase(index.begin() + axis, index.begin() + axis + op.Rank(1));
    index.insert(after, picked.value() < 0 ? picked.value() + op.Dims(0)[axis].value() : picked.value());
    return At(op, 0, index);
  });
}

std::optional<Contents> FoldConstantOfShape(Inference &op) {
  const std::optional<Contents> value =
    op.op().HasAttr("value") ? abstract::ReadContents(*op.Attr<tensor::TensorPtr>("value")) : Contents(1);
  if (!value) return std::nullopt;
  return Contents(Product(op.ResultDims()).value(), value->front());
}

std::optional<AbstractBasePtr> SplitContents(const Inference &op, size_t axis, DimSpan sizes) {
  if (op.Tensor(0).contents() == nullptr || !std::ranges::all_of(sizes, &Dim::is_static)) return std::nullopt;
  AbstractBasePtrList parts;
  DimVector dims = op.CopyDims(0);
  int64_t start = 0;
  for (const Dim size : sizes) {
    dims[axis] = size;
    std::optional<Contents> part = Tabulate(dims, [&](IntVector index) {
      index[axis] += start;
      return At(op, 0, index);
    });
    parts.push_back(std::make_shared<abstract::AbstractTensor>(op.DType(0), abstract::Shape(dims), std::move(part)));
    start += size.value();
  }
  return std::make_shared<abstract::AbstractTuple>(std::move(parts));
}

}  // namespace mindspore::ops
