#include "symbolic/domain.h"

#include <algorithm>

#include "symbolic/expr.h"

namespace mindspore::symbolic {
namespace {

std::vector<const Atom *> AtomsIn(DimSpan dims) {
  std::vector<const Atom *> atoms;
  for (const Dim dim : dims) {
    if (!dim.is_static()) CollectAtoms(dim, atoms);
  }
  return atoms;
}

}  // namespace

bool IsDefined(Dim dim, const Facts &facts, DimSpan defined) {
  const std::vector<const Atom *> known = AtomsIn(defined);
  return std::ranges::all_of(AtomsIn({&dim, 1}), [&](const Atom *atom) {
    if (std::ranges::find(known, atom) != known.end()) return true;
    return atom->kind == AtomKind::kFloorDiv ? facts.Proves(Ne(atom->args[1], 0)) : atom->kind != AtomKind::kBroadcast;
  });
}

}  // namespace mindspore::symbolic
