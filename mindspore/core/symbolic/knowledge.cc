#include "symbolic/knowledge.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "symbolic/selection.h"

namespace mindspore::symbolic {
namespace {

/// A proof tries only the latest few inequalities about a monomial, which keeps its cost independent of model size.
constexpr size_t kInequalitiesPerMonomial = 6;
/// Rewrites can feed each other without ever repeating a formula. Past either limit a formula is left as it is.
constexpr int kMaxSimplifyDepth = 256;
constexpr int kMaxSimplifySteps = 2048;

Truth Negated(Truth truth) {
  return truth == Truth::kUnknown ? truth : truth == Truth::kTrue ? Truth::kFalse : Truth::kTrue;
}

}  // namespace

Knowledge::Knowledge(const Knowledge *parent) : parent_(parent) {
  if (parent != nullptr) ranges_.parent = &parent->ranges_;
}

Dim Knowledge::Simplify(Dim dim) const {
  if (dim.is_static()) return dim;
  // The entry stands for itself while it is worked out, which ends any cycle of rewrites.
  if (const auto [entry, inserted] = simplified_.try_emplace(dim, dim); !inserted) return entry->second;
  if (depth_ == 0) steps_ = 0;
  steps_ = depth_ == kMaxSimplifyDepth ? kMaxSimplifySteps : steps_ + 1;
  if (steps_ >= kMaxSimplifySteps) return dim;
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };

  Dim simple = dim;
  try {
    if (const Atom *atom = AsAtom(dim)) {
      simple = SimplifyAtom(*atom);
    } else {
      simple = CombineExtrema(RewriteMultiples(MapAtoms(dim, [this](const Atom &part) { return Simplify(part.dim); })));
    }
  } catch (const ValueError &) {
    return dim;  // A divisor turned out to be zero or a number overflowed. The node at fault has its own requirement.
  }
  // A result that grew too long has become a fresh symbol, which says less than the formula did.
  if (steps_ >= kMaxSimplifySteps || (simple.depends_on_data() && !dim.depends_on_data())) return dim;
  simplified_[dim] = simple;
  return simple;
}

Dim Knowledge::SimplifyAtom(const Atom &atom) const {
  if (const Rewrite *rewrite = FindRewrite(atom); rewrite != nullptr && rewrite->multiple == 1) {
    return Simplify(rewrite->value);
  }
  if (const Interval range = bounds().Quick(atom); range.is_point()) return range.lo;
  if (atom.is_symbol()) return atom.dim;

  Atom::Args args = atom.args;
  for (Dim &arg : args) arg = Simplify(arg);
  if (atom.kind == AtomKind::kFloorDiv) return args == atom.args ? atom.dim : Simplify(FloorDiv(args[0], args[1]));
  if (atom.kind == AtomKind::kBroadcast && args.size() == 2 &&
      Prove({Relation::Kind::kZero, args[0] - args[1]}) == Truth::kTrue) {
    return std::ranges::min(args, {}, Weight);
  }
  const Dim selected = Select(atom.kind, args, bounds());
  return selected == atom.dim ? selected : Simplify(selected);
}

Dim Knowledge::RewriteMultiples(Dim dim) const {
  if (dim.is_static()) return dim;
  for (const Term &term : dim.expr().sum.terms) {
    const Atom *atom = term.monomial->single();
    const Rewrite *rewrite = atom != nullptr && !atom->is_symbol() ? FindRewrite(*atom) : nullptr;
    if (rewrite == nullptr || term.coefficient % rewrite->multiple != 0) continue;
    Polynomial sum = dim.expr().sum.Without(term);
    sum.Add(rewrite->value, term.coefficient / rewrite->multiple);
    return Simplify(Normalize(dim.context(), std::move(sum)));
  }
  return dim;
}

Dim Knowledge::RewriteFactors(Dim dim) const {
  constexpr int kMaxSteps = 16;
  const auto step = [this](Dim whole) {
    for (const Term &term : whole.expr().sum.terms) {
      for (const Atom *factor : term.monomial->atoms) {
        const Rewrite *rewrite = factor->is_symbol() ? nullptr : FindRewrite(*factor);
        if (rewrite == nullptr || term.coefficient % rewrite->multiple != 0) continue;
        Dim cofactor = term.coefficient / rewrite->multiple;
        bool taken = false;
        for (const Atom *other : term.monomial->atoms)
          cofactor *= other == factor && !std::exchange(taken, true) ? 1 : other->dim;
        return whole + cofactor * (rewrite->value - factor->dim * rewrite->multiple);
      }
    }
    return whole;
  };
  for (int i = 0; i < kMaxSteps && !dim.is_static(); ++i) {
    const Dim next = step(dim);
    if (next == dim) break;
    dim = next;
  }
  return dim;
}

