#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "utils/namespace.h"

namespace mindspore::symbolic {

/// A closed range of integers. The extreme 64-bit values stand for "unbounded", and arithmetic rounds outwards.
struct Interval {
  static constexpr int64_t kNoLower = std::numeric_limits<int64_t>::min();
  static constexpr int64_t kNoUpper = std::numeric_limits<int64_t>::max();

  int64_t lo = kNoLower;
  int64_t hi = kNoUpper;

  static constexpr Interval AtLeast(int64_t lo) { return {std::min(lo, kNoUpper - 1), kNoUpper}; }
  static constexpr Interval AtMost(int64_t hi) { return {kNoLower, std::max(hi, kNoLower + 1)}; }
  static constexpr Interval Point(int64_t value) { return {AtLeast(value).lo, AtMost(value).hi}; }

  bool has_lower() const { return lo != kNoLower; }
  bool has_upper() const { return hi != kNoUpper; }
  bool empty() const { return lo > hi; }
  bool is_point() const { return lo == hi; }
  bool Contains(int64_t value) const { return lo <= value && value <= hi; }

  friend bool operator==(Interval, Interval) = default;
};

inline Interval Intersect(Interval a, Interval b) { return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)}; }
inline Interval Hull(Interval a, Interval b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
/// The floor quotients over all nonzero divisors in `b`.
Interval FloorDiv(Interval a, Interval b);

}  // namespace mindspore::symbolic
