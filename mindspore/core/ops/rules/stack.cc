// Rules of the ops that join tensors along a new axis, or take them apart again.

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

constexpr int64_t kMaxSlices = 1 << 20;

/// The number of results that the primitive asks for, if it does.
std::optional<int64_t> StatedCount(const Inference &op) {
  const std::optional<int64_t> num = op.op().HasAttr("num") ? std::optional(op.Attr<int64_t>("num")) : std::nullopt;
  if (op.op().leaves_count_open()) return num;
  const auto count = static_cast<int64_t>(op.result_count());
  op.Check(num.value_or(count) == count, "the attribute num is {}, but there are {} results", num.value_or(count),
           count);
  return count;
}

void SetSlices(Inference &op, int64_t count, const abstract::Shape &shape) {
  op.Check(0 <= count && count <= kMaxSlices, "the number of slices must be from 0 to {}, but is {}", kMaxSlices,
           count);
  const auto slice = std::make_shared<abstract::AbstractTensor>(op.DType(0), shape);
  op.SetResult(std::make_shared<abstract::AbstractTuple>(AbstractBasePtrList(count, slice)));
}

}  // namespace

void InferPack(Inference &op) {
  std::optional<DimVector> dims = CommonShape(op, op.size());
  if (!dims) return;
  dims->insert(dims->begin() + op.Axis(op.Attr<int64_t>("axis"), dims->size() + 1), static_cast<int64_t>(op.size()));
  op.SetShape(std::move(*dims));
}

void InferUnstack(Inference &op) {
  const std::optional<int64_t> stated = StatedCount(op);
  if (!op.HasRank(0)) {
    return stated ? SetSlices(op, *stated, abstract::Shape::UnknownRank())
                  : op.SetResult(abstract::AbstractTensor::Unknown());
  }
  DimVector dims = op.CopyDims(0);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), dims.size());
  Dim count = op.Simplify(dims[axis]);
  if (stated)
    count =
      op.Unify(count, *stated, "axis {} must have the size {}, one for each result, but has {}", axis, *stated, count);
  op.Check(count.is_static(), "without the attribute num, the size of axis {} must be a number, but is {}", axis,
           count);
  dims.erase(dims.begin() + axis);
  for (Dim &dim : dims) dim = op.Simplify(dim);
  SetSlices(op, count.value(), abstract::Shape(std::move(dims)));
}

}  // namespace mindspore::ops
