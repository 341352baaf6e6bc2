// Folds of the ops that compute. Known floats are rounded as the op would round them; formulas are kept only while
// exact.

#include <algorithm>
#include <cmath>

#include "ops/element_math.h"
#include "ops/folds/walk.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

using MaybeElement = std::optional<Element>;
using Binary = MaybeElement (*)(Inference &, const Element &, const Element &);

bool IsFloat(const Inference &op) { return kFloatTypes.contains(op.DType(0)); }

bool KnownFloats(const Inference &op, const Element &a, const Element &b) {
  return IsFloat(op) && a.is_static() && b.is_static();
}

/// Nothing for a float formula that its dtype would round.
MaybeElement Exact(Inference &op, Dim numerator, int64_t denominator) {
  const Element element = Fraction(numerator, denominator);
  return !IsFloat(op) || op.Holds(op.DType(0), element) ? MaybeElement(element) : std::nullopt;
}

template <typename Function>
std::optional<Contents> Map(Inference &op, Function function) {
  return Tabulate(op.ResultDims(), [&](const IntVector &index) { return function(At(op, 0, index)); });
}

MaybeElement Combine(Inference &op, Binary function, const MaybeElement &a, const Element &b) {
  return a && a->is_exact() && b.is_exact() ? function(op, *a, b) : std::nullopt;
}

/// Combines the broadcast operands from left to right.
std::optional<Contents> Zip(Inference &op, Binary function) {
  return Tabulate(op.ResultDims(), [&](const IntVector &index) {
    MaybeElement total = At(op, 0, index);
    for (size_t i = 1; i < op.size(); ++i) total = Combine(op, function, total, At(op, i, index));
    return total;
  });
}

/// Only reductions to one element are folded, which is how models compute with a shape.
std::optional<Contents> Reduce(Inference &op, Binary function, bool order_matters) {
  const Contents &elements = *op.Tensor(0).contents();
  if (elements.empty() || Product(op.ResultDims()) != 1) return std::nullopt;
  if (order_matters && IsFloat(op) && elements.size() > 2) return std::nullopt;
  MaybeElement total = elements[0];
  for (const Element &element : std::span(elements).subspan(1)) total = Combine(op, function, total, element);
  if (!total) return std::nullopt;
  return Contents{*total};
}

MaybeElement Add(Inference &op, const Element &a, const Element &b) {
  if (KnownFloats(op, a, b)) return Rounded(a.ToDouble() + b.ToDouble(), op.DType(0));
  const Aligned both = Align(a, b);
  return Exact(op, both.a + both.b, both.denominator);
}

MaybeElement Sub(Inference &op, const Element &a, const Element &b) {
  return Add(op, a, {-b.numerator, b.denominator});
}

MaybeElement Mul(Inference &op, const Element &a, const Element &b) {
  if (KnownFloats(op, a, b)) return Rounded(a.ToDouble() * b.ToDouble(), op.DType(0));
  return Exact(op, a.numerator * b.numerator, CheckedMul(a.denominator, b.denominator));
}

void RequireDivisor(Inference &op, Dim divisor) { op.Require(Ne(divisor, 0), "an integer is divided by zero"); }

/// The quotient rounded towards zero, which has a much shorter formula if the signs are known.
Dim Truncated(const Inference &op, Dim a, Dim b) {
  return op.Proves(Ge(a, 0)) && op.Proves(Ge(b, 0)) ? FloorDiv(a, b) : TruncDiv(a, b);
}

MaybeElement Div(Inference &op, const Element &a, const Element &b) {
  if (!IsFloat(op)) {
    RequireDivisor(op, b.numerator);
    return Element{Truncated(op, a.numerator, b.numerator)};
  }
  if (b.numerator == 0) return std::nullopt;
  if (KnownFloats(op, a, b)) return Rounded(a.ToDouble() / b.ToDouble(), op.DType(0));
  const auto [top, bottom, denominator] = Align(a, b);
  if (bottom.is_static())
    return bottom.value() > 0 ? Exact(op, top, bottom.value()) : Exact(op, -top, (-bottom).value());
  const std::optional<Dim> whole = op.Proves(Ne(bottom, 0)) ? ExactDiv(top, bottom) : std::nullopt;
  return whole ? Exact(op, *whole, 1) : std::nullopt;
}

MaybeElement FlooredQuotient(Inference &op, const Element &a, const Element &b) {
  if (IsFloat(op)) return std::nullopt;
  RequireDivisor(op, b.numerator);
  return Element{FloorDiv(a.numerator, b.numerator)};
}

