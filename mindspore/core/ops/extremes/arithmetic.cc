// The extremes of ops that make or compute elements.

#include <algorithm>

#include "ops/extremes/tracker.h"

namespace mindspore::ops {
namespace {

using abstract::Ramp;
using abstract::Reach;

MaybeExtremes OfRange(Tracked &op) {
  if (!op.Has(0)) return op.ResultRamp({op.Attr<int64_t>("start"), {op.Attr<int64_t>("delta")}});
  const std::optional<Dim> start = op.Whole(0);
  const std::optional<Dim> delta = op.Whole(2);
  return start && delta ? MaybeExtremes(op.ResultRamp({*start, {*delta}})) : std::nullopt;
}

MaybeExtremes OfConstantOfShape(Tracked &op) {
  if (!op.op().HasAttr("value")) return std::nullopt;
  const std::optional<Contents> value = abstract::ReadContents(*op.Attr<tensor::TensorPtr>("value"));
  if (!value || value->front().denominator != 1) return std::nullopt;
  // Of floats only ones become positions, by being summed. Others are masks, which many nodes would pass on in vain.
  if (kFloatTypes.contains(op.result().dtype()) && value->front().numerator != 1) return std::nullopt;
  return Extremes::Uniform(value->front().numerator);
}

MaybeExtremes OfFill(Tracked &op) {
  const std::optional<Dim> value = op.result().dtype() != kNumberTypeBool ? op.Whole(2) : std::nullopt;
  return value ? MaybeExtremes(Extremes::Uniform(*value)) : std::nullopt;
}

MaybeExtremes OfCast(Tracked &op) {
  MaybeExtremes x = op.Of(0);
  if (!x || op.result().dtype() != kNumberTypeBool || op.DType(0) == kNumberTypeBool) return x;
  if (x->varying != 0 || !x->reach.low.is_static()) return std::nullopt;
  return Extremes::Uniform(x->reach.low != 0 ? 1 : 0);
}

Extremes Scaled(Tracked &op, const Extremes &x, Dim factor) {
  if (x.ramp) {
    Ramp ramp = *x.ramp;
    ramp.first *= factor;
    for (Dim &step : ramp.steps) step *= factor;
    return op.ResultRamp(std::move(ramp));
  }
  const Dim a = x.reach.low * factor;
  const Dim b = x.reach.high * factor;
  return {op.Proves(Ge(factor, 0)) ? Reach{a, b} : Reach{Min(a, b), Max(a, b)}, x.varying};
}

/// For a function that never falls as either operand grows.
MaybeExtremes Rising(const MaybeExtremes &x, const MaybeExtremes &y, Dim (*combine)(Dim, Dim)) {
  if (!x || !y || (x->varying & y->varying) != 0) return std::nullopt;
  const Reach reach{combine(x->reach.low, y->reach.low), combine(x->reach.high, y->reach.high)};
  return (x->varying | y->varying) == 0 ? Extremes::Uniform(reach.low) : Extremes{reach, x->varying | y->varying};
}

MaybeExtremes Sum(Tracked &op, const MaybeExtremes &x, const MaybeExtremes &y) {
  if (!x || !y || !x->ramp || !y->ramp) return Rising(x, y, symbolic::operator+);
  Ramp sum{x->ramp->first + y->ramp->first, DimVector(std::max(x->ramp->steps.size(), y->ramp->steps.size()))};
  for (size_t k = 0; k < sum.steps.size(); ++k) sum.steps[k] = x->ramp->step(k) + y->ramp->step(k);
  MaybeExtremes apart = Rising(x, y, symbolic::operator+);
  if (!apart) return op.ResultRamp(std::move(sum));
  apart->ramp = std::move(sum);
  return apart;
}

MaybeExtremes Negated(Tracked &op, size_t i) {
  const MaybeExtremes x = op.Spread(i);
  if (!x) return std::nullopt;
  return x->ramp ? Scaled(op, *x, -1) : Extremes{{-x->reach.high, -x->reach.low}, x->varying};
}

MaybeExtremes OfNeg(Tracked &op) { return Negated(op, 0); }

MaybeExtremes OfAdd(Tracked &op) { return Sum(op, op.Spread(0), op.Spread(1)); }

MaybeExtremes OfSub(Tracked &op) { return Sum(op, op.Spread(0), Negated(op, 1)); }

MaybeExtremes OfMul(Tracked &op) {
  const MaybeExtremes x = op.Spread(0);
  const MaybeExtremes y = op.Spread(1);
  if (!x || !y || (x->varying & y->varying) != 0) return std::nullopt;
  if (y->varying == 0) return Scaled(op, *x, y->reach.low);
  if (x->varying == 0) return Scaled(op, *y, x->reach.low);
  const Reach a = Scaled(op, {x->reach}, y->reach.low).reach;
  const Reach b = Scaled(op, {x->reach}, y->reach.high).reach;
  return Extremes{{Min(a.low, b.low), Max(a.high, b.high)}, x->varying | y->varying};
}

/// The one positive value of the second operand of an op on integers.
std::optional<Dim> Divisor(Tracked &op) {
  const MaybeExtremes y = kIntegerTypes.contains(op.DType(1)) ? op.Of(1) : std::nullopt;
  return y && y->varying == 0 && op.Proves(Ge(y->reach.low, 1)) ? std::optional(y->reach.low) : std::nullopt;
}

template <Dim (*kDivide)(Dim, Dim)>
MaybeExtremes OfQuotient(Tracked &op) {
  const std::optional<Dim> divisor = Divisor(op);
  return divisor ? Rising(op.Spread(0), Extremes::Uniform(*divisor), kDivide) : std::nullopt;
}

MaybeExtremes OfMod(Tracked &op) {
  const std::optional<Dim> divisor = Divisor(op);
  const MaybeExtremes x = divisor ? op.Spread(0) : std::nullopt;
  if (!divisor || !x || !x->HasNoGaps() || (op.Flag("fmod") && !op.Proves(Ge(x->reach.low, 0)))) return std::nullopt;
  // From that of the least element the remainders rise, until they wrap around.
  const Dim first = Mod(x->reach.low, *divisor);
  // The formula of a remainder does not show that it is never negative.
  return Extremes{{Max(first, 0), Min(first + x->reach.high - x->reach.low, *divisor - 1)}, x->varying};
}

template <Dim (*kChoose)(Dim, Dim)>
MaybeExtremes OfChoice(Tracked &op) {
  MaybeExtremes chosen = op.Spread(0);
  for (size_t i = 1; i < op.size(); ++i) chosen = Rising(chosen, op.Spread(i), kChoose);
  return chosen;
}

MaybeExtremes OfClip(Tracked &op) {
  if (op.op().HasAttr("float_min") || op.op().HasAttr("float_max")) return std::nullopt;
  MaybeExtremes x = op.Of(0);
  for (const size_t i : {1, 2}) {
    if (!op.Has(i)) continue;
    const std::optional<Dim> limit = op.Whole(i);
    if (!limit) return std::nullopt;
    x = Rising(x, Extremes::Uniform(*limit), i == 1 ? symbolic::Max : symbolic::Min);
  }
  return x;
}

MaybeExtremes OfRelu(Tracked &op) { return Rising(op.Of(0), Extremes::Uniform(0), symbolic::Max); }

MaybeExtremes OfAbs(Tracked &op) {
  const MaybeExtremes x = op.Of(0);
  if (!x) return std::nullopt;
  const auto [low, high] = x->reach;
  const Dim least = x->HasNoGaps() ? Max(Max(low, -high), 0) : Min(Max(low, -low), Max(high, -high));
  return Extremes{{least, Max(high, -low)}, x->varying};
}

MaybeExtremes OfCumSum(Tracked &op) {
  const MaybeExtremes x = op.Of(0);
  const std::optional<Dim> given = op.Whole(1);
  if (!x || x->varying != 0 || !given || !given->is_static()) return std::nullopt;
  const size_t axis = op.Axis(given->value(), op.Rank(0));
  const Dim each = x->reach.low;
  const bool reverse = op.Flag("reverse");
  Ramp sums{each * ((reverse ? op.Dims(0)[axis] : 1) - (op.Flag("exclusive") ? 1 : 0)), DimVector(op.Rank(0) - axis)};
  sums.steps.back() = reverse ? -each : each;
  return op.ResultRamp(std::move(sums));
}

/// Compares a ramp with one value, where all elements agree: `x - y`, or its negation, is at least `kMargin`. Exporters
/// write such tests to wrap negative indices.
template <int kSign, int kMargin>
MaybeExtremes OfComparison(Tracked &op) {
  const std::optional<Dim> y = op.Whole(1);
  const MaybeExtremes x = y ? op.Of(0) : std::nullopt;
  // Only of a ramp is it known that no element lies beyond the reach.
  if (!y || !x || !x->ramp) return std::nullopt;
  const Reach lead =
    kSign > 0 ? Reach{x->reach.low - *y, x->reach.high - *y} : Reach{*y - x->reach.high, *y - x->reach.low};
  if (op.Proves(Ge(lead.low, kMargin))) return Extremes::Uniform(1);
  return op.Proves(Lt(lead.high, kMargin)) ? MaybeExtremes(Extremes::Uniform(0)) : std::nullopt;
}

MaybeExtremes OfWhere(Tracked &op) {
  const MaybeExtremes condition = op.Of(0);
  if (!condition || condition->varying != 0 || !condition->reach.low.is_static()) return std::nullopt;
  return op.Spread(condition->reach.low != 0 ? 1 : 2);
}

}  // namespace

std::vector<TrackingStep> ArithmeticSteps() {
  using enum TrackingStep::Kind;
  return {
    {{"Range", "onnx.Range"}, kSource, OfRange},
    {{"onnx.ConstantOfShape"}, kSource, OfConstantOfShape},
    {{"Fill"}, kSource, OfFill},
    {{"Cast"}, kCompute, OfCast},
    {{"onnx.CastLike"}, kSource, OfCast},
    {{"Neg"}, kCompute, OfNeg},
    {{"Abs"}, kCompute, OfAbs},
    {{"ReLU"}, kCompute, OfRelu},
    {{"Add"}, kCompute, OfAdd},
    {{"Sub"}, kCompute, OfSub},
    {{"Mul"}, kCompute, OfMul},
    {{"onnx.Div"}, kCompute, OfQuotient<symbolic::TruncDiv>},
    {{"FloorDiv"}, kCompute, OfQuotient<symbolic::FloorDiv>},
    {{"onnx.Mod"}, kCompute, OfMod},
    {{"Minimum", "onnx.Min"}, kCompute, OfChoice<symbolic::Min>},
    {{"Maximum", "onnx.Max"}, kCompute, OfChoice<symbolic::Max>},
    {{"onnx.Clip"}, kCompute, OfClip},
    {{"CumSum"}, kCompute, OfCumSum},
    {{"Less"}, kCompute, OfComparison<-1, 1>},
    {{"LessEqual"}, kCompute, OfComparison<-1, 0>},
    {{"Greater"}, kCompute, OfComparison<1, 1>},
    {{"GreaterEqual"}, kCompute, OfComparison<1, 0>},
    {{"Where"}, kMove, OfWhere},
  };
}

}  // namespace mindspore::ops
