#include "symbolic/conflict.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "symbolic/elimination.h"
#include "symbolic/size_set.h"
#include "symbolic/solver.h"

namespace mindspore::symbolic {
namespace {

/// A larger group of conditions gets only the reasoning of `Facts`.
constexpr size_t kMaxConditions = 64;
/// How many combinations of values, or of remainders, are tried.
constexpr int64_t kMaxPoints = 16384;
/// How many choices among alternatives are followed.
constexpr int kMaxCases = 24;
/// How many proofs may go into making a conflict smaller.
constexpr int kMaxShrinkingSteps = 256;

/// A value for each of some symbols.
class Point {
 public:
  explicit Point(std::vector<Dim> symbols) : symbols_(std::move(symbols)), values_(symbols_.size()) {}

  std::vector<int64_t> &values() { return values_; }

  std::optional<int64_t> ValueOf(Dim dim) const {
    return Evaluate(
      dim, [this](const Atom &symbol) { return values_[std::ranges::find(symbols_, symbol.dim) - symbols_.begin()]; });
  }

  bool MayMeet(std::span<const Condition> conditions) const {
    return std::ranges::all_of(conditions, [this](const Condition &condition) {
      return std::ranges::any_of(condition.alternatives, [this](const Relation &relation) {
        const std::optional<int64_t> value = ValueOf(relation.difference);
        return !value || relation.HoldsFor(*value);
      });
    });
  }

  /// Whether `box` is small enough to try, and no point in it is `wanted`.
  bool NoneWithin(std::span<const Interval> box, absl::FunctionRef<bool()> wanted) {
    int64_t points = 1;
    for (const Interval range : box) {
      int64_t width = 0;
      if (__builtin_sub_overflow(range.hi, range.lo, &width) || width >= kMaxPoints) return false;
      points *= width + 1;
      if (points > kMaxPoints) return false;
    }
    for (int64_t number = 0; number < points; ++number) {
      for (int64_t rest = number, i = 0; const Interval range : box) {
        values_[i++] = range.lo + rest % (range.hi - range.lo + 1);
        rest /= range.hi - range.lo + 1;
      }
      if (wanted()) return false;
    }
    return true;
  }

 private:
  std::vector<Dim> symbols_;
  std::vector<int64_t> values_;
};

bool SomeSymbolHasNoValue(const Conditions &conditions, const Bounds &bounds) {
  std::map<uint32_t, Conditions> by_symbol;
  for (const Condition &condition : conditions) {
    const Atom *symbol = IsBound(condition) ? nullptr : SoleSymbol(condition);
    if (symbol != nullptr) by_symbol[symbol->id].push_back(condition);
  }
  for (auto &[id, own] : by_symbol) {
    const Atom &symbol = *SoleSymbol(own[0]);
    const Interval range = bounds.Quick(symbol);
    std::optional<SizeSet> set = SizeSet::Finite(symbol, range, own);
    std::erase_if(own, [&](const Condition &condition) { return !SizeSet::Repeats(condition, range); });
    if (!set) set = SizeSet::Repeating(symbol, range, own);
    if (set && set->empty()) return true;
  }
  return false;
}

/// Stepping a symbol by the common period moves an equation by a fixed amount, so the equation must hold modulo those
/// amounts for some remainders of the symbols.
bool RemaindersClash(const Conditions &conditions) {
  Conditions periodic;
  int64_t period = 1;
  for (const Condition &condition : conditions) {
    if (condition.alternatives.size() != 1 || IsBound(condition)) continue;
    const int64_t common = std::lcm(period, Period(condition.alternatives[0].difference));
    if (common == 0 || common > kMaxPeriod) continue;
    period = common;
    periodic.push_back(condition);
  }
  Point point(SymbolsOf(periodic));
  std::vector<std::pair<Relation, int64_t>> with_modulus;
  for (const Condition &condition : periodic) {
    const Relation &relation = condition.alternatives[0];
    const std::optional<int64_t> origin = point.ValueOf(relation.difference);
    int64_t modulus = 0;
    for (int64_t &value : point.values()) {
      value = period;
      const std::optional<int64_t> moved = point.ValueOf(relation.difference);
      value = 0;
      int64_t step = 0;
      if (!origin || !moved || __builtin_sub_overflow(*moved, *origin, &step) || step == Interval::kNoLower)
        return false;
      modulus = std::gcd(modulus, step);
    }
    if (modulus == 0 || relation.kind == Relation::Kind::kZero) with_modulus.emplace_back(relation, modulus);
  }
  return point.NoneWithin(std::vector(point.values().size(), Interval{0, period - 1}), [&] {
    return std::ranges::all_of(with_modulus, [&](const auto &entry) {
      const std::optional<int64_t> value = point.ValueOf(entry.first.difference);
      return !value || entry.first.HoldsFor(entry.second == 0 ? *value : *value % entry.second);
    });
  });
}

class Refuter {
 public:
  bool Refutes(Conditions conditions) {
    Knowledge knowledge;
    const auto possible = [&](const Condition &condition) { return Learn(knowledge, {condition}); };
    // The second round lets earlier conditions profit from later ones.
    if (!std::ranges::all_of(conditions, possible) || !std::ranges::all_of(conditions, possible)) return true;
    if (conditions.size() > kMaxConditions) return false;

    const std::vector<Dim> symbols = SymbolsOf(conditions);
    Point point(symbols);
    std::vector<Interval> box;
    box.reserve(symbols.size());
    for (const Dim symbol : symbols) box.push_back(knowledge.bounds().Quick(symbol));
    std::ranges::transform(box, point.values().begin(),
                           [](Interval range) { return range.has_lower() ? range.lo : 0; });
    if (point.MayMeet(conditions)) return false;
    if (point.NoneWithin(box, [&] { return point.MayMeet(conditions); })) return true;

    // The solved forms have symbols replaced by what they equal.
    Conditions all = conditions;
    for (const auto &[solved, origin] : knowledge.solved()) {
      if (std::ranges::find(all, solved.alternatives, &Condition::alternatives) == all.end()) all.push_back(solved);
    }
    return SomeSymbolHasNoValue(all, knowledge.bounds()) || RemaindersClash(all) ||
           LinearlyContradictory(all, knowledge.bounds()) || RefutesEachCase(std::move(conditions));
  }

