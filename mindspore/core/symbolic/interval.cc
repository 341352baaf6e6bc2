#include "symbolic/interval.h"

#include "utils/checked_math.h"

namespace mindspore::symbolic {
namespace {

__extension__ using Wide = __int128;

// An unbounded end widens to this. Sums and products with it stay beyond 64 bits, except for the product with zero.
constexpr Wide kInfinity = Wide{1} << 100;

Wide Lower(Interval range) { return range.has_lower() ? range.lo : -kInfinity; }
Wide Upper(Interval range) { return range.has_upper() ? range.hi : kInfinity; }

Interval Narrow(Wide lo, Wide hi) {
  return {static_cast<int64_t>(std::clamp<Wide>(lo, Interval::kNoLower, Interval::kNoUpper - 1)),
          static_cast<int64_t>(std::clamp<Wide>(hi, Interval::kNoLower + 1, Interval::kNoUpper))};
}

Wide Times(Wide a, Wide b) {
  if (a == 0 || b == 0) return 0;
  const bool infinite = a == kInfinity || a == -kInfinity || b == kInfinity || b == -kInfinity;
  if (infinite) return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  return a * b;
}

}  // namespace

Interval operator+(Interval a, Interval b) { return Narrow(Lower(a) + Lower(b), Upper(a) + Upper(b)); }

Interval operator*(Interval a, Interval b) {
  const auto [lo, hi] = std::minmax(
    {Times(Lower(a), Lower(b)), Times(Lower(a), Upper(b)), Times(Upper(a), Lower(b)), Times(Upper(a), Upper(b))});
  return Narrow(lo, hi);
}

Interval FloorDiv(Interval a, Interval b) {
  if (b.lo < 0 || b.hi < 1) return a * Interval{-1, 1};
  const int64_t least = std::max<int64_t>(b.lo, 1);
  Interval quotient;
  if (a.has_lower()) quotient.lo = FloorQuotient(a.lo, a.lo < 0 ? least : b.hi);
  if (a.has_upper()) quotient.hi = FloorQuotient(a.hi, a.hi < 0 ? b.hi : least);
  return quotient;
}

}  // namespace mindspore::symbolic
