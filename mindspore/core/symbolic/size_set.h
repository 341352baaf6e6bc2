#pragma once

// Solves conditions on one symbol by trying its values. Private to symbolic/.

#include <optional>
#include <span>
#include <vector>

#include "symbolic/condition.h"
#include "symbolic/expr.h"

namespace mindspore::symbolic {

/// The longest period that is recognised, and the most values that are tried before a pattern must repeat.
constexpr int64_t kMaxPeriod = 4096;

/// A step of any symbol that moves `dim` by a fixed amount. Zero unless it is made of sums and divisions by numbers.
int64_t Period(Dim dim);

/// The values of a symbol that meet some conditions.
class SizeSet {
 public:
  /// The same in the form that a reader wants.
  struct Description {
    Interval range;
    std::optional<Condition> within;
  };

  /// For conditions that leave only values near the start of `range`. Nothing if that is not provable.
  static std::optional<SizeSet> Finite(const Atom &symbol, Interval range, std::span<const Condition> conditions);
  /// For conditions that all pass `Repeats`. It ignores the end of `range`.
  static std::optional<SizeSet> Repeating(const Atom &symbol, Interval range, std::span<const Condition> conditions);
  /// Whether the condition is soon decided by a remainder of its symbol alone.
  static bool Repeats(const Condition &condition, Interval range);

  bool empty() const;
  /// Nothing if the set is empty or has no short description.
  std::optional<Description> Describe() const;

 private:
  SizeSet(const Atom &symbol, int64_t start, int64_t period) : symbol_(symbol.dim), start_(start), period_(period) {}

  /// False if a condition has no value somewhere.
  bool Try(int64_t count, std::span<const Condition> conditions);
  std::optional<Description> DescribeFinite(const std::vector<int64_t> &members) const;

  Dim symbol_;
  int64_t start_;
  /// Whether each value from `start_` on is a member. The last `period_` entries repeat without end.
  std::vector<bool> allowed_;
  int64_t period_;
};

}  // namespace mindspore::symbolic
