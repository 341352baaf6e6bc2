#include "symbolic/bounds.h"

#include <algorithm>

#include "symbolic/context.h"
#include "symbolic/interner.h"

namespace mindspore::symbolic {
namespace {

constexpr int64_t kNoLower = Interval::kNoLower;
constexpr int64_t kNoUpper = Interval::kNoUpper;
/// The number of rewritten formulas that one search may look at.
constexpr int kSearchBudget = 48;
/// The number of known inequalities that one line of argument may use.
constexpr int kMaxFactsUsed = 2;

/// A bound on `x`, given one on `scale * x`.
int64_t Unscale(int64_t bound, int64_t scale) { return bound == kNoLower ? bound : -FloorQuotient(-bound, scale); }

/// Looks for a lower bound by eliminating one atom at a time, so that related terms get to cancel.
class LowerBoundSearch {
 public:
  explicit LowerBoundSearch(const KnownRanges *known) : known_(known), bounds_(known) {}

  /// A lower bound of `sum`. The search ends early once it reaches `goal`.
  int64_t Run(const Polynomial &sum, int64_t goal) {
    try {
      return Lower(sum, goal);
    } catch (const OverflowError &) {
      return bounds_.Quick(sum).lo;
    }
  }

 private:
  int64_t Lower(const Polynomial &sum, int64_t goal) {
    const Interval quick = bounds_.Quick(sum);
    int64_t best = quick.lo;
    const bool hopeless = goal != kNoUpper && quick.hi < goal;
    if (best >= goal || hopeless || sum.terms.empty() || --budget_ < 0) return best;
    best = std::max(best, ByEliminatingAtom(sum, goal));
    if (best < goal) best = std::max(best, ByFactoring(sum, goal));
    if (best < goal) best = std::max(best, ByKnownInequality(sum, goal));
    return best;
  }

  int64_t LowerOfScaled(const Polynomial &scaled, int64_t scale, int64_t goal) {
    return Unscale(Lower(scaled, goal == kNoUpper ? goal : CheckedAdd(CheckedMul(goal - 1, scale), 1)), scale);
  }

  /// Whether a term is bounded only by a case for each argument of its atom, and not by whichever one is best.
  static bool NeedsAllCases(const Term &term) {
    const AtomKind kind = term.monomial->single()->kind;
    return kind == AtomKind::kBroadcast || kind == (term.coefficient > 0 ? AtomKind::kMin : AtomKind::kMax);
  }

  int64_t ByEliminatingAtom(const Polynomial &sum, int64_t goal) {
    // Cases come first, so that each can make its own choices; then outer atoms before inner ones.
    const Term *chosen = nullptr;
    for (const Term &term : sum.terms) {
      const Atom *atom = term.monomial->single();
      if (atom == nullptr || atom->is_symbol() || (atom->kind == AtomKind::kFloorDiv && atom->divisor() == 0)) continue;
      if (chosen == nullptr || NeedsAllCases(term) || !NeedsAllCases(*chosen)) chosen = &term;
    }
    if (chosen == nullptr) return kNoLower;
    const Atom &atom = *chosen->monomial->single();
    const int64_t coefficient = chosen->coefficient;
    const Polynomial rest = sum.Without(*chosen);

    if (const int64_t divisor = atom.divisor()) {
      // c * (p // c) is p - r for some r in [0, c - 1].
      Polynomial scaled = rest.Scaled(divisor);
      scaled.Add(atom.args[0], coefficient);
      if (coefficient > 0) scaled.Add(Dim(1 - divisor), coefficient);
      return LowerOfScaled(scaled, divisor, goal);
    }
    const bool all_cases = NeedsAllCases(*chosen);
    int64_t result = all_cases ? kNoUpper : kNoLower;
    for (const Dim arg : atom.args) {
      Polynomial one_case = rest;
      one_case.Add(arg, coefficient);
      const int64_t bound = Lower(one_case, goal);
      result = all_cases ? std::min(result, bound) : std::max(result, bound);
      if (all_cases ? result == kNoLower : result >= goal) break;
    }
    return result;
  }

