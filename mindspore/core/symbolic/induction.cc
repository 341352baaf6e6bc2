#include "symbolic/induction.h"

#include <algorithm>

#include "symbolic/expr.h"

namespace mindspore::symbolic {
namespace {

bool ImpliesUnder(const Facts &facts, const Condition &premise, const Condition &conclusion) {
  Facts scope = facts.Branch();
  return !scope.Assume(premise) || scope.Proves(conclusion);
}

}  // namespace

Dim Substitute(Dim dim, Dim symbol, Dim value) {
  if (!Mentions(dim, symbol)) return dim;
  return MapAtoms(dim, [&](const Atom &atom) {
    if (atom.is_symbol()) return atom.dim == symbol ? value : atom.dim;
    Atom::Args args = atom.args;
    for (Dim &arg : args) arg = Substitute(arg, symbol, value);
    return Apply(atom.kind, args);
  });
}

Condition Substitute(Condition condition, Dim symbol, Dim value) {
  for (Relation &relation : condition.alternatives) {
    relation.difference = Substitute(relation.difference, symbol, value);
  }
  return condition;
}

bool Mentions(Dim dim, Dim symbol) {
  if (dim.is_static()) return false;
  const std::vector<Dim> symbols = dim.Symbols();
  return std::ranges::find(symbols, symbol) != symbols.end();
}

std::optional<Dim> LeadingTruths(Dim truth, Dim counter, const Facts &facts) {
  if (!Mentions(truth, counter)) return std::nullopt;
  std::vector<const Atom *> atoms;
  CollectAtoms(truth, atoms);
  // A comparison is a clamped difference, so the truth changes where two arguments of an extremum cross.
  for (const Atom *atom : atoms) {
    if (!atom->is_extremum()) continue;
    const Dim gap = atom->args.front() - atom->args.back();
    const Dim start = Substitute(gap, counter, 0);
    const std::optional<Dim> slope = ExactDiv(gap - start, counter);
    if (!slope || !slope->is_static() || *slope == 0) continue;
    const Dim sign = slope->value() < 0 ? 1 : -1;
    for (const int64_t margin : {1, 0, 2, -1}) {
      if (ImpliesUnder(facts, Ge(gap * sign, margin), Ge(truth, 1)) &&
          ImpliesUnder(facts, Lt(gap * sign, margin), Le(truth, 0))) {
        return FloorDiv(start * sign - margin, -*slope * sign) + 1;
      }
    }
  }
  return std::nullopt;
}

}  // namespace mindspore::symbolic
