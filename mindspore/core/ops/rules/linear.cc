#include "ops/rules/common.h"
#include "ops/rules/products.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {
namespace {

void RequireInnerSizes(Inference &op, Dim columns, Dim rows) {
  op.Unify(columns, rows, "the inner sizes must be equal, but a gives {} and b gives {}", columns, rows);
}

}  // namespace

void InferMatrixProduct(Inference &op) {
  const bool any_rank = op.Flag("any_rank");
  DimVector dims = any_rank ? op.CopyDims(0) : op.DimsOfRank(0, 2);
  DimVector b = op.DimsOfRank(1, 2);
  op.RequireRankAtLeast(0, 1);
  if (any_rank && !op.HasRank(0)) return;
  if (op.Flag("transpose_a") && dims.size() > 1) std::swap(dims[dims.size() - 2], dims.back());
  if (op.Flag("transpose_b")) std::swap(b[0], b[1]);
  RequireInnerSizes(op, dims.back(), b[0]);
  dims.back() = b[1];
  RequireBroadcastsTo(op, 2, dims);
  op.SetShape(std::move(dims));
}

DimVector BatchedProductShape(Inference &op, size_t right) {
  op.RequireRankAtLeast(0, 1);
  op.RequireRankAtLeast(right, 1);
  const DimSpan a = op.Dims(0);
  const DimSpan b = op.Dims(right);
  const auto batch = [](DimSpan dims) { return dims.first(std::max<size_t>(dims.size(), 2) - 2); };
  RequireInnerSizes(op, a.back(), b[batch(b).size()]);
  DimVector dims = BroadcastShapes(op, batch(a), batch(b));
  if (a.size() > 1) dims.push_back(a[a.size() - 2]);
  if (b.size() > 1) dims.push_back(b.back());
  return dims;
}

void InferBatchedProduct(Inference &op) { op.SetShape(BatchedProductShape(op, 1)); }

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

void InferDet(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  DimVector dims = op.CopyDims(0);
  const Dim rows = dims[dims.size() - 2];
  op.Unify(rows, dims.back(), "the matrices must be square, but are {} by {}", rows, dims.back());
  dims.resize(dims.size() - 2);
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
