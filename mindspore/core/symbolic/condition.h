#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "symbolic/dim.h"

namespace mindspore::symbolic {

/// An answer about symbolic sizes. `kUnknown` is never to be taken for either of the others.
enum class Truth : uint8_t { kFalse, kTrue, kUnknown };

/// `difference == 0`, `difference != 0` or `difference >= 0`.
struct Relation {
  enum class Kind : uint8_t { kZero, kNonZero, kNonNegative };

  Kind kind;
  Dim difference;

  bool HoldsFor(int64_t value) const {
    return kind == Kind::kZero ? value == 0 : kind == Kind::kNonZero ? value != 0 : value >= 0;
  }
  std::string ToString() const;

  friend bool operator==(const Relation &, const Relation &) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Relation &relation) {
    return Hash::combine(std::move(hash), relation.kind, relation.difference);
  }
};

/// The kind that is spelt `==`, `!=` or `>=`.
std::optional<Relation::Kind> RelationNamed(std::string_view sign);

/// Holds when any of its alternatives does. A conjunction is a list of conditions.
struct Condition {
  absl::InlinedVector<Relation, 3> alternatives;

  bool depends_on_data() const;
  /// Nothing if the answer depends on a symbol that is not bound.
  std::optional<bool> Evaluate(const Bindings &bindings) const;
  /// A Python expression.
  std::string ToString() const;
};

inline Condition Eq(Dim a, Dim b) { return {{{Relation::Kind::kZero, a - b}}}; }
inline Condition Ne(Dim a, Dim b) { return {{{Relation::Kind::kNonZero, a - b}}}; }
inline Condition Ge(Dim a, Dim b) { return {{{Relation::Kind::kNonNegative, a - b}}}; }
inline Condition Le(Dim a, Dim b) { return Ge(b, a); }
inline Condition Gt(Dim a, Dim b) { return Ge(a - 1, b); }
inline Condition Lt(Dim a, Dim b) { return Gt(b, a); }

inline Condition operator||(Condition a, const Condition &b) {
  a.alternatives.insert(a.alternatives.end(), b.alternatives.begin(), b.alternatives.end());
  return a;
}

}  // namespace mindspore::symbolic
