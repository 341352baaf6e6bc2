#include <algorithm>

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

DimVector Reduced(DimSpan dims, const IntVector &axes, bool keep_dims) {
  DimVector reduced;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) {
      reduced.push_back(dims[axis]);
    } else if (keep_dims) {
      reduced.push_back(1);
    }
  }
  return reduced;
}

/// With axes that only the data decides, each size either stays or becomes 1.
void ReduceUnknownAxes(Inference &op, bool keep_dims) {
  if (!keep_dims) return;  // An axis may be listed twice, so not even the rank follows.
  DimVector dims = op.CopyDims(0);
  for (Dim &dim : dims) dim = op.Fresh(Hull(op.facts().Range(dim), {1, 1}));
  op.SetShape(std::move(dims));
}

}  // namespace

void InferReduce(Inference &op) {
  const bool keep_dims = op.Flag("keep_dims");
  std::optional<IntVector> axes = op.Has(1) ? op.Ints(1) : IntVector();
  if (axes && axes->empty()) {
    if (op.Flag("skip_mode")) return op.CopyShape(0, 0);
    if (!keep_dims) return op.SetShape(0, {});
    axes = FirstAxes(op.Rank(0));
  }
  if (!op.HasRank(0)) return;
  if (!axes) return ReduceUnknownAxes(op, keep_dims);
  for (int64_t &axis : *axes) axis = static_cast<int64_t>(op.Axis(axis, op.Rank(0)));
  op.SetShape(Reduced(op.Dims(0), *axes, keep_dims));
}

void InferArgExtreme(Inference &op) {
  const auto axis = static_cast<int64_t>(op.Axis(op.Attr<int64_t>("axis"), op.Rank(0)));
  DimVector dims = Reduced(op.Dims(0), {axis}, op.Flag("keepdims"));
  op.Require(Ge(op.Dims(0)[axis], 1) || Eq(Product(dims), 0), "axis {} is empty, so it has no extreme element", axis);
  op.SetShape(std::move(dims));
}

void InferArgmax(Inference &op) {
  const auto dtype = op.Attr<TypeId>("output_type");
  op.Check(dtype != kTypeUnknown, "the attribute output_type must be int32 or int64, but is unknown");
  op.SetDType(0, dtype);
  if (op.HasRank(0)) InferArgExtreme(op);
}

void InferCumulative(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  if (const Dim axis = op.Size(1); axis.is_static()) op.Axis(axis.value(), op.Rank(0));
  op.CopyShape(0, 0);
}

void InferTopK(Inference &op) {
  const size_t axis = op.Axis(op.op().HasAttr("axis") ? op.Attr<int64_t>("axis") : -1, op.Rank(0));
  const Dim k = op.Size(1);
  DimVector dims = op.CopyDims(0);
  op.Require(Ge(k, 0), "k is {}, which is negative", k);
  op.Require(Le(k, dims[axis]), "k is {}, but axis {} has only the size {}", k, axis, dims[axis]);
  dims[axis] = k;
  op.SetShape(0, dims);
  op.SetShape(1, dims);
}

}  // namespace mindspore::ops
