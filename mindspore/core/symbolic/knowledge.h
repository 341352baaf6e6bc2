#pragma once

// The store behind Facts, and the questions that it answers. Private to symbolic/.

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "symbolic/bounds.h"
#include "symbolic/facts.h"

namespace mindspore::symbolic {

/// `multiple * atom == value`, used from left to right.
struct Rewrite {
  int64_t multiple;
  Dim value;
};

/// One scope of facts. Lookups go on to the parent, so opening a scope costs nothing however much is known.
class Knowledge {
 public:
  explicit Knowledge(const Knowledge *parent = nullptr);

  Bounds bounds() const { return Bounds(&ranges_); }
  Dim Simplify(Dim dim) const;
  Truth Prove(Relation relation) const;
  /// The alternatives that are still open, simplified; nothing if the condition is known to hold.
  std::optional<Condition> Reduce(const Condition &condition) const;

  void SetRange(const Atom &atom, Interval range);
  void AddNonNegative(Dim dim);
  void AddRewrite(const Atom &atom, Rewrite rewrite);
  void AddOpenCondition(const Condition &condition);
  /// Notes a condition in solved form, for the report.
  void AddSolved(Requirement requirement) { solved_.push_back(std::move(requirement)); }
  /// Takes over what a scope opened on this one has learnt.
  void Absorb(const Knowledge &child);

  const std::vector<Requirement> &solved() const { return solved_; }
  size_t version() const { return version_; }

 private:
  const Rewrite *FindRewrite(const Atom &atom) const;
  bool IsOpenCondition(const Condition &condition) const;
  Dim SimplifyAtom(const Atom &atom) const;
  Dim RewriteMultiples(Dim dim) const;
  /// The same inside products: `4*(H//2)*(W//2)` is `H*W` for even sizes. Only proofs use it, as shapes read better
  /// without.
  Dim RewriteFactors(Dim dim) const;
  Truth Decide(Relation relation) const;
  void Changed();

  const Knowledge *parent_;
  KnownRanges ranges_;
  absl::flat_hash_map<const Atom *, Rewrite> rewrites_;
  absl::flat_hash_set<decltype(Condition::alternatives)> open_conditions_;
  std::vector<Requirement> solved_;
  size_t version_ = 0;

  // Answers under the current version.
  mutable absl::flat_hash_map<Dim, Dim> simplified_;
  mutable absl::flat_hash_map<Relation, Truth> proved_;
  // The work of the Simplify under way.
  mutable int depth_ = 0;
  mutable int steps_ = 0;
};

}  // namespace mindspore::symbolic
