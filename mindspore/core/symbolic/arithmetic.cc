// Sums and products of dims.

#include <algorithm>
#include <iterator>

#include "symbolic/context.h"
#include "symbolic/interner.h"

namespace mindspore::symbolic {
namespace {

/// `(q + offset) // divisor`, viewed so that a lone term `q` is the case of divisor 1.
struct Quotient {
  std::span<const Term> q;
  int64_t offset;
  int64_t divisor;
};

std::optional<Quotient> AsQuotient(const Term &term) {
  const Atom *atom = term.monomial->single();
  if (atom == nullptr) return std::nullopt;
  if (atom->divisor() == 0) return Quotient{atom->dim.expr().sum.terms, 0, 1};
  const Polynomial &dividend = atom->args[0].expr().sum;
  return Quotient{dividend.terms, dividend.constant, atom->divisor()};
}

/// Applies `p//c == p//(2*c) + (p + c)//(2*c)` to one pair of terms, turning them into the third. Without it, halving
/// with rounding up, which models write as `x - x//2`, doubles a formula's length each time.
bool MergeHalves(Polynomial &sum) {
  for (const Term half : sum.terms) {
    const std::optional<Quotient> h = AsQuotient(half);
    if (!h || h->divisor % 2 != 0) continue;
    const int64_t c = h->divisor / 2;
    for (const Term other : sum.terms) {
      const std::optional<Quotient> o = AsQuotient(other);
      if (!o || other == half || (h->offset - o->offset) % c != 0 || !std::ranges::equal(h->q, o->q)) continue;
      const Dim dividend = half.monomial->single()->args[0];
      Dim merged;
      if (o->divisor == c && other.coefficient == -half.coefficient) {
        merged = FloorDiv(dividend + (h->offset < c ? c : -c), h->divisor);
      } else if (o->divisor == h->divisor && other.coefficient == half.coefficient && h->offset < c) {
        merged = FloorDiv(dividend, c);
      } else {
        continue;
      }
      sum = sum.Without(half).Without(other);
      sum.Add(merged, other.coefficient);
      return true;
    }
  }
  return false;
}

const Monomial *Multiply(Context &context, const Monomial &a, const Monomial &b) {
  Monomial::Atoms atoms;
  std::ranges::merge(a.atoms, b.atoms, std::back_inserter(atoms), {}, &Atom::id, &Atom::id);
  return context.interner().Intern(atoms);
}

Polynomial Multiply(Context &context, const Polynomial &a, const Polynomial &b) {
  Polynomial product = b.Scaled(a.constant);
  for (const Term &x : a.terms) {
    product.Add(x.monomial, CheckedMul(x.coefficient, b.constant));
    for (const Term &y : b.terms) {
      product.Add(Multiply(context, *x.monomial, *y.monomial), CheckedMul(x.coefficient, y.coefficient));
    }
  }
  return product;
}

/// The greatest term in graded lexicographic order, which multiplication preserves.
Term LeadingTerm(const Polynomial &sum) {
  return std::ranges::max(sum.terms, [](const Term &a, const Term &b) {
    const Monomial::Atoms &x = a.monomial->atoms;
    const Monomial::Atoms &y = b.monomial->atoms;
    if (x.size() != y.size()) return x.size() < y.size();
    return std::ranges::lexicographical_compare(y, x, {}, &Atom::id, &Atom::id);
  });
}

std::optional<Dim> LongDivision(Context &context, Polynomial remainder, const Polynomial &divisor) {
  const Term lead = LeadingTerm(divisor);
  Polynomial quotient;
  for (uint32_t steps = 0; !remainder.terms.empty(); ++steps) {
    const Term top = LeadingTerm(remainder);
    if (steps == kMaxWeight || top.coefficient % lead.coefficient != 0 ||
        !std::ranges::includes(top.monomial->atoms, lead.monomial->atoms, {}, &Atom::id, &Atom::id)) {
      return std::nullopt;
    }
    Monomial::Atoms atoms;
    std::ranges::set_difference(top.monomial->atoms, lead.monomial->atoms, std::back_inserter(atoms), {}, &Atom::id,
                                &Atom::id);
    Polynomial step;
    if (atoms.empty()) {
      step.constant = top.coefficient / lead.coefficient;
    } else {
      step.Add(context.interner().Intern(atoms), top.coefficient / lead.coefficient);
    }
    quotient.Add(step);
    remainder.Add(Multiply(context, step, divisor), -1);
  }
  if (remainder.constant != 0) return std::nullopt;
  return Normalize(&context, std::move(quotient));
}

Dim AddMultiple(Dim a, Dim b, int64_t factor) {
  Context *context = a.is_static() ? b.context() : a.context();
  Polynomial sum(a);
  sum.Add(context->Import(b), factor);
  return Normalize(context, std::move(sum));
}

}  // namespace

Dim Normalize(Context *context, Polynomial sum) {
  while (sum.terms.size() > 1 && sum.terms.size() <= kMaxWeight && MergeHalves(sum)) {
  }
  return sum.terms.empty() ? Dim(sum.constant) : context->interner().Intern(sum);
}

Dim MapAtoms(Dim dim, absl::FunctionRef<Dim(const Atom &)> replace) {
  if (dim.is_static()) return dim;
  Polynomial total;
  total.constant = dim.expr().sum.constant;
  Context *context = nullptr;
  bool changed = false;
  for (const Term &term : dim.expr().sum.terms) {
    DimVector factors;
    for (const Atom *atom : term.monomial->atoms) factors.push_back(replace(*atom));
    if (std::ranges::equal(factors, term.monomial->atoms, {}, {}, &Atom::dim)) {
      total.Add(term.monomial, term.coefficient);
      context = dim.context();
      continue;
    }
    const Dim product = Product(factors);
    total.Add(product, term.coefficient);
    if (!product.is_static()) context = product.context();
    changed = true;
  }
  return changed ? Normalize(context, std::move(total)) : dim;
}

Dim operator+(Dim a, Dim b) {
  if (a.is_static() && b.is_static()) return CheckedAdd(a.value(), b.value());
  if (a == 0) return b;
  return b == 0 ? a : AddMultiple(a, b, 1);
}

Dim operator-(Dim a, Dim b) {
  if (a.is_static() && b.is_static()) return CheckedSub(a.value(), b.value());
  if (a == b) return 0;
  return b == 0 ? a : AddMultiple(a, b, -1);
}

Dim operator*(Dim a, Dim b) {
  if (a.is_static() && b.is_static()) return CheckedMul(a.value(), b.value());
  if (a.is_static()) std::swap(a, b);
  if (b == 1) return a;
  Context &context = *a.context();
  b = context.Import(b);
  if (b.is_static()) return context.interner().Intern(a.expr().sum.Scaled(b.value()));
  if (a.expr().sum.terms.size() * b.expr().sum.terms.size() > kMaxWeight) return context.Fresh(a.range() * b.range());
  return Normalize(&context, Multiply(context, a.expr().sum, b.expr().sum));
}

Dim Product(DimSpan dims) {
  if (std::ranges::find(dims, Dim(0)) != dims.end()) return 0;
  Dim numbers = 1;
  Dim formulas = 1;
  for (const Dim dim : dims) (dim.is_static() ? numbers : formulas) *= dim;
  return formulas * numbers;
}

std::optional<Dim> ExactDiv(Dim a, Dim b) {
  if (!a.is_static()) b = a.context()->Import(b);
  if (b == 0) return std::nullopt;
  if (a == 0 || b == 1) return a;
  if (b == -1) return -a;
  if (b.is_static()) {
    Polynomial quotient(a);
    if (quotient.Content() % b.value() != 0 || quotient.constant % b.value() != 0) return std::nullopt;
    for (Term &term : quotient.terms) term.coefficient /= b.value();
    quotient.constant /= b.value();
    return Normalize(a.context(), std::move(quotient));
  }
  if (a.is_static()) return std::nullopt;

  try {
    return LongDivision(*a.context(), a.expr().sum, b.expr().sum);
  } catch (const OverflowError &) {
    return std::nullopt;  // The remainders of a division that does not come out grow with every step.
  }
}

}  // namespace mindspore::symbolic
