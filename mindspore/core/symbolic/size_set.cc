#include "symbolic/size_set.h"

#include <algorithm>
#include <numeric>

#include "symbolic/solver.h"

namespace mindspore::symbolic {
namespace {

/// Up to this many values are listed one by one.
constexpr size_t kMaxListed = 4;
/// Ranges that start beyond this are left alone, so that stepping through them cannot overflow.
constexpr int64_t kFarOut = int64_t{1} << 40;

/// Which remainders of a symbol, modulo the size of this list, are allowed.
using Remainders = std::vector<bool>;

bool StartsNearby(Interval range) { return -kFarOut < range.lo && range.lo < kFarOut; }

std::optional<int64_t> ValueAt(const Relation &relation, int64_t size) {
  return Evaluate(relation.difference, [size](const Atom &) { return size; });
}

/// After how many values from `start` on a remainder alone decides the relation.
std::optional<int64_t> ValuesBeforeRepeating(const Relation &relation, int64_t start) {
  const int64_t period = Period(relation.difference);
  if (period == 0) return std::nullopt;
  int64_t periods = 0;
  for (int64_t size = start; size < start + period; ++size) {
    const std::optional<int64_t> here = ValueAt(relation, size);
    const std::optional<int64_t> next = ValueAt(relation, size + period);
    if (!here || !next || !StartsNearby(Interval::Point(*here)) || !StartsNearby(Interval::Point(*next))) {
      return std::nullopt;
    }
    if (*here == *next) return 0;
    // A difference that drifts keeps its sign once it has passed zero.
    periods = std::max(periods, FloorQuotient(-*here, *next - *here) + 1);
  }
  return periods <= kMaxPeriod / period ? std::optional(periods * period) : std::nullopt;
}

Remainders ShortestCycle(Remainders allowed) {
  for (size_t length = 1; length < allowed.size(); ++length) {
    if (allowed.size() % length != 0) continue;
    if (!std::equal(allowed.begin() + static_cast<ptrdiff_t>(length), allowed.end(), allowed.begin())) continue;
    allowed.resize(length);
    break;
  }
  return allowed;
}

/// `symbol % m == r`, `symbol % m != r` or `(symbol + k) % m < r`, if the allowed remainders are consecutive.
std::optional<Condition> AsDivisibility(Dim symbol, const Remainders &allowed) {
  const int64_t period = std::ssize(allowed);
  std::vector<int64_t> runs;
  for (int64_t r = 0; r < period; ++r) {
    if (allowed[r] && !allowed[(r + period - 1) % period]) runs.push_back(r);
  }
  if (runs.size() != 1) return std::nullopt;
  const int64_t first = runs[0];
  const int64_t count = std::ranges::count(allowed, true);
  if (count == 1) return Eq(Mod(symbol, period), first);
  if (first == 0) return Lt(Mod(symbol, period), count);
  if (first + count == period) return Ge(Mod(symbol, period), first);
  if (count == period - 1) return Ne(Mod(symbol, period), first - 1);
  return Lt(Mod(symbol + (period - first), period), count);
}

Condition OneOf(Dim symbol, std::span<const int64_t> values) {
  Condition any;
  for (const int64_t value : values) any = any || Eq(symbol, value);
  return any;
}

}  // namespace

int64_t Period(Dim dim) {
  if (dim.is_static()) return 1;
  int64_t period = 1;
  for (const Term &term : dim.expr().sum.terms) {
    const Atom *atom = term.monomial->single();
    if (atom == nullptr || (!atom->is_symbol() && (atom->divisor() == 0 || atom->divisor() > kMaxPeriod))) return 0;
    if (!atom->is_symbol()) period = std::lcm(period, atom->divisor() * Period(atom->args[0]));
    if (period > kMaxPeriod) return 0;
  }
  return period;
}

std::optional<SizeSet> SizeSet::Finite(const Atom &symbol, Interval range, std::span<const Condition> conditions) {
  if (!StartsNearby(range)) return std::nullopt;
  if (range.hi >= range.lo + kMaxPeriod) {
    Knowledge beyond;
    const auto possible = [&](const Condition &condition) { return Learn(beyond, {condition}); };
    if (possible(Ge(symbol.dim, range.lo + kMaxPeriod)) && std::ranges::all_of(conditions, possible))
      return std::nullopt;
    range.hi = range.lo + kMaxPeriod - 1;
  }
  SizeSet set(symbol, range.lo, 0);
  return set.Try(range.hi - range.lo + 1, conditions) ? std::optional(std::move(set)) : std::nullopt;
}

bool SizeSet::Repeats(const Condition &condition, Interval range) {
  return StartsNearby(range) && std::ranges::all_of(condition.alternatives, [&](const Relation &relation) {
           return ValuesBeforeRepeating(relation, range.lo).has_value();
         });
}

std::optional<SizeSet> SizeSet::Repeating(const Atom &symbol, Interval range, std::span<const Condition> conditions) {
  if (!StartsNearby(range)) return std::nullopt;
  int64_t period = 1;
  int64_t lead_in = 0;
  for (const Condition &condition : conditions) {
    for (const Relation &relation : condition.alternatives) {
      const std::optional<int64_t> values = ValuesBeforeRepeating(relation, range.lo);
      period = std::lcm(period, Period(relation.difference));
      if (!values || period > kMaxPeriod) return std::nullopt;
      lead_in = std::max(lead_in, *values);
    }
  }
  SizeSet set(symbol, range.lo, period);
  return set.Try(lead_in + period, conditions) ? std::optional(std::move(set)) : std::nullopt;
}

bool SizeSet::Try(int64_t count, std::span<const Condition> conditions) {
  bool defined = true;
  for (int64_t size = start_; size < start_ + count; ++size) {
    const auto holds = [&](const Relation &relation) {
      const std::optional<int64_t> value = ValueAt(relation, size);
      defined &= value.has_value();
      return value && relation.HoldsFor(*value);
    };
    allowed_.push_back(std::ranges::all_of(
      conditions, [&](const Condition &condition) { return std::ranges::any_of(condition.alternatives, holds); }));
  }
  return defined;
}

bool SizeSet::empty() const { return std::ranges::count(allowed_, true) == 0; }

std::optional<SizeSet::Description> SizeSet::DescribeFinite(const std::vector<int64_t> &members) const {
  const Interval range{members.front(), members.back()};
  if (range.hi - range.lo + 1 == std::ssize(members)) return Description{range};
  const int64_t step = members[1] - members[0];
  const auto uneven = [step](int64_t a, int64_t b) { return b - a != step; };
  if (members.size() > 2 && std::ranges::adjacent_find(members, uneven) == members.end()) {
    return Description{range, Eq(Mod(symbol_, step), FloorRemainder(range.lo, step))};
  }
  if (members.size() > kMaxListed) return std::nullopt;
  return Description{range, OneOf(symbol_, members)};
}

std::optional<SizeSet::Description> SizeSet::Describe() const {
  const int64_t end = start_ + std::ssize(allowed_);
  std::vector<int64_t> members;
  for (int64_t size = start_; size < end; ++size) {
    if (allowed_[size - start_]) members.push_back(size);
  }
  if (members.empty()) return std::nullopt;
  if (members.back() < end - period_) return DescribeFinite(members);

  Remainders cycle(period_);
  for (int64_t size = end - period_; size < end; ++size) cycle[FloorRemainder(size, period_)] = allowed_[size - start_];
  Description description{Interval::AtLeast(start_)};
  std::vector<int64_t> exceptions;
  for (int64_t size = start_; size < end; ++size) {
    const bool allowed = allowed_[size - start_];
    if (allowed == cycle[FloorRemainder(size, period_)]) continue;
    if (allowed) {
      exceptions.push_back(size);
    } else if (size < members.front()) {
      description.range.lo = members.front();
    } else {
      return std::nullopt;
    }
  }
  cycle = ShortestCycle(std::move(cycle));
  if (cycle.size() == 1) return description;
  const std::optional<Condition> divisibility = AsDivisibility(symbol_, cycle);
  if (!divisibility) return std::nullopt;
  const auto all_up_to = [&](int64_t last) {
    return std::ranges::upper_bound(members, last) - members.begin() == last - members.front() + 1;
  };
  if (exceptions.size() > 1 && all_up_to(exceptions.back())) {
    if (members.front() > start_) description.range.lo = members.front();
    description.within = *divisibility || Le(symbol_, exceptions.back());
  } else if (exceptions.size() <= kMaxListed) {
    description.within = *divisibility || OneOf(symbol_, exceptions);
  } else {
    return std::nullopt;
  }
  return description;
}

}  // namespace mindspore::symbolic