MaybeElement Remainder(Inference &op, const Element &a, const Element &b) {
  if (!IsFloat(op)) RequireDivisor(op, b.numerator);
  if (!op.Proves(Ne(b.numerator, 0))) return std::nullopt;
  const auto [x, y, denominator] = Align(a, b);
  return Exact(op, op.Flag("fmod") ? x - y * Truncated(op, x, y) : Mod(x, y), denominator);
}

MaybeElement Pow(Inference &op, const Element &a, const Element &b) {
  constexpr int64_t kMaxExponent = 62;
  if (a.is_static() && b == Element{1, 2}) {
    // Every library gets the root of a square right, and models take the side of a grid so.
    const MaybeElement root = Rounded(std::sqrt(a.ToDouble()), op.DType(0));
    const bool is_exact = root && root->denominator == 1 && Element{root->numerator * root->numerator} == a;
    return is_exact ? root : std::nullopt;
  }
  if (!b.is_static() || b.denominator != 1 || b.numerator.value() < 0 || b.numerator.value() > kMaxExponent) {
    return std::nullopt;  // Libraries differ in the last bit of such powers.
  }
  Element power{1};
  for (int64_t i = 0; i < b.numerator.value(); ++i) {
    power = {power.numerator * a.numerator, CheckedMul(power.denominator, a.denominator)};
  }
  return Exact(op, power.numerator, power.denominator);
}

MaybeElement Larger(Inference & /*op*/, const Element &a, const Element &b) {
  if (a.is_static() && b.is_static() && a.ToDouble() != b.ToDouble()) return a.ToDouble() > b.ToDouble() ? a : b;
  const Aligned both = Align(a, b);
  return Fraction(Max(both.a, both.b), both.denominator);
}

MaybeElement Smaller(Inference & /*op*/, const Element &a, const Element &b) {
  if (a.is_static() && b.is_static() && a.ToDouble() != b.ToDouble()) return a.ToDouble() < b.ToDouble() ? a : b;
  const Aligned both = Align(a, b);
  return Fraction(Min(both.a, both.b), both.denominator);
}

MaybeElement Less(Inference & /*op*/, const Element &a, const Element &b) {
  const Aligned both = Align(a, b);
  return Element{IsLess(both.a, both.b)};
}

MaybeElement NotEqual(Inference &op, const Element &a, const Element &b) {
  const Aligned both = Align(a, b);
  return Element{Differs(both.a, both.b, op.facts())};
}

template <Binary kFunction>
MaybeElement Swapped(Inference &op, const Element &a, const Element &b) {
  return kFunction(op, b, a);
}

std::optional<Contents> Negated(std::optional<Contents> truths) {
  if (!truths) return std::nullopt;
  for (Element &truth : *truths) truth.numerator = 1 - truth.numerator;
  return truths;
}

}  // namespace

std::optional<Contents> FoldAdd(Inference &op) { return Zip(op, Add); }
std::optional<Contents> FoldSub(Inference &op) { return Zip(op, Sub); }
std::optional<Contents> FoldMul(Inference &op) { return Zip(op, Mul); }
std::optional<Contents> FoldDiv(Inference &op) { return Zip(op, Div); }
std::optional<Contents> FoldFloorDiv(Inference &op) { return Zip(op, FlooredQuotient); }
std::optional<Contents> FoldMod(Inference &op) { return Zip(op, Remainder); }
std::optional<Contents> FoldPow(Inference &op) { return Zip(op, Pow); }
std::optional<Contents> FoldMax(Inference &op) { return Zip(op, Larger); }
std::optional<Contents> FoldMin(Inference &op) { return Zip(op, Smaller); }

std::optional<Contents> FoldTrueDiv(Inference &op) { return IsFloat(op) ? FoldDiv(op) : std::nullopt; }

std::optional<Contents> FoldLess(Inference &op) { return Zip(op, Less); }
std::optional<Contents> FoldGreater(Inference &op) { return Zip(op, Swapped<Less>); }
std::optional<Contents> FoldNotEqual(Inference &op) { return Zip(op, NotEqual); }
std::optional<Contents> FoldGreaterEqual(Inference &op) { return Negated(FoldLess(op)); }
std::optional<Contents> FoldLessEqual(Inference &op) { return Negated(FoldGreater(op)); }
std::optional<Contents> FoldEqual(Inference &op) { return Negated(FoldNotEqual(op)); }
std::optional<Contents> FoldNot(Inference &op) { return Negated(*op.Tensor(0).contents()); }

std::optional<Contents> FoldReduceSum(Inference &op) { return Reduce(op, Add, true); }
std::optional<Contents> FoldReduceProd(Inference &op) { return Reduce(op, Mul, true); }
std::optional<Contents> FoldReduceMax(Inference &op) { return Reduce(op, Larger, false); }
std::optional<Contents> FoldReduceMin(Inference &op) { return Reduce(op, Smaller, false); }