  /// Writes the sum as `x*q + rest`. Where `q` keeps one sign, `x` can be replaced by one end of its range.
  int64_t ByFactoring(const Polynomial &sum, int64_t goal) {
    const auto *product = std::ranges::find_if(sum.terms, [](const Term &term) { return !term.monomial->single(); });
    if (product == sum.terms.end() || sum.terms.size() == 1) return kNoLower;
    int64_t best = kNoLower;
    for (const Atom *factor : product->monomial->atoms) {
      Polynomial cofactor;
      Polynomial rest = sum;
      for (const Term &term : sum.terms) {
        Monomial::Atoms others = term.monomial->atoms;
        auto *place = std::ranges::find(others, factor);
        if (place == others.end()) continue;
        others.erase(place);
        rest.Add(term.monomial, -term.coefficient);
        if (others.empty()) {
          cofactor.constant = term.coefficient;
        } else {
          cofactor.Add(factor->dim.context()->interner().Intern(others), term.coefficient);
        }
      }
      const Interval range = bounds_.Quick(*factor);
      if (range.has_lower() && Lower(cofactor, 0) >= 0) {
        rest.Add(cofactor, range.lo);
      } else if (range.has_upper() && Lower(cofactor.Scaled(-1), 0) >= 0) {
        rest.Add(cofactor, range.hi);
      } else {
        continue;
      }
      best = std::max(best, Lower(rest, goal));
      if (best >= goal) break;
    }
    return best;
  }

  /// Subtracts a multiple of a formula known to be non-negative, chosen to cancel a term.
  int64_t ByKnownInequality(const Polynomial &sum, int64_t goal) {
    if (facts_used_ == kMaxFactsUsed) return kNoLower;
    int64_t best = kNoLower;
    for (const KnownRanges *scope = known_; scope != nullptr; scope = scope->parent) {
      if (scope->non_negative.empty()) continue;
      for (const Term &term : sum.terms) {
        const auto found = scope->non_negative.find(term.monomial);
        if (found == scope->non_negative.end()) continue;
        for (const Dim fact : found->second) {
          const int64_t theirs = fact.expr().sum.CoefficientOf(term.monomial);
          if ((theirs > 0) != (term.coefficient > 0)) continue;
          Polynomial reduced = sum.Scaled(std::abs(theirs));
          reduced.Add(fact, -std::abs(term.coefficient));
          ++facts_used_;
          best = std::max(best, LowerOfScaled(reduced, std::abs(theirs), goal));
          --facts_used_;
          if (best >= goal) return best;
        }
      }
    }
    return best;
  }

  const KnownRanges *known_;
  Bounds bounds_;
  int budget_ = kSearchBudget;
  int facts_used_ = 0;
};

}  // namespace

Interval RangeOfAtom(const Atom &atom, absl::FunctionRef<Interval(Dim)> range_of) {
  Interval range = range_of(atom.args[0]);
  for (const Dim arg : DimSpan(atom.args).subspan(1)) {
    const Interval next = range_of(arg);
    switch (atom.kind) {
      case AtomKind::kMin:
        range = {std::min(range.lo, next.lo), std::min(range.hi, next.hi)};
        break;
      case AtomKind::kMax:
        range = {std::max(range.lo, next.lo), std::max(range.hi, next.hi)};
        break;
      case AtomKind::kBroadcast:
        range = Hull(range, next);
        break;
      default:
        range = FloorDiv(range, next);
    }
  }
  return range;
}

Interval Bounds::Quick(const Atom &atom) const {
  Interval range = atom.range;
  if (known_ == nullptr) return range;
  for (const KnownRanges *scope = known_; scope != nullptr; scope = scope->parent) {
    if (const auto found = scope->atoms.find(&atom); found != scope->atoms.end()) {
      range = found->second;
      break;
    }
  }
  return atom.is_symbol() ? range : Intersect(range, RangeOfAtom(atom, [this](Dim arg) { return Quick(arg); }));
}

Interval Bounds::Quick(const Polynomial &sum) const {
  Interval total = Interval::Point(sum.constant);
  for (const Term &term : sum.terms) {
    Interval product = Quick(*term.monomial->atoms[0]);
    for (const Atom *atom : std::span(term.monomial->atoms).subspan(1)) product = product * Quick(*atom);
    total = total + (term.coefficient == 1 ? product : product * Interval::Point(term.coefficient));
  }
  return total;
}

Interval Bounds::Quick(Dim dim) const {
  return dim.is_static() || known_ == nullptr ? dim.range() : Quick(dim.expr().sum);
}

Interval Bounds::Tight(Dim dim) const {
  if (dim.is_static() || dim.expr().sum.constant == kNoLower) return dim.range();
  const Polynomial &sum = dim.expr().sum;
  const int64_t negated = LowerBoundSearch(known_).Run(sum.Scaled(-1), kNoUpper);
  return {LowerBoundSearch(known_).Run(sum, kNoUpper), negated == kNoLower ? kNoUpper : -negated};
}

bool Bounds::AtLeast(const Polynomial &sum, int64_t floor) const {
  return LowerBoundSearch(known_).Run(sum, floor) >= floor;
}

bool Bounds::LessOrEqual(Dim a, Dim b) const {
  try {
    Polynomial difference(b);
    difference.Add(a, -1);
    return AtLeast(difference, 0);
  } catch (const OverflowError &) {
    return Quick(a).hi <= Quick(b).lo;
  }
}

}  // namespace mindspore::symbolic
