#include "ops/rules/common.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {
namespace {

void RequireInnerSizes(Inference &op, Dim columns, Dim rows) {
  op.Unify(columns, rows, "the inner sizes must be equal, but a gives {} and b gives {}", columns, rows);
}

}  // namespace

void InferMatrixProduct(Inference &op) {
  DimVector a = op.DimsOfRank(0, 2);
  DimVector b = op.DimsOfRank(1, 2);
  if (op.Flag("transpose_a")) std::swap(a[0], a[1]);
  if (op.Flag("transpose_b")) std::swap(b[0], b[1]);
  RequireInnerSizes(op, a[1], b[0]);
  DimVector dims = {a[0], b[1]};
  RequireBroadcastsTo(op, 2, dims);
  op.SetShape(std::move(dims));
}

void InferBatchedProduct(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  op.RequireRankAtLeast(1, 1);
  const DimSpan a = op.Dims(0);
  const DimSpan b = op.Dims(1);
  const auto batch = [](DimSpan dims) { return dims.first(std::max<size_t>(dims.size(), 2) - 2); };
  RequireInnerSizes(op, a.back(), b[batch(b).size()]);
  DimVector dims = BroadcastShapes(op, batch(a), batch(b));
  if (a.size() > 1) dims.push_back(a[a.size() - 2]);
  if (b.size() > 1) dims.push_back(b.back());
  op.SetShape(std::move(dims));
}

void InferBiasAdd(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  const Dim length = op.DimsOfRank(1, 1)[0];
  if (!op.HasRank(0)) return;
  const auto format = op.Attr<Format>("format");
  DimVector dims = op.CopyDims(0);
  const size_t axis = format == NCHW || format == NCDHW ? 1 : dims.size() - 1;
  dims[axis] =
    op.Unify(dims[axis], length, "bias has {} entries, but x has {} channels on axis {}", length, dims[axis], axis);
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
