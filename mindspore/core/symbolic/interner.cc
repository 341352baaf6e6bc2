#include "symbolic/interner.h"

#include "symbolic/bounds.h"
#include "symbolic/context.h"

namespace mindspore::symbolic {

Dim Interner::Intern(const Polynomial &sum) {
  if (sum.terms.empty()) return sum.constant;
  if (const auto found = by_sum_.find(sum); found != by_sum_.end()) return found->second;

  Expr expr{.context = context_, .sum = sum, .range = Bounds().Quick(sum), .id = static_cast<uint32_t>(exprs_.size())};
  for (const Term &term : sum.terms) {
    for (const Atom *atom : term.monomial->atoms) {
      expr.weight += atom->weight;
      expr.depends_on_data |= atom->depends_on_data;
    }
  }
  const Dim dim =
    expr.weight > kMaxWeight ? context_->Fresh(expr.range) : Dim::FromExpr(&exprs_.emplace_back(std::move(expr)));
  by_sum_.emplace(sum, dim);
  return dim;
}

Dim Interner::Intern(AtomKind kind, const Atom::Args &args) {
  auto key = std::make_pair(kind, args);
  if (const auto found = by_args_.find(key); found != by_args_.end()) return found->second;

  Atom atom{.kind = kind, .args = args};
  for (const Dim arg : args) {
    atom.weight += Weight(arg);
    atom.depends_on_data |= arg.depends_on_data();
  }
  atom.range = RangeOfAtom(atom, [](Dim arg) { return Bounds().Tight(arg); });
  Dim dim;
  if (atom.range.is_point()) {
    dim = atom.range.lo;
  } else {
    dim = atom.weight > kMaxWeight ? context_->Fresh(atom.range) : Add(std::move(atom)).dim;
  }
  by_args_.emplace(std::move(key), dim);
  return dim;
}

const Monomial *Interner::Intern(const Monomial::Atoms &atoms) {
  if (atoms.size() == 1) return atoms[0]->monomial;
  const Monomial *&monomial = by_atoms_[atoms];
  if (monomial == nullptr) {
    monomial = &monomials_.emplace_back(Monomial{static_cast<uint32_t>(monomials_.size()), atoms});
  }
  return monomial;
}

const Atom &Interner::Add(Atom atom) {
  atom.id = static_cast<uint32_t>(atoms_.size());
  Atom &stored = atoms_.emplace_back(std::move(atom));
  stored.monomial = &monomials_.emplace_back(Monomial{static_cast<uint32_t>(monomials_.size()), {&stored}});
  Polynomial sum;
  sum.Add(stored.monomial, 1);
  stored.dim = Intern(sum);
  return stored;
}

}  // namespace mindspore::symbolic