Truth Knowledge::Prove(Relation relation) const {
  if (relation.difference.is_static()) {
    return relation.HoldsFor(relation.difference.value()) ? Truth::kTrue : Truth::kFalse;
  }
  if (const auto found = proved_.find(relation); found != proved_.end()) return found->second;
  const Dim simple = Simplify(relation.difference);
  Truth truth = Truth::kUnknown;
  try {
    truth = simple.is_static() ? Prove({relation.kind, simple}) : Decide({relation.kind, simple});
  } catch (const OverflowError &) {
    return Truth::kUnknown;
  }
  proved_[relation] = truth;
  return truth;
}

Truth Knowledge::Decide(Relation relation) const {
  const Dim difference = relation.difference;
  const Polynomial &sum = difference.expr().sum;
  const Bounds known = bounds();
  switch (relation.kind) {
    case Relation::Kind::kNonNegative:
      if (known.AtLeast(sum, 0)) return Truth::kTrue;
      return known.AtLeast(sum.Scaled(-1), 1) ? Truth::kFalse : Truth::kUnknown;
    case Relation::Kind::kNonZero:
      return Negated(Decide({Relation::Kind::kZero, difference}));
    case Relation::Kind::kZero:
      break;
  }
  if (sum.constant % sum.Content() != 0 || known.AtLeast(sum, 1)) return Truth::kFalse;
  const Polynomial negated = sum.Scaled(-1);
  if (known.AtLeast(negated, 1)) return Truth::kFalse;
  if (known.AtLeast(sum, 0) && known.AtLeast(negated, 0)) return Truth::kTrue;
  if (const Dim flat = RewriteFactors(difference); flat.is_static()) return flat == 0 ? Truth::kTrue : Truth::kFalse;
  return IsOpenCondition(Ne(difference, 0)) || IsOpenCondition(Ne(0, difference)) ? Truth::kFalse : Truth::kUnknown;
}

std::optional<Condition> Knowledge::Reduce(const Condition &condition) const {
  Condition open;
  for (const Relation &relation : condition.alternatives) {
    const Relation simple{relation.kind, Simplify(relation.difference)};
    // A proof may have been given up in the middle of a rewrite, and the solver must never see a number.
    const Truth truth = Prove(simple.difference.is_static() ? simple : relation);
    if (truth == Truth::kTrue) return std::nullopt;
    if (truth == Truth::kFalse) continue;
    if (std::ranges::find(open.alternatives, simple) == open.alternatives.end()) open.alternatives.push_back(simple);
  }
  if (open.alternatives.size() > 1 && IsOpenCondition(open)) return std::nullopt;
  return open;
}

void Knowledge::SetRange(const Atom &atom, Interval range) {
  ranges_.atoms[&atom] = range;
  Changed();
}

void Knowledge::AddNonNegative(Dim dim) {
  for (const Term &term : dim.expr().sum.terms) {
    auto &known = ranges_.non_negative[term.monomial];
    if (std::ranges::find(known, dim) != known.end()) continue;
    if (known.size() == kInequalitiesPerMonomial) known.pop_back();
    known.insert(known.begin(), dim);
  }
  Changed();
}

void Knowledge::AddRewrite(const Atom &atom, Rewrite rewrite) {
  rewrites_[&atom] = rewrite;
  Changed();
}

void Knowledge::AddOpenCondition(const Condition &condition) {
  open_conditions_.insert(condition.alternatives);
  if (condition.alternatives.size() == 1) Changed();
}

void Knowledge::Absorb(const Knowledge &child) {
  for (const auto &[atom, range] : child.ranges_.atoms) ranges_.atoms[atom] = range;
  for (const auto &[monomial, dims] : child.ranges_.non_negative) {
    auto &known = ranges_.non_negative[monomial];
    known.insert(known.begin(), dims.begin(), dims.end());
    known.resize(std::min(known.size(), kInequalitiesPerMonomial));
  }
  for (const auto &[atom, rewrite] : child.rewrites_) rewrites_[atom] = rewrite;
  open_conditions_.insert(child.open_conditions_.begin(), child.open_conditions_.end());
  solved_.insert(solved_.end(), child.solved_.begin(), child.solved_.end());
  if (child.version_ != 0) Changed();
}

const Rewrite *Knowledge::FindRewrite(const Atom &atom) const {
  const auto found = rewrites_.find(&atom);
  if (found != rewrites_.end()) return &found->second;
  return parent_ != nullptr ? parent_->FindRewrite(atom) : nullptr;
}

bool Knowledge::IsOpenCondition(const Condition &condition) const {
  return open_conditions_.contains(condition.alternatives) ||
         (parent_ != nullptr && parent_->IsOpenCondition(condition));
}

void Knowledge::Changed() {
  ++version_;
  simplified_.clear();
  proved_.clear();
}

}  // namespace mindspore::symbolic
