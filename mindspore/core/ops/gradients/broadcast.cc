// Gradients of the element-wise ops whose operands broadcast, and of the ops that spread a few numbers.

#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

/// `loses` tells whether its first operand is passed over for its second. Equal ones share the gradient.
void Choose(Backward &op, std::string_view loses) {
  const Ref share = op.Where(op.Op("Equal", {op[0], op[1]}), op.Mul(op.Grad(), op.Number(0.5)), op.Grad());
  for (const size_t i : {0, 1}) op.GiveUnbroadcast(i, op.Where(op.Op(loses, {op[i], op[1 - i]}), op.Number(0), share));
}

void GiveTotal(Backward &op, size_t i, Ref parts) {
  if (op.Needs(i)) op.Give(i, op.ReshapeLike(op.Cast(op.Op("ReduceSum", {parts}), op.DType(i)), op[i]));
}

}  // namespace

void GradientOfAdd(Backward &op) {
  for (const size_t i : {0, 1}) op.GiveUnbroadcast(i, op.Grad());
}

void GradientOfSub(Backward &op) {
  op.GiveUnbroadcast(0, op.Grad());
  op.Give(1, op.Neg(op.Unbroadcast(op.Grad(), op.ResultDims(), op[1], op.Dims(1))));
}

void GradientOfMul(Backward &op) {
  for (const size_t i : {0, 1}) op.GiveUnbroadcast(i, op.Mul(op.Grad(), op[1 - i]));
}

void GradientOfDiv(Backward &op) {
  const Ref quotient = op.Div(op.Grad(), op[1]);
  op.GiveUnbroadcast(0, quotient);
  op.Give(1, op.Neg(op.Unbroadcast(op.Mul(quotient, op.Result()), op.ResultDims(), op[1], op.Dims(1))));
}

void GradientOfMod(Backward &op) {
  op.GiveUnbroadcast(0, op.Grad());
  op.GiveUnbroadcast(1, op.Mul(op.Grad(), op.Op("Round", {op.Div(op.Sub(op.Result(), op[0]), op[1])})));
}

void GradientOfPow(Backward &op) {
  // The guards keep 0 * inf out of x**0 and 0**y.
  const Ref zero = op.Number(0);
  const Ref one = op.Number(1);
  const Ref exponent = op.Cast(op[1], op.DType(0));
  const Ref lowered = op.Where(op.Op("Equal", {exponent, zero}), zero, op.Sub(exponent, one));
  op.GiveUnbroadcast(0, op.Mul(op.Grad(), op.Mul(exponent, op.Op("Pow", {op[0], lowered}))));
  if (!op.Needs(1)) return;
  const Ref logarithm = op.Op("Log", {op.Where(op.Op("Equal", {op[0], zero}), one, op[0])});
  op.GiveUnbroadcast(1, op.Cast(op.Mul(op.Grad(), op.Mul(op.Result(), logarithm)), op.DType(1)));
}

void GradientOfAtan2(Backward &op) {
  // The point is scaled first, since its squares may overflow or vanish. At the origin both slopes are 0.
  const Ref largest = op.Op("Maximum", {op.Op("Abs", {op[0]}), op.Op("Abs", {op[1]})});
  const Ref is_origin = op.Op("Equal", {largest, op.Number(0)});
  const Ref scale = op.Where(is_origin, op.Number(1), largest);
  const Ref y = op.Div(op[0], scale);
  const Ref x = op.Div(op[1], scale);
  const Ref squares = op.Where(is_origin, op.Number(1), op.Add(op.Mul(y, y), op.Mul(x, x)));
  const Ref share = op.Div(op.Div(op.Grad(), squares), scale);
  op.GiveUnbroadcast(0, op.Mul(share, x));
  op.GiveUnbroadcast(1, op.Neg(op.Mul(share, y)));
}

void GradientOfMaximum(Backward &op) { Choose(op, "Less"); }
void GradientOfMinimum(Backward &op) { Choose(op, "Greater"); }

void GradientOfWhere(Backward &op) {
  const Ref zero = op.Number(0, op.ResultDType());
  op.GiveUnbroadcast(1, op.Where(op[0], op.Grad(), zero));
  op.GiveUnbroadcast(2, op.Where(op[0], zero, op.Grad()));
}

void GradientOfExpand(Backward &op) { op.GiveUnbroadcast(0, op.Grad()); }

void GradientOfFill(Backward &op) { GiveTotal(op, 2, op.Grad()); }

void GradientOfRange(Backward &op) {
  GiveTotal(op, 0, op.Grad());
  const Ref ones = op.ExpandLike(op.Number(1, kNumberTypeInt64), op.Grad());
  const Ref steps = op.Op("CumSum", {ones, op.Number(0, kNumberTypeInt64)}, {{"exclusive", MakeValue(true)}});
  GiveTotal(op, 2, op.Mul(op.Grad(), op.Cast(steps, op.ResultDType())));
}

void GradientOfOneHot(Backward &op) {
  const auto total = [&](const std::vector<int64_t> &off_and_on) {
    const Ref chosen = op.Op("onnx.OneHot", {op[0], op[1], op.Cast(op.Ints(off_and_on), op.DType(2))}, op.Attrs());
    return op.Op("ReduceSum", {op.Mul(op.Grad(), chosen)});
  };
  op.Give(2, op.Op("Pack", {total({1, 0}), total({0, 1})}));
}

}  // namespace mindspore::ops
