#include "symbolic/summary.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "symbolic/conflict.h"
#include "symbolic/size_set.h"
#include "symbolic/solver.h"

namespace mindspore::symbolic {
namespace {

using Requirements = std::vector<Requirement>;

/// Each condition of a group is tried against all the others, so a larger group is left as it is.
constexpr size_t kMaxCompared = 24;

/// The tightest lower and upper bound of each symbol.
class SymbolBounds {
 public:
  /// False if the requirement is no bound.
  bool Add(const Requirement &bound) {
    if (!IsBound(bound.condition) || bound.condition.alternatives[0].kind == Relation::Kind::kZero) return false;
    const Term &term = Sum(bound).terms[0];
    Requirement &tightest =
      bounds_.try_emplace({term.monomial->single()->id, term.coefficient < 0}, bound).first->second;
    if (Sum(bound).constant < Sum(tightest).constant) tightest = bound;
    return true;
  }

  /// Adds the bounds to `stated`, and gives them, with an equation for two that meet.
  Requirements State(Knowledge &stated) const {
    Requirements listed;
    for (const auto &[key, bound] : bounds_) {
      const Dim symbol = Sum(bound).terms[0].monomial->single()->dim;
      const bool after_lower = key.second && bounds_.contains({key.first, false});
      Learn(stated, bound);
      if (const Dim only = stated.Simplify(symbol); only.is_static()) {
        if (after_lower) listed.pop_back();
        listed.push_back({Eq(symbol, only), bound.origin});
      } else {
        listed.push_back(bound);
      }
    }
    return listed;
  }

 private:
  static const Polynomial &Sum(const Requirement &bound) {
    return bound.condition.alternatives[0].difference.expr().sum;
  }

  std::map<std::pair<uint32_t, bool>, Requirement> bounds_;
};

Conditions ConditionsOf(const Requirements &requirements) {
  Conditions conditions(requirements.size());
  std::ranges::transform(requirements, conditions.begin(), &Requirement::condition);
  return conditions;
}

/// Replaces the conditions on one symbol, such as those of a U-Net's skip connections, by bounds and one divisibility.
void SolveForSymbol(const Atom &symbol, Interval range, Requirements &own, SymbolBounds &bounds) {
  const auto describe = [](const std::optional<SizeSet> &set) { return set ? set->Describe() : std::nullopt; };
  std::optional<SizeSet::Description> found = describe(SizeSet::Finite(symbol, range, ConditionsOf(own)));
  Requirements replaced = own;
  Requirements kept;
  if (!found) {
    replaced.clear();
    for (const Requirement &one : own) (SizeSet::Repeats(one.condition, range) ? replaced : kept).push_back(one);
    if (!replaced.empty()) found = describe(SizeSet::Repeating(symbol, range, ConditionsOf(replaced)));
  }
  // Sizes outside the range would turn a contradiction into bounds that hide it.
  if (!found || Intersect(found->range, range).empty()) return;
  const size_t origin = std::ranges::max(replaced, {}, &Requirement::origin).origin;
  if (found->range.lo > range.lo) bounds.Add({Ge(symbol.dim, found->range.lo), origin});
  if (found->range.hi < range.hi) bounds.Add({Le(symbol.dim, found->range.hi), origin});
  if (found->within) kept.insert(kept.begin(), {*found->within, origin});
  own = std::move(kept);
}

/// `others` without what the bounds settle, and with those on one symbol solved, which may tighten the bounds.
Requirements SolveForSymbols(const Requirements &others, SymbolBounds &bounds) {
  Knowledge stated;
  bounds.State(stated);
  std::map<uint32_t, Requirements> by_symbol;
  Requirements relations;
  for (const Requirement &requirement : others) {
    const std::optional<Condition> open = stated.Reduce(requirement.condition);
    if (!open) continue;
    if (const Atom *symbol = SoleSymbol(*open)) {
      by_symbol[symbol->id].push_back({*open, requirement.origin});
    } else {
      relations.push_back(requirement);
    }
  }
  Requirements solved;
  for (auto &[id, own] : by_symbol) {
    const Atom &symbol = *SoleSymbol(own[0].condition);
    SolveForSymbol(symbol, stated.bounds().Quick(symbol), own, bounds);
    solved.insert(solved.end(), own.begin(), own.end());
  }
  solved.insert(solved.end(), relations.begin(), relations.end());
  return solved;
}

/// Whether the condition has a value for all sizes. One that has not relies on others, and cannot stand in for them.
bool IsTotal(const Condition &condition) {
  std::vector<const Atom *> atoms;
  for (const Relation &relation : condition.alternatives) CollectAtoms(relation.difference, atoms);
  return std::ranges::all_of(
    atoms, [](const Atom *atom) { return atom->is_symbol() || atom->is_extremum() || atom->divisor() != 0; });
}

bool Implies(Conditions premises, const Condition &conclusion) {
  std::erase_if(premises, std::not_fn(IsTotal));
  try {
    for (const auto &[kind, difference] : conclusion.alternatives) {
      premises.push_back(kind == Relation::Kind::kZero      ? Ne(difference, 0)
                         : kind == Relation::Kind::kNonZero ? Eq(difference, 0)
                                                            : Lt(difference, 0));
    }
  } catch (const OverflowError &) {
    return false;
  }
  return Contradictory(premises);
}

Requirements WithoutImplied(const Requirements &requirements) {
  const Conditions conditions = ConditionsOf(requirements);
  std::vector<bool> implied(conditions.size());
  for (const Positions &group : IndependentGroups(conditions)) {
    const auto remaining = [&] {
      Conditions rest;
      for (const size_t i : group) {
        if (!implied[i]) rest.push_back(conditions[i]);
      }
      return rest;
    };
    if (group.size() == 1 || group.size() > kMaxCompared || std::ranges::all_of(remaining(), IsBound)) continue;
    if (Contradictory(remaining())) continue;
    // Of two that imply each other the earlier stays, and bounds come first.
    for (const size_t i : std::views::reverse(group)) {
      implied[i] = true;
      implied[i] = Implies(remaining(), conditions[i]);
    }
  }
  Requirements needed;
  for (size_t i = 0; i < requirements.size(); ++i) {
    if (!implied[i]) needed.push_back(requirements[i]);
  }
  return needed;
}

}  // namespace

std::vector<Requirement> Summarize(const std::vector<Requirement> &solved) {
  SymbolBounds bounds;
  Requirements others;
  for (const Requirement &requirement : solved) {
    if (!requirement.condition.depends_on_data() && !bounds.Add(requirement)) others.push_back(requirement);
  }
  if (!others.empty()) others = SolveForSymbols(others, bounds);

  Knowledge stated;
  Requirements summary = bounds.State(stated);
  if (others.empty()) return summary;
  std::set<std::string> listed;
  for (const Requirement &requirement : others) {
    const std::optional<Condition> open = stated.Reduce(requirement.condition);
    if (!open) continue;
    const Condition &shown = open->alternatives.empty() ? requirement.condition : *open;
    // Two conditions may differ only in alternatives that the bounds rule out.
    if (listed.insert(shown.ToString()).second) summary.push_back({shown, requirement.origin});
    Learn(stated, requirement);
  }
  return WithoutImplied(summary);
}

}  // namespace mindspore::symbolic
