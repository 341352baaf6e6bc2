#include "symbolic/summary.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "symbolic/solver.h"

namespace mindspore::symbolic {
namespace {

constexpr int64_t kMaxPeriod = 4096;

/// The term of a condition that bounds one symbol by a number, or null.
const Term *BoundedSymbol(const Condition &condition) {
  const Relation &relation = condition.alternatives[0];
  if (condition.alternatives.size() != 1 || relation.kind != Relation::Kind::kNonNegative) return nullptr;
  const auto &terms = relation.difference.expr().sum.terms;
  const Atom *atom = terms.size() == 1 ? terms[0].monomial->single() : nullptr;
  return atom != nullptr && atom->is_symbol() && std::abs(terms[0].coefficient) == 1 ? terms.data() : nullptr;
}

/// The `k` of a bound `x + k >= 0` or `k - x >= 0`.
int64_t Slack(const Requirement &bound) { return bound.condition.alternatives[0].difference.expr().sum.constant; }

/// A step of the symbol that moves `dim` by a fixed amount. Zero unless `dim` is made of sums and divisions by numbers.
int64_t Period(Dim dim) {
  int64_t period = 1;
  for (const Term &term : dim.expr().sum.terms) {
    const Atom *atom = term.monomial->single();
    if (atom == nullptr || (!atom->is_symbol() && (atom->divisor() == 0 || atom->divisor() > kMaxPeriod))) return 0;
    if (!atom->is_symbol()) period = std::lcm(period, atom->divisor() * Period(atom->args[0]));
    if (period > kMaxPeriod) return 0;
  }
  return period;
}

/// Which remainders of a symbol, modulo the size of this list, are allowed.
using Remainders = std::vector<bool>;

/// The remainders for which an equation in one symbol holds, if nothing else about the symbol matters.
std::optional<Remainders> AllowedRemainders(const Condition &condition) {
  const Relation &relation = condition.alternatives[0];
  if (condition.alternatives.size() != 1 || SoleSymbol(condition) == nullptr) return std::nullopt;
  const auto at = [&](int64_t size) { return Evaluate(relation.difference, [&](const Atom &) { return size; }); };
  const int64_t period = Period(relation.difference);
  if (period == 0 || at(0) != at(period)) return std::nullopt;
  Remainders allowed;
  for (int64_t size = 0; size < period; ++size) {
    const std::optional<int64_t> value = at(size);
    if (!value) return std::nullopt;
    allowed.push_back(relation.HoldsFor(*value));
  }
  return allowed;
}

/// `symbol % m == r` or `symbol % m < r`, if the allowed remainders have one of these forms.
std::optional<Condition> AsDivisibility(Dim symbol, const Remainders &allowed) {
  const auto period = static_cast<int64_t>(allowed.size());
  const int64_t count = std::ranges::count(allowed, true);
  const int64_t first = std::ranges::find(allowed, true) - allowed.begin();
  if (count == 0) return std::nullopt;
  const auto matches = [&](const auto &holds) {
    for (int64_t r = 0; r < period; ++r) {
      if (allowed[r] != holds(r)) return false;
    }
    return true;
  };
  const int64_t step = period / count;
  if (period % count == 0 && matches([&](int64_t r) { return r % step == first; })) return Eq(Mod(symbol, step), first);
  if (matches([&](int64_t r) { return r < count; })) return Lt(Mod(symbol, period), count);
  return std::nullopt;
}

/// Replaces all the periodic conditions on a symbol, such as those of a U-Net's skip connections, by one.
std::vector<Requirement> MergePeriodic(const std::vector<Requirement> &requirements) {
  struct Group {
    Dim symbol;
    Remainders allowed = {true};
    std::vector<Requirement> members;
  };
  std::map<uint32_t, Group> groups;
  std::vector<Requirement> others;
  for (const Requirement &requirement : requirements) {
    const std::optional<Remainders> allowed = AllowedRemainders(requirement.condition);
    const Atom *symbol = allowed ? SoleSymbol(requirement.condition) : nullptr;
    Group *group = symbol != nullptr ? &groups[symbol->id] : nullptr;
    if (!allowed || group == nullptr || std::lcm(group->allowed.size(), allowed->size()) > kMaxPeriod) {
      others.push_back(requirement);
      continue;
    }
    Remainders both(std::lcm(group->allowed.size(), allowed->size()));
    for (size_t r = 0; r < both.size(); ++r) {
      both[r] = group->allowed[r % group->allowed.size()] && (*allowed)[r % allowed->size()];
    }
    group->symbol = symbol->dim;
    group->allowed = std::move(both);
    group->members.push_back(requirement);
  }
  std::vector<Requirement> merged;
  for (const auto &[id, group] : groups) {
    if (group.members.empty()) continue;
    if (const std::optional<Condition> condition = AsDivisibility(group.symbol, group.allowed)) {
      merged.push_back({*condition, group.members.back().origin});
    } else {
      merged.insert(merged.end(), group.members.begin(), group.members.end());
    }
  }
  merged.insert(merged.end(), others.begin(), others.end());
  return merged;
}

}  // namespace

std::vector<Requirement> Summarize(const std::vector<Requirement> &solved) {
  std::map<std::pair<uint32_t, bool>, Requirement> bounds;
  std::vector<Requirement> others;
  for (const Requirement &requirement : solved) {
    if (requirement.condition.depends_on_data()) continue;
    if (const Term *term = BoundedSymbol(requirement.condition)) {
      Requirement &tightest =
        bounds.try_emplace({term->monomial->single()->id, term->coefficient < 0}, requirement).first->second;
      if (Slack(requirement) < Slack(tightest)) tightest = requirement;
    } else {
      others.push_back(requirement);
    }
  }

  std::vector<Requirement> summary;
  Knowledge stated;
  for (const auto &[key, bound] : bounds) {
    const Dim symbol = BoundedSymbol(bound.condition)->monomial->single()->dim;
    const bool after_lower = key.second && bounds.contains({key.first, false});
    Learn(stated, bound);
    if (const Dim only = stated.Simplify(symbol); only.is_static()) {
      if (after_lower) summary.pop_back();
      summary.push_back({Eq(symbol, only), bound.origin});
    } else {
      summary.push_back(bound);
    }
  }
  std::set<std::string> listed;
  for (const Requirement &requirement : MergePeriodic(others)) {
    const std::optional<Condition> open = stated.Reduce(requirement.condition);
    if (!open) continue;
    const Condition &shown = open->alternatives.empty() ? requirement.condition : *open;
    // Two conditions may differ only in alternatives that the bounds rule out.
    if (listed.insert(shown.ToString()).second) summary.push_back({shown, requirement.origin});
    Learn(stated, requirement);
  }
  return summary;
}

}  // namespace mindspore::symbolic
