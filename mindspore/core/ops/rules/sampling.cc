#include "ops/rules/common.h"

namespace mindspore::ops {

void InferGridSample(Inference &op) {
  const bool planar = op.op().HasAttr("planar_mode");
  if (!planar && !op.HasRank(0) && !op.HasRank(1)) return;
  const size_t ranked = op.HasRank(0) ? 0 : 1;
  op.RequireRankAtLeast(ranked, 3);
  const size_t rank = planar ? 4 : op.Rank(ranked);
  const DimVector x = op.DimsOfRank(0, rank);
  const DimVector grid = op.DimsOfRank(1, rank);
  const int64_t axes = std::ssize(x) - 2;
  const auto unify = [&](Dim wanted, Dim found) {
    return op.Unify(wanted, found, "the grid must be [{}, ..., {}] for x of the shape {}, but is {}", x[0], axes,
                    Listed{x}, Listed{grid});
  };
  unify(axes, grid.back());
  DimVector dims = {unify(x[0], grid[0]), x[1]};
  Append(dims, DimSpan(grid).subspan(1, axes));
  op.SetShape(std::move(dims));
}

void InferAffineGrid(Inference &op) {
  const DimVector theta = op.DimsOfRank(0, 3);
  std::optional<DimVector> size = op.Sizes(1);
  if (!size && (theta[1] == 2 || theta[1] == 3)) size = op.FreshDims(theta[1].value() + 2);
  if (!size) return;
  op.Check(size->size() == 4 || size->size() == 5, "size must have 4 or 5 entries, but has {}", size->size());
  const int64_t axes = std::ssize(*size) - 2;
  const Dim batch = op.Unify(theta[0], size->front(), "theta has {} maps, but size {} images", theta[0], size->front());
  RequireShape(op, 0, {batch, axes, axes + 1}, "an affine map for each image");
  DimVector dims = {batch};
  Append(dims, DimSpan(*size).subspan(2));
  for (const Dim each : dims) op.Require(Ge(each, 0), "the size {} has a negative entry", Listed{*size});
  dims.push_back(axes);
  op.SetShape(std::move(dims));
}

void InferCenterCropPad(Inference &op) {
  const bool listed = op.op().HasAttr("axes");
  const std::optional<DimVector> sizes = op.Sizes(1);
  if (!op.HasRank(0) && (listed || !sizes)) return;
  DimVector dims = op.HasRank(0) ? op.CopyDims(0) : op.FreshDims(sizes->size());
  const IntVector axes = listed ? op.Axes(op.op().IntsAttr("axes"), dims.size()) : FirstAxes(dims.size());
  RequireShape(op, 1, {std::ssize(axes)}, "one size for each axis that changes");
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = sizes ? (*sizes)[i] : op.Fresh();
    op.Require(Ge(size, 0), "the size {} is negative", size);
    dims[axes[i]] = size;
  }
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
