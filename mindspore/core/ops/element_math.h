#pragma once

// Arithmetic on the elements of small tensors. Private to ops/.

#include <optional>

#include "abstract/contents.h"
#include "symbolic/facts.h"

namespace mindspore::ops {

/// Whether a tensor of `dtype` holds `element` without wrapping around or rounding.
///
/// A formula is taken to fit an int32 or an int64 if it does for small sizes. It fits a float if its numerator stays
/// within the float's mantissa for all sizes up to `kMaxSizeInFloats`. Where a value or a size rests
/// on that, ask `Inference::Holds`, which records the assumption.
bool Represents(TypeId dtype, const abstract::Element &element, const symbolic::Facts &facts);

constexpr int64_t kMaxSizeInFloats = 65536;

/// `value` rounded to a float of `dtype`.
std::optional<abstract::Element> Rounded(double value, TypeId dtype);

/// The numerators of two fractions over their common denominator.
struct Aligned {
  Dim a;
  Dim b;
  int64_t denominator;
};
Aligned Align(const abstract::Element &a, const abstract::Element &b);

/// The fraction in lowest terms.
abstract::Element Fraction(Dim numerator, int64_t denominator);

/// The formula that is 1 where `a < b` and 0 elsewhere.
inline Dim IsLess(Dim a, Dim b) { return Clamp(b - a, 0, 1); }
/// The formula that is 1 where `a != b` and 0 elsewhere.
Dim Differs(Dim a, Dim b, const symbolic::Facts &facts);

}  // namespace mindspore::ops
