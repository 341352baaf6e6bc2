#include "ops/expansions/notation.h"
#include "ops/gradient_list.h"

namespace mindspore::ops {

void GradientOfLogCumSumExp(Backward &op) {
  // The sum of `dy[j] * exp(x[i] - y[j])` over `j >= i` is taken in logarithms, once for each sign of `dy`.
  const TypeId wide = op.DType(0) == kNumberTypeFloat64 ? kNumberTypeFloat64 : kNumberTypeFloat32;
  const AttrMap along = {{"axis", MakeValue(std::vector{op.Attr<int64_t>("axis")})}};
  const Ref dy = op.Cast(op.Grad(), wide);
  const auto share = [&](Ref signed_dy) {
    // The least amount keeps the logarithm finite, and cancels between the signs.
    const Ref least = op.Number(wide == kNumberTypeFloat64 ? 1e-200 : 1e-30, wide);
    const Ref part = op.Add(op.Mul(op.Add(op.Op("Abs", {dy}), signed_dy), op.Number(0.5, wide)), least);
    const Ref terms = op.Sub(op.Op("Log", {part}), op.Cast(op.Result(), wide));
    const Ref sums = op.Op("onnx.LogCumSumExp", {op.Op("ReverseV2", {terms}, along)}, op.Attrs());
    return op.Op("Exp", {op.Add(op.Cast(op[0], wide), op.Op("ReverseV2", {sums}, along))});
  };
  op.Give(0, op.Cast(op.Sub(share(dy), share(op.Neg(dy))), op.DType(0)));
}

void GradientOfUnique(Backward &op) {
  // Equal slices share the gradient.
  const Notation n(op);
  const bool has_axis = op.op().HasAttr("axis");
  const int64_t axis = has_axis ? (op.Attr<int64_t>("axis") + op.Rank(0)) % op.Rank(0) : 0;
  Ref counts = op.Cast(n.Gather(op.Result(3), op.Result(2), 0), op.DType(0));
  if (has_axis && axis + 1 < op.Rank(0)) counts = op.Op("onnx.Unsqueeze", {counts, op.Axes(1, op.Rank(0) - axis)});
  op.Give(0, op.ReshapeLike(op.Div(n.Gather(op.Grad(), op.Result(2), axis), counts), op[0]));
}

}  // namespace mindspore::ops
