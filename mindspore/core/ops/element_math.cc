#include "ops/element_math.h"

#include <numeric>

namespace mindspore::ops {

using abstract::Element;
using symbolic::Interval;

namespace {

/// A formula that wraps around for sizes this small is meant to, or holds a marker such as the largest int64.
constexpr int64_t kSmallSize = 16;

bool FitsForSmallSizes(Dim value, TypeId dtype, const symbolic::Facts &facts) {
  if (value.is_symbol() || value.depends_on_data()) return true;
  const Interval range = facts.RangeForSizesUpTo(value, kSmallSize);
  // An int64 formula leaves room for the arithmetic of later rules.
  const int64_t limit = int64_t{1} << (dtype == kNumberTypeInt32 ? 31 : 56);
  return -limit <= range.lo && range.hi < limit;
}

}  // namespace

bool Represents(TypeId dtype, const Element &element, const symbolic::Facts &facts) {
  const Dim value = element.numerator;
  if (dtype == kNumberTypeBool || (dtype == kNumberTypeInt64 && value.is_static())) return true;
  if (kFloatTypes.contains(dtype)) {
    if (value.is_static() && element.is_exact()) {
      return Rounded(element.ToDouble(), dtype) == Fraction(value, element.denominator);
    }
    const int64_t limit = int64_t{1} << (dtype == kNumberTypeFloat32 ? 24 : 53);
    const Interval range = facts.RangeForSizesUpTo(value, kMaxSizeInFloats);
    return -limit <= range.lo && range.hi <= limit;
  }
  if (!value.is_static() && (dtype == kNumberTypeInt64 || dtype == kNumberTypeInt32)) {
    return FitsForSmallSizes(value, dtype, facts);
  }
  const bool is_signed = kSignedTypes.contains(dtype);
  const size_t bits = DTypeBits(dtype) - (is_signed ? 1 : 0);
  const Interval range = facts.Range(value);
  if (bits == 64) return range.lo >= 0;
  return range.lo >= (is_signed ? -(int64_t{1} << bits) : 0) && range.hi < int64_t{1} << bits;
}

std::optional<Element> Rounded(double value, TypeId dtype) {
  if (!Element::FromDouble(value)) return std::nullopt;
  return Element::FromDouble(dtype == kNumberTypeFloat32 ? static_cast<float>(value) : value);
}

Aligned Align(const Element &a, const Element &b) {
  const int64_t common = std::gcd(a.denominator, b.denominator);
  return {a.numerator * (b.denominator / common), b.numerator * (a.denominator / common),
          CheckedMul(a.denominator, b.denominator / common)};
}

Element Fraction(Dim numerator, int64_t denominator) {
  if (const std::optional<Dim> whole = ExactDiv(numerator, denominator)) return {*whole};
  while (denominator % 2 == 0) {
    const std::optional<Dim> half = ExactDiv(numerator, 2);
    if (!half) break;
    numerator = *half;
    denominator /= 2;
  }
  return {numerator, denominator};
}

Dim Differs(Dim a, Dim b, const symbolic::Facts &facts) {
  if (a.is_static() && b.is_static()) return a != b ? 1 : 0;
  const symbolic::Truth equal = facts.Prove(symbolic::Eq(a, b));
  if (equal != symbolic::Truth::kUnknown) return equal == symbolic::Truth::kFalse ? 1 : 0;
  return Clamp(Max(a - b, b - a), 0, 1);
}

}  // namespace mindspore::ops
