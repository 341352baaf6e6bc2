// Gradients of the ops that combine or rank the elements along axes.

#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

/// The forward op's axes, reduced by another op and kept.
Ref Along(Backward &op, std::string_view name, Ref value) {
  return op.Op(name, op.Has(1) ? std::vector{value, op[1]} : std::vector{value},
               {{"keep_dims", MakeValue(true)}, {"skip_mode", MakeValue(op.Flag("skip_mode"))}});
}

/// A value shaped like the result, made to broadcast against the operand.
Ref Kept(Backward &op, Ref value) {
  if (op.Flag("keep_dims") || op.ResultDims().empty() || op.ResultDims().size() == op.Dims(0).size()) return value;
  const std::optional<IntVector> &listed = op.KnownInts(1);
  if (!listed) Backward::Refuse("its axes depend on data");
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < op.Rank(0); ++axis) {
    if (std::ranges::count(*listed, axis) + std::ranges::count(*listed, axis - op.Rank(0)) != 0) axes.push_back(axis);
  }
  return op.Op("onnx.Unsqueeze", {value, op.Ints(axes)});
}

Ref Is(Backward &op, Ref value, double number) { return op.Op("Equal", {value, op.Number(number)}); }

/// Adds to each element the values of all the results that it went into.
Ref SumBack(Backward &op, Ref value) {
  return op.Op("CumSum", {value, op[1]},
               {{"exclusive", MakeValue(op.Flag("exclusive"))}, {"reverse", MakeValue(!op.Flag("reverse"))}});
}

}  // namespace

void GradientOfReduceSum(Backward &op) { op.Give(0, op.ExpandLike(Kept(op, op.Grad()), op[0])); }

void GradientOfReduceMean(Backward &op) {
  // An empty result has no share to take, but must not divide by zero.
  const Ref results = op.Op("Maximum", {op.Op("onnx.Size", {op.Result()}), op.Number(1, kNumberTypeInt64)});
  const Ref count = op.Op("FloorDiv", {op.Op("onnx.Size", {op[0]}), results});
  // A count soon overflows a half.
  const TypeId wide = op.DType(0) == kNumberTypeFloat64 ? kNumberTypeFloat64 : kNumberTypeFloat32;
  const Ref share = op.Cast(op.Div(op.Cast(op.Grad(), wide), op.Cast(count, wide)), op.DType(0));
  op.Give(0, op.ExpandLike(Kept(op, share), op[0]));
}

void GradientOfReduceProd(Backward &op) {
  // The product of the others, without dividing by a zero. A single other zero stays a factor, for the next order.
  const Ref is_zero = Is(op, op[0], 0);
  const auto of_others = [&](Ref value) { return op.Sub(Along(op, "ReduceSum", value), value); };
  const Ref other_zeros = of_others(op.Cast(is_zero, op.DType(0)));
  const Ref other_zero =
    op.Where(Is(op, other_zeros, 1), of_others(op.Where(is_zero, op[0], op.Number(0))), op.Number(0));
  const Ref nonzero = op.Where(is_zero, op.Number(1), op[0]);
  const Ref others = op.Mul(op.Div(Along(op, "ReduceProd", nonzero), nonzero),
                            op.Where(Is(op, other_zeros, 0), op.Number(1), other_zero));
  op.Give(0, op.Mul(others, Kept(op, op.Grad())));
}

void GradientOfReduceExtreme(Backward &op) {
  // Equal extremes share the gradient.
  const Ref chosen = op.Cast(op.Op("Equal", {op[0], Kept(op, op.Result())}), op.DType(0));
  op.Give(0, op.Mul(chosen, op.Div(Kept(op, op.Grad()), Along(op, "ReduceSum", chosen))));
}

void GradientOfReduceL2(Backward &op) {
  const Ref norm = op.Where(Is(op, op.Result(), 0), op.Number(1), op.Result());
  op.Give(0, op.Mul(op[0], Kept(op, op.Div(op.Grad(), norm))));
}

void GradientOfReduceLogSumExp(Backward &op) {
  op.Give(0, op.Mul(op.Op("Exp", {op.Sub(op[0], Kept(op, op.Result()))}), Kept(op, op.Grad())));
}

void GradientOfCumSum(Backward &op) { op.Give(0, SumBack(op, op.Grad())); }

void GradientOfCumProd(Backward &op) {
  // Of the zeros only the first has a gradient, which is found with a 1 in its place.
  const Ref is_zero = Is(op, op[0], 0);
  const Ref seen =
    op.Op("CumSum", {op.Cast(is_zero, op.DType(0)), op[1]}, {{"reverse", MakeValue(op.Flag("reverse"))}});
  const Ref first_zero = op.Op("LogicalAnd", {is_zero, Is(op, seen, 1)});
  const Ref without = op.Op("CumProd", {op.Where(first_zero, op.Number(1), op[0]), op[1]}, op.Attrs());
  const Ref elsewhere = op.Div(SumBack(op, op.Mul(op.Grad(), op.Result())), op.Where(is_zero, op.Number(1), op[0]));
  op.Give(0, op.Where(first_zero, SumBack(op, op.Mul(op.Grad(), without)), elsewhere));
}

void GradientOfTopK(Backward &op) {
  const int64_t axis = op.op().HasAttr("axis") ? op.Attr<int64_t>("axis") : -1;
  op.Give(0, op.Op("onnx.ScatterElements", {op.ZerosLike(op[0], op.DType(0)), op.Result(1), op.Grad()},
                   {{"axis", MakeValue(axis)}}));
}

}  // namespace mindspore::ops
