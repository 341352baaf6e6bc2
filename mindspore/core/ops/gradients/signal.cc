#include "ops/expansions/notation.h"
#include "ops/gradient_list.h"

namespace mindspore::ops {

void GradientOfDft(Backward &op) {
  const Notation n(op);
  const std::optional<IntVector> listed = op.Has(2) ? op.KnownInts(2) : IntVector{-2};
  if (!listed) Backward::Refuse("its axis must be known");
  const int64_t axis = (listed->front() + op.Rank(0)) % op.Rank(0);
  const bool inverse = op.Flag("inverse");
  const bool to_real = inverse && op.Flag("onesided");
  const Ref length = n.Scalar(op.Has(1) ? n.Int64(op[1]) : n.Size(to_real ? op.Grad() : op[0], axis));

  // The adjoint is the opposite transform, but for the scale. It pads a one-sided spectrum with zeros.
  Ref gradient = op.Op("onnx.DFT", {op.Grad(), length, n.Int(axis)},
                       {{"inverse", MakeValue(!inverse)}, {"onesided", MakeValue(to_real)}});
  const Ref scale = op.Cast(length, op.DType(0));
  gradient = inverse ? op.Div(gradient, scale) : op.Mul(gradient, scale);
  if (to_real) {
    // All but the lowest and the highest frequency also stand for their mirror images.
    const Ref bins = op.Op("onnx.Unsqueeze", {n.Count(n.Size(gradient, axis)), op.Axes(1, op.Rank(0) - axis)});
    const Ref single = op.Op("LogicalOr", {n.Equal(bins, n.Int(0)), n.Equal(op.Add(bins, bins), length)});
    gradient = op.Where(single, gradient, op.Add(gradient, gradient));
  }
  // This undoes the cutting or padding of the signal, and drops the imaginary parts of a real one.
  const Ref pads =
    op.Op("Concat", {op.Ints(std::vector<int64_t>(op.Rank(0), 0)), op.Sub(op.ShapeOf(op[0]), op.ShapeOf(gradient))});
  op.Give(0, op.Op("onnx.Pad", {gradient, pads}));
}

}  // namespace mindspore::ops
