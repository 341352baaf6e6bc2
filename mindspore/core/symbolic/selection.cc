#include "symbolic/selection.h"

#include <algorithm>

#include "symbolic/context.h"
#include "symbolic/interner.h"

namespace mindspore::symbolic {
namespace {

AtomKind Opposite(AtomKind kind) { return kind == AtomKind::kMin ? AtomKind::kMax : AtomKind::kMin; }

/// Appends `arg`, or its own arguments if it is a selection of the same kind.
/// So `min(a, b) + 1` gives `a + 1` and `b + 1`.
void Flatten(AtomKind kind, Dim arg, Atom::Args &flat) {
  const Term *term = !arg.is_static() && arg.expr().sum.terms.size() == 1 ? arg.expr().sum.terms.data() : nullptr;
  const Atom *atom = term != nullptr && term->coefficient == 1 ? term->monomial->single() : nullptr;
  if (atom != nullptr && atom->kind == kind && (kind != AtomKind::kBroadcast || atom->dim == arg)) {
    for (const Dim inner : atom->args) Flatten(kind, inner + arg.expr().sum.constant, flat);
  } else if (std::ranges::find(flat, arg) == flat.end()) {
    flat.push_back(arg);
  }
}

void DropDominated(AtomKind kind, Atom::Args &args, const Bounds &bounds) {
  for (size_t i = args.size(); i-- > 0;) {
    const Dim candidate = args[i];
    const bool dominated = std::ranges::any_of(args, [&](Dim other) {
      if (other == candidate) return false;
      return kind == AtomKind::kMin ? bounds.LessOrEqual(other, candidate) : bounds.LessOrEqual(candidate, other);
    });
    if (dominated) args.erase(args.begin() + i);
  }
}

/// A size that cannot be 1 is the result, and a 1 has no say.
void DropBroadcastOnes(Atom::Args &args, const Bounds &bounds) {
  const auto *decisive =
    std::ranges::find_if(args, [&](Dim arg) { return bounds.LessOrEqual(2, arg) || bounds.LessOrEqual(arg, 0); });
  if (decisive != args.end()) {
    const Dim result = *decisive;
    args = {result};
  } else if (args.size() > 1 && args[0] == 1) {
    args.erase(args.begin());
  }
}

Dim SelectOfTwo(AtomKind kind, Dim a, Dim b) {
  if (a == b) return a;
  if (!a.is_static()) b = a.context()->Import(b);
  return Select(kind, std::array{a, b}, Bounds());
}

/// `x` in terms of `y`, if both choose between two arguments that are the same distance apart.
std::optional<Dim> InTermsOf(const Atom &x, const Atom &y) {
  if (x.args.size() != 2 || y.args.size() != 2) return std::nullopt;
  const Dim like_x = x.kind == y.kind ? y.dim : y.args[0] + y.args[1] - y.dim;
  for (const size_t i : {0, 1}) {
    const Dim shift = x.args[0] - y.args[i];
    if (x.args[1] - y.args[1 - i] == shift) return like_x + shift;
  }
  return std::nullopt;
}

}  // namespace

Dim Select(AtomKind kind, DimSpan args, const Bounds &bounds) {
  Atom::Args kept;
  for (const Dim arg : args) Flatten(kind, arg, kept);
  // Simple arguments first: of two that are equal, the earlier one stays.
  std::ranges::sort(kept, {}, [](Dim arg) {
    return std::make_pair(Weight(arg), arg.is_static() ? arg.value() : int64_t{arg.expr().id});
  });
  if (kind == AtomKind::kBroadcast) {
    DropBroadcastOnes(kept, bounds);
  } else {
    DropDominated(kind, kept, bounds);
  }
  if (kept.size() == 1) return kept[0];
  if (kept.back().is_static()) return kind == AtomKind::kMin ? kept.front() : kept.back();
  return kept.back().context()->interner().Intern(kind, kept);
}

Dim CombineExtrema(Dim dim) {
  if (dim.is_static() || dim.expr().sum.terms.size() < 2) return dim;
  const Polynomial &sum = dim.expr().sum;
  for (const Term &term : sum.terms) {
    const Atom *atom = term.monomial->single();
    if (atom == nullptr || !atom->is_extremum()) continue;
    const Dim rest = Normalize(dim.context(), sum.Without(term));
    const auto shorter = [&](Dim candidate) { return Weight(candidate) < Weight(dim) && !candidate.depends_on_data(); };

    for (const Term &other : sum.terms) {
      const Atom *partner = other.monomial->single();
      if (partner == nullptr || partner == atom || !partner->is_extremum()) continue;
      const std::optional<Dim> restated = InTermsOf(*atom, *partner);
      if (restated && shorter(rest + *restated * term.coefficient)) {
        return CombineExtrema(rest + *restated * term.coefficient);
      }
    }
    Atom::Args args = atom->args;
    for (Dim &arg : args) arg = rest + arg * term.coefficient;
    const Dim inside = Select(term.coefficient > 0 ? atom->kind : Opposite(atom->kind), args, Bounds());
    if (shorter(inside)) return CombineExtrema(inside);
  }
  return dim;
}

Dim Apply(AtomKind kind, DimSpan args) {
  return kind == AtomKind::kFloorDiv ? FloorDiv(args[0], args[1]) : Select(kind, args, Bounds());
}

Dim Min(Dim a, Dim b) {
  return a.is_static() && b.is_static() ? std::min(a.value(), b.value()) : SelectOfTwo(AtomKind::kMin, a, b);
}

Dim Max(Dim a, Dim b) {
  return a.is_static() && b.is_static() ? std::max(a.value(), b.value()) : SelectOfTwo(AtomKind::kMax, a, b);
}

Dim Broadcast(Dim a, Dim b) {
  if (a == 1) return b;
  return b == 1 ? a : SelectOfTwo(AtomKind::kBroadcast, a, b);
}

}  // namespace mindspore::symbolic
