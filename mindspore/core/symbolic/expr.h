#pragma once

// The representation of formulas. Private to symbolic/.

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "symbolic/dim.h"

namespace mindspore::symbolic {

struct Atom;

/// A product of atoms, sorted by id, with repeats for powers.
struct Monomial {
  using Atoms = absl::InlinedVector<const Atom *, 3>;

  uint32_t id = 0;
  Atoms atoms;

  /// The only factor, or null for a real product.
  const Atom *single() const { return atoms.size() == 1 ? atoms[0] : nullptr; }
};

enum class AtomKind : uint8_t { kSymbol, kFloorDiv, kMin, kMax, kBroadcast };

/// A factor that polynomial arithmetic does not look into.
struct Atom {
  using Args = absl::InlinedVector<Dim, 2>;

  AtomKind kind = AtomKind::kSymbol;
  Args args;
  Interval range;
  std::string name;
  /// Identifies a fresh symbol across contexts; zero for other atoms.
  uint64_t fresh_id = 0;

  uint32_t id = 0;
  uint32_t weight = 1;
  bool depends_on_data = false;
  const Monomial *monomial = nullptr;
  /// The formula that consists of this atom.
  Dim dim;

  bool is_symbol() const { return kind == AtomKind::kSymbol; }
  bool is_extremum() const { return kind == AtomKind::kMin || kind == AtomKind::kMax; }
  /// The `c` of `p // c` where it is a number, and then it is at least 2; otherwise 0.
  int64_t divisor() const { return kind == AtomKind::kFloorDiv && args[1].is_static() ? args[1].value() : 0; }
};

struct Term {
  const Monomial *monomial;
  int64_t coefficient;

  friend bool operator==(const Term &, const Term &) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Term &term) {
    return Hash::combine(std::move(hash), term.monomial, term.coefficient);
  }
};

/// A sum of terms, sorted by monomial id and with no zero coefficient. Intermediate results stay in this form and are
/// not interned.
struct Polynomial {
  absl::InlinedVector<Term, 4> terms;
  int64_t constant = 0;

  Polynomial() = default;
  explicit Polynomial(Dim dim);

  void Add(const Monomial *monomial, int64_t coefficient);
  void Add(const Polynomial &other, int64_t factor = 1);
  void Add(Dim dim, int64_t factor = 1);
  Polynomial Scaled(int64_t factor) const;
  Polynomial Without(const Term &term) const;
  int64_t CoefficientOf(const Monomial *monomial) const;
  /// The greatest common divisor of the coefficients, the constant aside; 0 without terms.
  int64_t Content() const;

  friend bool operator==(const Polynomial &, const Polynomial &) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Polynomial &sum) {
    return Hash::combine(std::move(hash), sum.terms, sum.constant);
  }
};

/// An interned polynomial with at least one term.
struct Expr {
  Context *context = nullptr;
  Polynomial sum;
  Interval range;
  uint32_t id = 0;
  /// The number of atoms when written out.
  uint32_t weight = 0;
  bool depends_on_data = false;
};

/// The atom that `dim` consists of, or null.
const Atom *AsAtom(Dim dim);
inline uint32_t Weight(Dim dim) { return dim.is_static() ? 0 : dim.expr().weight; }
/// The distinct atoms of `dim` at any depth, inner ones first, appended to `atoms`.
void CollectAtoms(Dim dim, std::vector<const Atom *> &atoms);

/// `sum` in normal form.
Dim Normalize(Context *context, Polynomial sum);
/// An atom of `kind` over `args`, in normal form.
Dim Apply(AtomKind kind, DimSpan args);
/// `dim` with each of its outermost atoms replaced.
Dim MapAtoms(Dim dim, absl::FunctionRef<Dim(const Atom &)> replace);

using SymbolValues = absl::FunctionRef<std::optional<int64_t>(const Atom &)>;
std::optional<int64_t> Evaluate(Dim dim, SymbolValues values);

}  // namespace mindspore::symbolic
