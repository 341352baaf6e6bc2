#include "symbolic/postfix.h"

#include "symbolic/expr.h"

namespace mindspore::symbolic {
namespace {

using Kind = Step::Kind;

void AppendSum(Dim formula, std::vector<Step> &steps);

void AppendAtom(const Atom &atom, std::vector<Step> &steps) {
  if (atom.is_symbol()) return steps.push_back({.kind = Kind::kSymbol, .symbol = atom.name});
  const Kind kind = atom.kind == AtomKind::kFloorDiv ? Kind::kFloorDiv
                    : atom.kind == AtomKind::kMin    ? Kind::kMin
                    : atom.kind == AtomKind::kMax    ? Kind::kMax
                                                     : Kind::kBroadcast;
  AppendSum(atom.args[0], steps);
  for (const Dim argument : DimSpan(atom.args).subspan(1)) {
    AppendSum(argument, steps);
    steps.push_back({kind});
  }
}

void AppendSum(Dim formula, std::vector<Step> &steps) {
  const Polynomial sum(formula);
  steps.push_back({Kind::kNumber, sum.constant});
  for (const Term &term : sum.terms) {
    steps.push_back({Kind::kNumber, term.coefficient});
    for (const Atom *factor : term.monomial->atoms) {
      AppendAtom(*factor, steps);
      steps.push_back({Kind::kMul});
    }
    steps.push_back({Kind::kAdd});
  }
}

}  // namespace

std::vector<Step> Postfix(Dim formula) {
  std::vector<Step> steps;
  AppendSum(formula, steps);
  return steps;
}

}  // namespace mindspore::symbolic
