// Gradients of the ops that map each element on its own. At a kink they are PyTorch's, unless an attribute says
// otherwise or the op is MindSpore's.

#include <numbers>

#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

void Times(Backward &op, Ref slope) { op.Give(0, op.Mul(op.Grad(), slope)); }
void Over(Backward &op, Ref divisor) { op.Give(0, op.Div(op.Grad(), divisor)); }

Ref Squared(Backward &op, Ref x) { return op.Mul(x, x); }
Ref Scaled(Backward &op, Ref x, double factor) { return op.Mul(x, op.Number(factor)); }
Ref Plus(Backward &op, Ref x, double term) { return op.Add(x, op.Number(term)); }
Ref OneMinus(Backward &op, Ref x) { return op.Sub(op.Number(1), x); }
Ref Above(Backward &op, Ref x, double limit) { return op.Op("Greater", {x, op.Number(limit)}); }
Ref Below(Backward &op, Ref x, double limit) { return op.Op("Less", {x, op.Number(limit)}); }
void OnlyWhere(Backward &op, Ref condition, Ref gradient) { op.Give(0, op.Where(condition, gradient, op.Number(0))); }

/// For `above * x` on the right and `below * exp(rate * x) / rate` plus a constant on the left.
void ExponentialUnit(Backward &op, double above, double below, double rate) {
  const Ref positive = Above(op, op[0], 0);
  const Ref growth = op.Op("Exp", {op.Where(positive, op.Number(0), Scaled(op, op[0], rate))});
  Times(op, op.Where(positive, op.Number(above), Scaled(op, growth, below)));
}

}  // namespace

void ZeroGradient(Backward & /*op*/) {}
void GradientOfIdentity(Backward &op) { op.Give(0, op.Grad()); }
void GradientOfCast(Backward &op) { op.Give(0, op.Cast(op.Grad(), op.DType(0))); }

void GradientOfExp(Backward &op) { Times(op, op.Result()); }
void GradientOfExpm1(Backward &op) { Times(op, op.Op("Exp", {op[0]})); }
void GradientOfLog(Backward &op) { Over(op, op[0]); }
void GradientOfLog1p(Backward &op) { Over(op, Plus(op, op[0], 1)); }
void GradientOfSqrt(Backward &op) { Over(op, Scaled(op, op.Result(), 2)); }
void GradientOfReciprocal(Backward &op) { Times(op, op.Neg(Squared(op, op.Result()))); }
void GradientOfErf(Backward &op) {
  Times(op, Scaled(op, op.Op("Exp", {op.Neg(Squared(op, op[0]))}), 2 * std::numbers::inv_sqrtpi));
}
void GradientOfErfc(Backward &op) {
  Times(op, Scaled(op, op.Op("Exp", {op.Neg(Squared(op, op[0]))}), -2 * std::numbers::inv_sqrtpi));
}

void GradientOfSin(Backward &op) { Times(op, op.Op("Cos", {op[0]})); }
void GradientOfCos(Backward &op) { Times(op, op.Neg(op.Op("Sin", {op[0]}))); }
void GradientOfTan(Backward &op) { Times(op, Plus(op, Squared(op, op.Result()), 1)); }
void GradientOfAsin(Backward &op) { Over(op, op.Op("Sqrt", {OneMinus(op, Squared(op, op[0]))})); }
void GradientOfACos(Backward &op) { Over(op, op.Neg(op.Op("Sqrt", {OneMinus(op, Squared(op, op[0]))}))); }
void GradientOfAtan(Backward &op) { Over(op, Plus(op, Squared(op, op[0]), 1)); }
void GradientOfSinh(Backward &op) { Times(op, op.Op("Cosh", {op[0]})); }
void GradientOfCosh(Backward &op) { Times(op, op.Op("Sinh", {op[0]})); }
void GradientOfTanh(Backward &op) { Times(op, OneMinus(op, Squared(op, op.Result()))); }
void GradientOfAsinh(Backward &op) { Over(op, op.Op("Sqrt", {Plus(op, Squared(op, op[0]), 1)})); }
void GradientOfAcosh(Backward &op) { Over(op, op.Op("Sqrt", {Plus(op, Squared(op, op[0]), -1)})); }
void GradientOfAtanh(Backward &op) { Over(op, OneMinus(op, Squared(op, op[0]))); }
void GradientOfAbs(Backward &op) { Times(op, op.Op("Sign", {op[0]})); }
void GradientOfNeg(Backward &op) { op.Give(0, op.Neg(op.Grad())); }

void GradientOfSigmoid(Backward &op) { Times(op, op.Mul(op.Result(), OneMinus(op, op.Result()))); }
// The result is alive anyway, as the next layer's input.
void GradientOfReLU(Backward &op) { OnlyWhere(op, Above(op, op.Result(), 0), op.Grad()); }
void GradientOfLeakyRelu(Backward &op) {
  const double slope = op.Attr<float>("negative_slope");
  Ref below = Scaled(op, op.Grad(), slope);
  if (op.Flag("mean_slope_at_zero"))
    below = op.Where(Below(op, op[0], 0), below, Scaled(op, op.Grad(), (1 + slope) / 2));
  op.Give(0, op.Where(Above(op, op[0], 0), op.Grad(), below));
}

