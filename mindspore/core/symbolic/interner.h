#pragma once

// The tables that give each formula one address. Private to symbolic/.

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <utility>

#include "symbolic/expr.h"

namespace mindspore::symbolic {

/// A formula with more atoms than this is replaced by a fresh symbol, which bounds the cost of every operation.
constexpr uint32_t kMaxWeight = 200;

class Interner {
 public:
  explicit Interner(Context *context) : context_(context) {}

  // The arguments must be in normal form.
  Dim Intern(const Polynomial &sum);
  Dim Intern(AtomKind kind, const Atom::Args &args);
  const Monomial *Intern(const Monomial::Atoms &atoms);

  /// Takes a new atom, and fills in the fields from `id` on.
  const Atom &Add(Atom atom);

 private:
  Context *context_;
  std::deque<Expr> exprs_;
  std::deque<Atom> atoms_;
  std::deque<Monomial> monomials_;
  absl::flat_hash_map<Polynomial, Dim> by_sum_;
  absl::flat_hash_map<std::pair<AtomKind, Atom::Args>, Dim> by_args_;
  absl::flat_hash_map<Monomial::Atoms, const Monomial *> by_atoms_;
};

}  // namespace mindspore::symbolic
