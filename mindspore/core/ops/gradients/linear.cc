// Gradients of matrix products, and of resampling, which is one matrix product along each axis.

#include <numeric>

#include "ops/expansions/notation.h"
#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

Ref Swapped(Backward &op, Ref value, int64_t rank, int64_t first, int64_t second) {
  if (first == second) return value;
  std::vector<int64_t> perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[first], perm[second]);
  return op.Op("Transpose", {value, op.Ints(perm)});
}

Ref Transposed(Backward &op, Ref matrices, int64_t rank) { return Swapped(op, matrices, rank, rank - 2, rank - 1); }
Ref MatrixProduct(Backward &op, Ref a, Ref b) { return op.Op("onnx.MatMul", {a, b}); }
Ref Rows(Backward &op, Ref value) { return op.Op("onnx.Flatten", {value}, {{"axis", MakeValue<int64_t>(-1)}}); }
Ref Unsqueezed(Backward &op, Ref value, int64_t axis) { return op.Op("onnx.Unsqueeze", {value, op.Ints({axis})}); }

/// The identity matrix for one axis of the operand.
Ref Eye(Backward &op, int64_t axis) {
  const Ref size = op.Sizes(op[0], axis, axis + 1);
  return op.Op("onnx.EyeLike", {op.Op("onnx.Expand", {op.Number(0), op.Op("Concat", {size, size})})});
}

/// Row `i` of `weights` is what element `i` along the axis adds to each element of the result.
Ref SpreadBack(Backward &op, Ref gradient, int64_t axis, Ref weights) {
  const int64_t rank = op.Rank(0);
  const Ref product = MatrixProduct(op, Swapped(op, gradient, rank, axis, rank - 1), Transposed(op, weights, 2));
  return Swapped(op, product, rank, axis, rank - 1);
}

}  // namespace

void GradientOfMatMul(Backward &op) {
  // A vector counts as a matrix with one row on the left, and with one column on the right.
  std::array factors = {op[0], op[1]};
  std::array dims = {DimVector(op.Dims(0).begin(), op.Dims(0).end()), DimVector(op.Dims(1).begin(), op.Dims(1).end())};
  Ref gradient = op.Grad();
  for (const int64_t i : {1, 0}) {
    if (op.Rank(i) != 1) continue;
    factors[i] = Unsqueezed(op, op[i], i);
    dims[i].insert(dims[i].begin() + i, 1);
    gradient = Unsqueezed(op, gradient, i - 2);
  }
  const DimSpan batch = op.ResultDims().first(std::max(dims[0].size(), dims[1].size()) - 2);
  const auto give = [&](size_t i, Ref products) {
    DimVector from(batch.begin(), batch.end());
    from.insert(from.end(), dims[i].end() - 2, dims[i].end());
    const Ref sum = op.Unbroadcast(products, from, factors[i], dims[i]);
    op.Give(i, op.Rank(i) == 1 ? op.ReshapeLike(sum, op[i]) : sum);
  };
  give(0, MatrixProduct(op, gradient, Transposed(op, factors[1], std::ssize(dims[1]))));
  if (op.Rank(1) == 2 && op.Rank(0) > 2) {
    // One product over all rows sums the batch as it goes.
    return op.Give(1, MatrixProduct(op, Transposed(op, Rows(op, op[0]), 2), Rows(op, gradient)));
  }
  give(1, MatrixProduct(op, Transposed(op, factors[0], std::ssize(dims[0])), gradient));
}

void GradientOfResize(Backward &op) {
  if (op.Needs(1) || op.Needs(2)) Backward::Refuse("its region and its scales have no gradient");
  const bool by_sizes = op.Has(3) && op.Dims(3)[0] != 0;
  if (by_sizes && op.op().StringAttr("keep_aspect_ratio_policy") != "stretch") {
    Backward::Refuse("it has a gradient only under the keep_aspect_ratio_policy 'stretch'");
  }
  const std::string_view mapping = op.op().StringAttr("coordinate_transformation_mode");
  const bool crops = mapping == "tf_crop_and_resize";
  std::vector<int64_t> axes(op.Rank(0));
  std::iota(axes.begin(), axes.end(), 0);
  if (op.op().HasAttr("axes")) axes = op.Attr<std::vector<int64_t>>("axes");
  AttrMap attrs = op.Attrs();
  attrs["axes"] = MakeValue(std::vector<int64_t>{1});
  attrs["extrapolation_value"] = MakeValue(0.0F);

  Ref gradient = op.Grad();
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = (axes[i] + op.Rank(0)) % op.Rank(0);
    const abstract::Contents *scales = by_sizes ? nullptr : op.KnownElements(2);
    const bool unscaled =
      by_sizes ? op.Dims(0)[axis] == op.ResultDims()[axis] : scales != nullptr && (*scales)[i] == abstract::Element{1};
    if (unscaled && !mapping.starts_with("tf_")) continue;
    const auto entries = [&](size_t operand, bool used, const std::vector<int64_t> &positions) {
      return used ? op.Op("onnx.GatherElements", {op[operand], op.Ints(positions)}) : op.Omitted();
    };
    const Ref size = by_sizes ? op.Sizes(op.Grad(), axis, axis + 1) : op.Omitted();
    const Ref weights =
      op.Op("onnx.Resize",
            {Eye(op, axis), entries(1, crops, {i, i + std::ssize(axes)}), entries(2, !by_sizes, {i}), size}, attrs);
    gradient = SpreadBack(op, gradient, axis, weights);
  }
  op.Give(0, gradient);
}

void GradientOfDet(Backward &op) {
  // The cofactor at (i, j) is the determinant with row i replaced by unit vector j. Unlike the inverse, it exists for
  // singular matrices too.
  const Notation n(op);
  const int64_t batch = op.Rank(0) - 2;
  const Ref positions = n.Count(n.Size(op[0], batch));
  const Ref identity = n.Equal(n.Unsqueeze(positions, {1}), positions);
  const Ref replaced = op.Where(n.Unsqueeze(identity, {1, 3}), n.Unsqueeze(op.Cast(identity, op.DType(0)), {1}),
                                n.Unsqueeze(op[0], {batch, batch + 1}));
  op.Give(0, op.Mul(op.Op("onnx.Det", {replaced}), n.Unsqueeze(op.Grad(), {batch, batch + 1})));
}

}  // namespace mindspore::ops
