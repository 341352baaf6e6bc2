#include "ops/element_math.h"

#include <numeric>

namespace mindspore::ops {

using abstract::Element;
using symbolic::Interval;

bool Represents(TypeId dtype, const Element &element, const symbolic::Facts &facts) {
  const Dim value = element.numerator;
  if (dtype == kNumberTypeInt64 || dtype == kNumberTypeBool) return true;
  if (kFloatTypes.contains(dtype)) {
    if (value.is_static())
      return !element.is_exact() || Rounded(element.ToDouble(), dtype) == Fraction(value, element.denominator);
    const int64_t limit = int64_t{1} << (dtype == kNumberTypeFloat32 ? 24 : 53);
    const Interval range = facts.RangeForSizesUpTo(value, kMaxSizeInFloats);
    return -limit <= range.lo && range.hi <= limit;
  }
  if (dtype == kNumberTypeInt32 && !value.is_static()) return true;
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
  return Min(Max(a - b, b - a), 1);
}

}  // namespace mindspore::ops