 private:
  bool RefutesEachCase(Conditions conditions) {
    const auto open = std::ranges::find_if(conditions, [](const Condition &condition) {
      return condition.alternatives.size() > 1 || condition.alternatives[0].kind == Relation::Kind::kNonZero;
    });
    if (open == conditions.end()) return false;
    const Dim difference = open->alternatives[0].difference;
    const Condition cases = open->alternatives.size() > 1 ? *open : Gt(difference, 0) || Lt(difference, 0);
    return std::ranges::all_of(cases.alternatives, [&](const Relation &relation) {
      *open = {{relation}};
      return --cases_left_ >= 0 && Refutes(conditions);
    });
  }

  int cases_left_ = kMaxCases;
};

bool GroupIsContradictory(std::span<const Condition> conditions, const Positions &group) {
  Conditions chosen;
  chosen.reserve(group.size());
  for (const size_t i : group) chosen.push_back(conditions[i]);
  try {
    return Refuter().Refutes(std::move(chosen));
  } catch (const OverflowError &) {
    return false;
  }
}

}  // namespace

std::vector<Dim> SymbolsOf(std::span<const Condition> conditions) {
  std::vector<Dim> symbols;
  absl::flat_hash_set<Dim> seen;
  for (const Condition &condition : conditions) {
    for (const Relation &relation : condition.alternatives) {
      std::ranges::copy_if(relation.difference.Symbols(), std::back_inserter(symbols),
                           [&](Dim symbol) { return seen.insert(symbol).second; });
    }
  }
  return symbols;
}

std::vector<Positions> IndependentGroups(std::span<const Condition> conditions) {
  Positions leader(conditions.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto root = [&](size_t i) {
    while (leader[i] != i) i = leader[i] = leader[leader[i]];
    return i;
  };
  absl::flat_hash_map<Dim, size_t> first_use;
  for (size_t i = 0; i < conditions.size(); ++i) {
    for (const Dim symbol : SymbolsOf(conditions.subspan(i, 1))) {
      const size_t other = root(first_use.try_emplace(symbol, i).first->second);
      leader[root(i)] = other;
    }
  }
  std::vector<Positions> groups(conditions.size());
  for (size_t i = 0; i < conditions.size(); ++i) groups[root(i)].push_back(i);
  std::erase(groups, Positions());
  return groups;
}

bool IsBound(const Condition &condition) {
  if (condition.alternatives.size() != 1) return false;
  const auto [kind, difference] = condition.alternatives[0];
  if (kind == Relation::Kind::kNonZero || difference.is_static()) return false;
  const auto &terms = difference.expr().sum.terms;
  const Atom *atom = terms.size() == 1 ? terms[0].monomial->single() : nullptr;
  return atom != nullptr && atom->is_symbol() && std::abs(terms[0].coefficient) == 1;
}

bool Contradictory(std::span<const Condition> conditions) {
  return std::ranges::any_of(IndependentGroups(conditions),
                             [&](const Positions &group) { return GroupIsContradictory(conditions, group); });
}

Positions FindConflict(std::span<const Condition> conditions) {
  for (Positions &group : IndependentGroups(conditions)) {
    if (!GroupIsContradictory(conditions, group)) continue;
    // Leaving out long stretches first gets from many conditions to a few in a few steps.
    int steps = 0;
    for (ptrdiff_t stretch = std::ssize(group) / 2; stretch > 0; stretch /= 2) {
      for (ptrdiff_t first = 0; first < std::ssize(group) && ++steps <= kMaxShrinkingSteps;) {
        Positions rest = group;
        rest.erase(rest.begin() + first, rest.begin() + std::min(first + stretch, std::ssize(rest)));
        if (GroupIsContradictory(conditions, rest)) {
          group = std::move(rest);
        } else {
          first += stretch;
        }
      }
    }
    return std::move(group);
  }
  return {};
}

}  // namespace mindspore::symbolic
