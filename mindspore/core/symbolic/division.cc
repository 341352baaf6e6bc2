// The normal form of floor division, and the operations expressed by it.

#include <numeric>

#include "symbolic/bounds.h"
#include "symbolic/context.h"
#include "symbolic/interner.h"

namespace mindspore::symbolic {
namespace {

/// Nested divisions stay nested past this divisor, so that a long chain of strides cannot overflow.
constexpr int64_t kMaxMergedDivisor = int64_t{1} << 30;

Dim DivideByNumber(Context &context, const Polynomial &dividend, int64_t divisor);

/// `(-p + c - 1)`, whose quotient by `c` is minus that of `p`.
Polynomial Mirrored(const Polynomial &p, int64_t c) {
  Polynomial mirrored = p.Scaled(-1);
  mirrored.Add(Dim(c - 1));
  return mirrored;
}

/// `remainder // divisor`, where no multiple of the divisor can be pulled out.
Dim DivideRemainder(Context &context, Polynomial remainder, int64_t divisor) {
  if (remainder.terms.empty()) return 0;

  // (g*p + k)//(g*c) == (p + k//g)//c
  const int64_t common = std::gcd(remainder.Content(), divisor);
  for (Term &term : remainder.terms) term.coefficient /= common;
  remainder.constant /= common;
  divisor /= common;

  // (x//a + y)//c == (x + a*y)//(a*c)
  for (const Term &term : remainder.terms) {
    const Atom *atom = term.monomial->single();
    const int64_t inner = atom != nullptr ? atom->divisor() : 0;
    if (inner == 0 || std::abs(term.coefficient) != 1 || inner > kMaxMergedDivisor / divisor) continue;
    const Polynomial &x = atom->args[0].expr().sum;
    Polynomial merged = term.coefficient == 1 ? x : Mirrored(x, inner);
    merged.Add(remainder.Without(term), inner);
    return DivideByNumber(context, merged, inner * divisor);
  }

  if (remainder.terms[0].coefficient < 0) return -DivideByNumber(context, Mirrored(remainder, divisor), divisor);
  return context.interner().Intern(AtomKind::kFloorDiv, {context.interner().Intern(remainder), divisor});
}

/// Pulls out the multiples of a positive divisor `c`, leaving coefficients in (-c/2, c/2] and a constant in [0, c).
Dim DivideByNumber(Context &context, const Polynomial &dividend, int64_t divisor) {
  Polynomial quotient;
  Polynomial remainder;
  for (const Term &term : dividend.terms) {
    int64_t left = FloorRemainder(term.coefficient, divisor);
    if (left > divisor / 2) left -= divisor;
    remainder.Add(term.monomial, left);
    quotient.Add(term.monomial, CheckedSub(term.coefficient, left) / divisor);
  }
  remainder.constant = FloorRemainder(dividend.constant, divisor);
  quotient.constant = FloorQuotient(dividend.constant, divisor);
  quotient.Add(DivideRemainder(context, std::move(remainder), divisor));
  return Normalize(&context, std::move(quotient));
}

/// The largest product of a number and atoms that divides every term of both formulas.
Dim CommonFactor(Dim a, Dim b) {
  const Polynomial x(a);
  const Polynomial &y = b.expr().sum;
  if (x.constant == Interval::kNoLower || y.constant == Interval::kNoLower) return 1;
  Dim factor = std::gcd(std::gcd(x.Content(), x.constant), std::gcd(y.Content(), y.constant));
  for (const Atom *atom : y.terms[0].monomial->atoms) {
    const Dim larger = factor * atom->dim;
    if (ExactDiv(a, larger) && ExactDiv(b, larger)) factor = larger;
  }
  return factor;
}

}  // namespace

Dim FloorDiv(Dim a, Dim b) {
  if (!a.is_static()) b = a.context()->Import(b);
  if (b.is_static()) {
    if (a.is_static() || b == 0) return FloorQuotient(a.value(), b.value());
    if (b == 1) return a;
    return b.value() < 0 ? FloorDiv(-a, -b) : DivideByNumber(*a.context(), a.expr().sum, b.value());
  }
  Context &context = a.is_static() ? *b.context() : *a.context();
  if (const std::optional<Dim> quotient = ExactDiv(a, b)) return *quotient;
  // A factor of a nonzero divisor is nonzero, so it cancels.
  if (const Dim common = CommonFactor(a, b); common != 1) {
    const std::optional<Dim> top = ExactDiv(a, common);
    const std::optional<Dim> bottom = ExactDiv(b, common);
    if (top && bottom) return FloorDiv(*top, *bottom);
  }
  return context.interner().Intern(AtomKind::kFloorDiv, {a, b});
}

Dim CeilDiv(Dim a, Dim b) { return -FloorDiv(-a, b); }

Dim TruncDiv(Dim a, Dim b) {
  if (a.is_static() && b.is_static() && b != 0 && b != -1) return a.value() / b.value();
  if (!a.is_static()) b = a.context()->Import(b);
  // With a positive divisor, the non-negative part of the dividend rounds down and the negative part rounds up.
  const auto by_positive = [a](Dim divisor) { return FloorDiv(Max(a, 0), divisor) - FloorDiv(Max(-a, 0), divisor); };
  if (Bounds().LessOrEqual(0, b)) return by_positive(b);
  return Clamp(b, -1, 1) * by_positive(Max(b, -b));
}

Dim Mod(Dim a, Dim b) { return a - b * FloorDiv(a, b); }

}  // namespace mindspore::symbolic