void GradientOfElu(Backward &op) { ExponentialUnit(op, 1, op.Attr<float>("alpha"), 1); }
void GradientOfCeLU(Backward &op) { ExponentialUnit(op, 1, 1, 1.0 / op.Attr<float>("alpha")); }
void GradientOfSeLU(Backward &op) {
  const double gamma = op.Attr<float>("gamma");
  ExponentialUnit(op, gamma, gamma * op.Attr<float>("alpha"), 1);
}
void GradientOfSoftplus(Backward &op) { Times(op, op.Op("Sigmoid", {op[0]})); }
void GradientOfSoftsign(Backward &op) { Over(op, Squared(op, Plus(op, op.Op("Abs", {op[0]}), 1))); }

void GradientOfMish(Backward &op) {
  const Ref gate = op.Op("Tanh", {op.Op("Softplus", {op[0]})});
  const Ref gate_slope = op.Mul(OneMinus(op, Squared(op, gate)), op.Op("Sigmoid", {op[0]}));
  Times(op, op.Add(gate, op.Mul(op[0], gate_slope)));
}

void GradientOfHSwish(Backward &op) {
  const Ref slope = op.Where(Above(op, op[0], 3), op.Number(1), Plus(op, Scaled(op, op[0], 1.0 / 3), 0.5));
  op.Give(0, op.Where(Below(op, op[0], -3), op.Number(0), op.Mul(op.Grad(), slope)));
}

void GradientOfHardSigmoid(Backward &op) {
  OnlyWhere(op, op.Op("LogicalAnd", {Above(op, op.Result(), 0), Below(op, op.Result(), 1)}),
            Scaled(op, op.Grad(), op.Attr<float>("alpha")));
}

void GradientOfGelu(Backward &op) {
  constexpr double kCubic = 0.044715;
  constexpr double kDensityAtZero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const Ref x = op[0];
  const Ref square = Squared(op, x);
  if (op.op().StringAttr("approximate") == "none") {
    const Ref share = Plus(op, Scaled(op, op.Op("Erf", {Scaled(op, x, 1 / std::numbers::sqrt2)}), 0.5), 0.5);
    return Times(op, op.Add(share, Scaled(op, op.Mul(x, op.Op("Exp", {Scaled(op, square, -0.5)})), kDensityAtZero)));
  }
  // (1 + tanh(u)) / 2 is sigmoid(2*u).
  constexpr double kRate = 4 * kDensityAtZero;
  const Ref gate = op.Op("Sigmoid", {op.Mul(x, Plus(op, Scaled(op, square, kRate * kCubic), kRate))});
  const Ref inner_slope = Plus(op, Scaled(op, square, 3 * kRate * kCubic), kRate);
  Times(op, op.Add(gate, op.Mul(op.Mul(op.Result(), OneMinus(op, gate)), inner_slope)));
}

void GradientOfSwish(Backward &op) {
  const Ref scaled = Scaled(op, op[0], op.Attr<float>("alpha"));
  const Ref gate = op.Op("Sigmoid", {scaled});
  Times(op, op.Mul(gate, Plus(op, op.Mul(scaled, OneMinus(op, gate)), 1)));
}

void GradientOfThresholdedRelu(Backward &op) { OnlyWhere(op, Above(op, op[0], op.Attr<float>("alpha")), op.Grad()); }
void GradientOfShrink(Backward &op) {
  OnlyWhere(op, Above(op, op.Op("Abs", {op[0]}), op.Attr<float>("lambd")), op.Grad());
}

void GradientOfClip(Backward &op) {
  const auto bound = [&](size_t i, std::string_view attr) -> std::optional<Ref> {
    if (op.Has(i)) return op.Op("Reshape", {op[i], op.Ints({})});
    return op.op().HasAttr(attr) ? std::optional(op.Number(op.Attr<float>(attr))) : std::nullopt;
  };
  const std::string_view on_bounds = op.op().HasAttr("on_bounds") ? op.op().StringAttr("on_bounds") : "";
  Ref gradient = op.Grad();
  const auto pass = [&](size_t i, Ref x, Ref limit, std::string inside) {
    const bool keeps = on_bounds == "keeps" || (on_bounds == "keeps_upper" && i == 2);
    const Ref tied = !keeps && (op.Needs(i) || on_bounds == "shares")
                       ? op.Where(op.Op("Equal", {x, limit}), Scaled(op, gradient, 0.5), op.Number(0))
                       : op.Number(0);
    if (keeps) inside += "Equal";
    const Ref passed = op.Where(op.Op(inside, {x, limit}), gradient, tied);
    if (op.Needs(i)) op.Give(i, op.ReshapeLike(op.Op("ReduceSum", {op.Sub(gradient, passed)}), op[i]));
    gradient = passed;
  };
  const std::optional<Ref> low = bound(1, "float_min");
  if (const std::optional<Ref> high = bound(2, "float_max")) {
    pass(2, low ? op.Op("Maximum", {op[0], *low}) : op[0], *high, "Less");
  }
  if (low) pass(1, op[0], *low, "Greater");
  op.Give(0, gradient);
}

void GradientOfDropout(Backward &op) {
  if (op.Needs(1)) Backward::Refuse("its ratio has no gradient");
  if (!op.Has(2)) return GradientOfIdentity(op);
  const auto scalar = [&](size_t i) { return op.Op("Reshape", {op[i], op.Ints({})}); };
  const Ref ratio = op.Has(1) ? op.Cast(scalar(1), op.DType(0)) : op.Number(0.5);
  const Ref share = op.Where(scalar(2), OneMinus(op, ratio), op.Number(1));
  OnlyWhere(op, op.Cast(op.Result(1), kNumberTypeBool), op.Div(op.Grad(), share));
}

}  // namespace mindspore::ops