std::optional<Contents> FoldWhere(Inference &op) {
  return Tabulate(op.ResultDims(), [&](const IntVector &index) -> MaybeElement {
    const Dim holds = op.Simplify(At(op, 0, index).numerator);
    const Element &x = At(op, 1, index);
    const Element &y = At(op, 2, index);
    if (holds.is_static()) return holds == 1 ? x : y;
    if (!x.is_exact() || !y.is_exact()) return std::nullopt;
    const Aligned both = Align(x, y);
    return Fraction(both.b + holds * (both.a - both.b), both.denominator);
  });
}

std::optional<Contents> FoldClip(Inference &op) {
  const auto limit = [&](const MaybeElement &x, Binary choose, size_t operand, std::string_view attr) {
    if (op.Has(operand)) return Combine(op, choose, x, op.Tensor(operand).contents()->front());
    if (!op.op().HasAttr(attr)) return x;
    const MaybeElement bound = Element::FromDouble(op.Attr<float>(attr));
    return bound ? Combine(op, choose, x, *bound) : std::nullopt;
  };
  return Map(op, [&](const Element &x) { return limit(limit(x, Larger, 1, "float_min"), Smaller, 2, "float_max"); });
}

std::optional<Contents> FoldNeg(Inference &op) {
  return Map(op, [](const Element &x) { return Element{-x.numerator, x.denominator}; });
}

std::optional<Contents> FoldAbs(Inference &op) {
  return Map(op, [](const Element &x) { return Element{Max(x.numerator, -x.numerator), x.denominator}; });
}

std::optional<Contents> FoldRelu(Inference &op) {
  return Map(op, [](const Element &x) { return Fraction(Max(x.numerator, 0), x.denominator); });
}

std::optional<Contents> FoldSign(Inference &op) {
  return Map(op, [](const Element &x) { return Element{Clamp(x.numerator, -1, 1)}; });
}

std::optional<Contents> FoldFloor(Inference &op) {
  return Map(op, [](const Element &x) { return Element{FloorDiv(x.numerator, x.denominator)}; });
}

std::optional<Contents> FoldCeil(Inference &op) {
  return Map(op, [](const Element &x) { return Element{CeilDiv(x.numerator, x.denominator)}; });
}

std::optional<Contents> FoldRound(Inference &op) {
  return Map(op, [](const Element &x) -> MaybeElement {
    if (!x.is_exact()) return std::nullopt;
    // Adding just under a half rounds ties down; where the floor is odd, a full half rounds them up.
    const Dim odd = Mod(FloorDiv(x.numerator, x.denominator), 2);
    return x.denominator == 1 ? x : Element{FloorDiv(x.numerator + (x.denominator / 2 - 1) + odd, x.denominator)};
  });
}

std::optional<Contents> FoldSqrt(Inference &op) {
  return Map(op, [&](const Element &x) {
    return x.is_static() && x.is_exact() ? Rounded(std::sqrt(x.ToDouble()), op.DType(0)) : std::nullopt;
  });
}

std::optional<Contents> FoldReciprocal(Inference &op) {
  return Map(op, [&](const Element &x) { return Combine(op, Div, Element{1}, x); });
}

std::optional<Contents> FoldCast(Inference &op) {
  const TypeId to = op.ResultDType();
  return Map(op, [&](const Element &x) -> MaybeElement {
    if (to == op.DType(0)) return x;
    if (to == kNumberTypeBool) return Element{Differs(x.numerator, 0, op.facts())};
    if (!kFloatTypes.contains(to))
      return Element{x.denominator == 1 ? x.numerator : TruncDiv(x.numerator, x.denominator)};
    if (!x.is_static() || !x.is_exact()) return x;
    // Going through a double would round a large integer twice.
    const bool narrows_integer = x.denominator == 1 && to == kNumberTypeFloat32;
    return Rounded(narrows_integer ? static_cast<float>(x.numerator.value()) : x.ToDouble(), to);
  });
}

std::optional<Contents> FoldRange(Inference &op) {
  if (!op.Has(0)) return std::nullopt;
  const Element &start = op.Tensor(0).contents()->front();
  const Element &delta = op.Tensor(2).contents()->front();
  if (!start.is_exact() || !delta.is_exact()) return std::nullopt;
  const Aligned both = Align(start, delta);
  return Tabulate(op.ResultDims(),
                  [&](const IntVector &index) { return Exact(op, both.a + both.b * index[0], both.denominator); });
}

}  // namespace mindspore::ops
