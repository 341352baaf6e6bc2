#pragma once

// Lower and upper bounds of formulas. Private to symbolic/.

#include <absl/container/flat_hash_map.h>

#include "symbolic/expr.h"

namespace mindspore::symbolic {

/// What one scope has learnt about ranges, on top of its parent's knowledge.
struct KnownRanges {
  const KnownRanges *parent = nullptr;
  absl::flat_hash_map<const Atom *, Interval> atoms;
  /// Formulas that are at least zero, listed under each of their monomials.
  absl::flat_hash_map<const Monomial *, absl::InlinedVector<Dim, 2>> non_negative;
};

/// The range of a compound atom, given a way to bound its arguments.
Interval RangeOfAtom(const Atom &atom, absl::FunctionRef<Interval(Dim)> range_of);

/// Bounds formulas under `known`, or under the symbols' declared ranges alone. It interns no formula.
class Bounds {
 public:
  explicit Bounds(const KnownRanges *known = nullptr) : known_(known) {}

  /// Interval arithmetic, which treats every atom as independent of the others.
  Interval Quick(const Atom &atom) const;
  Interval Quick(const Polynomial &sum) const;
  Interval Quick(Dim dim) const;

  /// The best bounds that a limited search finds.
  Interval Tight(Dim dim) const;
  /// Whether `sum >= floor` is provable.
  bool AtLeast(const Polynomial &sum, int64_t floor) const;
  bool LessOrEqual(Dim a, Dim b) const;

 private:
  const KnownRanges *known_;
};

}  // namespace mindspore::symbolic
