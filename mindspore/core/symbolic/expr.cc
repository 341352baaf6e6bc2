#include "symbolic/expr.h"

#include <algorithm>
#include <numeric>

namespace mindspore::symbolic {
namespace {

std::optional<int64_t> EvaluateAtom(const Atom &atom, SymbolValues values) {
  if (atom.is_symbol()) return values(atom);
  std::optional<int64_t> result = Evaluate(atom.args[0], values);
  for (const Dim arg : DimSpan(atom.args).subspan(1)) {
    const std::optional<int64_t> next = Evaluate(arg, values);
    if (!result || !next) return std::nullopt;
    switch (atom.kind) {
      case AtomKind::kMin:
        result = std::min(*result, *next);
        break;
      case AtomKind::kMax:
        result = std::max(*result, *next);
        break;
      case AtomKind::kBroadcast:
        if (*result == 1) result = next;
        break;
      default:
        if (*next == 0 || (*next == -1 && *result == Interval::kNoLower)) return std::nullopt;
        result = FloorQuotient(*result, *next);
    }
  }
  return result;
}

}  // namespace

Polynomial::Polynomial(Dim dim) {
  if (dim.is_static()) {
    constant = dim.value();
  } else {
    *this = dim.expr().sum;
  }
}

void Polynomial::Add(const Monomial *monomial, int64_t coefficient) {
  if (coefficient == 0) return;
  auto *place = std::ranges::lower_bound(terms, monomial->id, {}, [](const Term &term) { return term.monomial->id; });
  const bool present = place != terms.end() && place->monomial == monomial;
  const int64_t total = present ? CheckedAdd(place->coefficient, coefficient) : coefficient;
  if (total == Interval::kNoLower) throw OverflowError();  // Every coefficient can be negated.
  if (!present) {
    terms.insert(place, {monomial, total});
  } else if (total == 0) {
    terms.erase(place);
  } else {
    place->coefficient = total;
  }
}

void Polynomial::Add(const Polynomial &other, int64_t factor) {
  for (const Term &term : other.terms) Add(term.monomial, CheckedMul(term.coefficient, factor));
  constant = CheckedAdd(constant, CheckedMul(other.constant, factor));
}

void Polynomial::Add(Dim dim, int64_t factor) {
  if (dim.is_static()) {
    constant = CheckedAdd(constant, CheckedMul(dim.value(), factor));
  } else {
    Add(dim.expr().sum, factor);
  }
}

Polynomial Polynomial::Scaled(int64_t factor) const {
  Polynomial scaled;
  scaled.Add(*this, factor);
  return scaled;
}

Polynomial Polynomial::Without(const Term &term) const {
  Polynomial rest = *this;
  rest.Add(term.monomial, -term.coefficient);
  return rest;
}

int64_t Polynomial::CoefficientOf(const Monomial *monomial) const {
  const auto *term = std::ranges::find(terms, monomial, &Term::monomial);
  return term == terms.end() ? 0 : term->coefficient;
}

int64_t Polynomial::Content() const {
  int64_t divisor = 0;
  for (const Term &term : terms) divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

const Atom *AsAtom(Dim dim) {
  if (dim.is_static()) return nullptr;
  const Atom *atom = dim.expr().sum.terms[0].monomial->single();
  return atom != nullptr && atom->dim == dim ? atom : nullptr;
}

void CollectAtoms(Dim dim, std::vector<const Atom *> &atoms) {
  if (dim.is_static()) return;
  for (const Term &term : dim.expr().sum.terms) {
    for (const Atom *atom : term.monomial->atoms) {
      if (std::ranges::find(atoms, atom) != atoms.end()) continue;
      for (const Dim arg : atom->args) CollectAtoms(arg, atoms);
      atoms.push_back(atom);
    }
  }
}

std::optional<int64_t> Evaluate(Dim dim, SymbolValues values) {
  if (dim.is_static()) return dim.value();
  int64_t total = dim.expr().sum.constant;
  for (const Term &term : dim.expr().sum.terms) {
    int64_t product = term.coefficient;
    for (const Atom *atom : term.monomial->atoms) {
      const std::optional<int64_t> factor = EvaluateAtom(*atom, values);
      if (!factor || __builtin_mul_overflow(product, *factor, &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(total, product, &total)) return std::nullopt;
  }
  return total;
}

Context *Dim::context() const { return is_static() ? nullptr : expr().context; }

bool Dim::is_symbol() const {
  const Atom *atom = AsAtom(*this);
  return atom != nullptr && atom->is_symbol();
}

bool Dim::depends_on_data() const { return !is_static() && expr().depends_on_data; }

std::vector<Dim> Dim::Symbols() const {
  std::vector<const Atom *> atoms;
  CollectAtoms(*this, atoms);
  std::vector<Dim> symbols;
  for (const Atom *atom : atoms) {
    if (atom->is_symbol()) symbols.push_back(atom->dim);
  }
  return symbols;
}

Interval Dim::range() const { return is_static() ? Interval::Point(value()) : expr().range; }

std::optional<int64_t> Dim::Evaluate(const Bindings &bindings) const {
  return symbolic::Evaluate(*this, [&](const Atom &symbol) -> std::optional<int64_t> {
    const auto found = bindings.find(symbol.name);
    if (found == bindings.end()) return std::nullopt;
    return found->second;
  });
}

}  // namespace mindspore::symbolic
