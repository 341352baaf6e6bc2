#include <algorithm>

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// Requires the known entries of operand 1 to be in range. Entry `i` indexes axis `first + i % depth`.
void RequireIndicesInRange(Inference &op, size_t first, size_t depth) {
  const Contents *indices = op.Tensor(1).contents();
  for (size_t i = 0; indices != nullptr && i < indices->size(); ++i) {
    const Dim index = (*indices)[i].numerator;
    const size_t axis = first + i % depth;
    const Dim size = op.Dims(0)[axis];
    constexpr std::string_view kMessage = "the index {} is out of range for axis {} of size {}";
    if (index.range().hi >= 0) op.Require(Lt(index, size), kMessage, index, axis, size);
    if (index.range().lo < 0) op.Require(Ge(index, -size), kMessage, index, axis, size);
  }
}

/// Checks the indices of GatherElements and ScatterElements, and gives their dims. Nothing if no rank is known.
std::optional<DimVector> ElementIndices(Inference &op) {
  if (!op.HasRank(0)) return op.HasRank(1) ? std::optional(op.CopyDims(1)) : std::nullopt;
  const DimSpan x = op.Dims(0);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), x.size());
  DimVector indices = op.DimsOfRank(1, x.size());
  for (size_t k = 0; k < x.size(); ++k) {
    if (k == axis || indices[k] == x[k]) continue;
    op.Require(Le(indices[k], x[k]), "on axis {} indices has the size {}, but x only {}", k, indices[k], x[k]);
  }
  RequireIndicesInRange(op, axis, 1);
  return indices;
}

/// The shape of the slices that the rows of operand 1 select. Nothing if the length of the rows is not a number.
std::optional<DimVector> SelectedSlices(Inference &op, int64_t batch_dims) {
  op.RequireRankAtLeast(0, 1);
  op.RequireRankAtLeast(1, 1);
  const DimSpan x = op.Dims(0);
  DimVector dims = op.CopyDims(1);
  op.Check(0 <= batch_dims && batch_dims < std::min(std::ssize(x), std::ssize(dims)),
           "the attribute batch_dims is {}, but must be below the ranks of x and indices", batch_dims);
  for (int64_t k = 0; k < batch_dims; ++k) {
    dims[k] = op.Unify(dims[k], x[k], "on batch axis {} indices has the size {}, but x has {}", k, dims[k], x[k]);
  }
  const Dim depth = op.Simplify(dims.back());
  const int64_t most = std::ssize(x) - batch_dims;
  op.Require(Le(depth, most), "each row of indices has {} entries, but x has only {} axes to index", depth, most);
  if (!depth.is_static()) return std::nullopt;
  RequireIndicesInRange(op, batch_dims, depth.value());
  dims.pop_back();
  Append(dims, x.subspan(batch_dims + depth.value()));
  return dims;
}

}  // namespace

void InferGather(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  const DimSpan x = op.Dims(0);
  const Dim given = op.Size(2);
  if (!given.is_static()) return op.SetShape(op.FreshDims(x.size() - 1 + op.Rank(1)));
  const size_t axis = op.Axis(given.value(), x.size());
  RequireIndicesInRange(op, axis, 1);
  DimVector dims;
  Append(dims, x.first(axis));
  Append(dims, op.Dims(1));
  Append(dims, x.subspan(axis + 1));
  op.SetShape(std::move(dims));
}

void InferGatherElements(Inference &op) {
  if (std::optional<DimVector> dims = ElementIndices(op)) op.SetShape(std::move(*dims));
}

void InferGatherNd(Inference &op) {
  if (std::optional<DimVector> dims = SelectedSlices(op, op.Attr<int64_t>("batch_dims"))) op.SetShape(std::move(*dims));
}

void InferScatterElements(Inference &op) {
  if (const std::optional<DimVector> dims = ElementIndices(op)) RequireShape(op, 2, *dims, "that of indices");
  op.CopyShape(0, 0);
}

void InferScatterNd(Inference &op) {
  const std::optional<DimVector> dims = op.HasRank(0) && op.HasRank(1) ? SelectedSlices(op, 0) : std::nullopt;
  if (dims) RequireShape(op, 2, *dims, "a slice of x for each row of indices");
  op.CopyShape(0, 0);
}

void InferNonZero(Inference &op) {
  if (!op.HasRank(0)) return op.SetShape(op.FreshDims(2));
  // For a scalar the specification gives no row, and runtimes give one.
  const Dim rows = op.Rank(0) == 0 ? op.Fresh({0, 1}) : std::ssize(op.Dims(0));
  const Contents *elements = op.Tensor(0).contents();
  if (elements != nullptr && std::ranges::all_of(*elements, &Element::is_static)) {
    return op.SetShape({rows, std::ssize(*elements) - std::ranges::count(*elements, Dim(0), &Element::numerator)});
  }
  op.SetShape({rows, op.FreshUpTo(Product(op.Dims(0)))});
}

void InferCompress(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  const Dim length = op.DimsOfRank(1, 1)[0];
  const bool flat = !op.op().HasAttr("axis");
  if (!op.HasRank(0) && !flat) return;
  DimVector dims = flat ? DimVector{op.HasRank(0) ? Product(op.Dims(0)) : length} : op.CopyDims(0);
  Dim &size = dims[flat ? 0 : op.Axis(op.Attr<int64_t>("axis"), dims.size())];
  const Contents *condition = op.Tensor(1).contents();
  if (condition != nullptr && op.Proves(Le(length, size))) {
    size = 0;
    for (const Element &holds : *condition) size += holds.numerator;
  } else {
    size = op.FreshUpTo(Min(length, size));
  }
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
