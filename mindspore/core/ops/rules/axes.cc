// Rules of the ops that add, remove, merge or report axes.

#include <algorithm>

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

void InsertOnes(Inference &op, std::span<const int64_t> listed) {
  IntVector axes = op.Axes(listed, op.Rank(0) + listed.size());
  std::ranges::sort(axes);
  DimVector dims = op.CopyDims(0);
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  op.SetShape(std::move(dims));
}

}  // namespace

void InferIdentity(Inference &op) { op.SetResult(op.Operand(0)); }

void InferFlatten(Inference &op) {
  if (!op.HasRank(0)) return op.SetShape(op.FreshDims(2));
  const DimSpan dims = op.Dims(0);
  const auto attr = op.Attr<int64_t>("axis");
  const size_t axis = attr == std::ssize(dims) ? dims.size() : op.Axis(attr, dims.size());
  op.SetShape({Product(dims.first(axis)), Product(dims.subspan(axis))});
}

void InferFlattenSamples(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  op.SetShape(op.HasRank(0) ? DimVector{op.Dims(0)[0], Product(op.Dims(0).subspan(1))} : op.FreshDims(2));
}

void InferSqueeze(Inference &op) {
  const DimSpan input = op.Dims(0);
  std::optional<IntVector> axes = op.Has(1) ? op.Ints(1) : IntVector();
  if (!axes) return;
  if (axes->empty()) {
    for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
      const Truth is_one = op.facts().Prove(Eq(input[axis], 1));
      // Tools disagree on whether an empty list means all axes or none.
      if (is_one == Truth::kUnknown || (is_one == Truth::kTrue && op.Has(1))) return;
      if (is_one == Truth::kTrue) axes->push_back(axis);
    }
  }
  for (int64_t &axis : *axes) axis = static_cast<int64_t>(op.Axis(axis, input.size()));
  DimVector dims;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (std::ranges::find(*axes, axis) == axes->end()) {
      dims.push_back(input[axis]);
    } else {
      op.Require(Eq(input[axis], 1), "axis {} must have the size 1, but has {}", axis, input[axis]);
    }
  }
  op.SetShape(std::move(dims));
}

void InferUnsqueeze(Inference &op) {
  const std::optional<IntVector> listed = op.Ints(1);
  if (!listed) {
    const std::optional<size_t> count = op.Rank(1) == 0 ? 1 : op.Length(1);
    if (count) op.SetShape(op.FreshDims(op.Rank(0) + *count));
    return;
  }
  InsertOnes(op, *listed);
}

void InferUnsqueezeByAttr(Inference &op) { InsertOnes(op, op.op().IntsAttr("axis")); }

void InferRank(Inference &op) {
  op.SetShape(0, {});
  op.SetContents({{op.HasRank(0) ? std::ssize(op.Dims(0)) : op.Fresh()}});
}

void InferShape(Inference &op) {
  if (!op.HasRank(0)) return op.SetShape({op.Fresh()});
  const DimSpan dims = op.Dims(0);
  const int64_t rank = std::ssize(dims);
  const auto position = [rank](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t end = op.op().HasAttr("end") ? position(op.Attr<int64_t>("end")) : rank;
  Contents sizes;
  for (int64_t axis = position(op.Attr<int64_t>("start")); axis < end; ++axis)
    sizes.push_back({op.Simplify(dims[axis])});
  op.SetShape({std::ssize(sizes)});
  op.SetContents(std::move(sizes));
}

void InferSize(Inference &op) {
  op.SetShape(0, {});
  op.SetContents({{op.HasRank(0) ? op.Simplify(Product(op.Dims(0))) : op.Fresh()}});
}

}  // namespace mindspore::ops
