#pragma once

// Running sums that neither drift nor overflow before their result does.

#include "kernels/scalar_types.h"

namespace mindspore::kernels {

/// For float32, whose sums a double holds with digits and range to spare.
struct WideTotal {
  double sum = 0;

  void Add(double term) { sum += term; }
  double Sum() const { return sum; }
  double Mean(int64_t count) const { return sum / static_cast<double>(count); }
};

/// For float64. It collects what each addition rounds away.
struct CompensatedTotal {
  double sum = 0;
  double lost = 0;

  void Add(double term) {
    const double next = sum + term;
    const double taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }
  /// An infinity makes the correction NaN.
  double Sum() const { return std::isfinite(lost) ? sum + lost : sum; }
  double Mean(int64_t count) const { return Sum() / static_cast<double>(count); }
};

/// For integers. Only the conversion of the result wraps around.
struct ExactTotal {
  __extension__ using Integer = __int128;

  Integer sum = 0;

  void Add(Integer term) { sum += term; }
  Integer Sum() const { return sum; }
  /// Rounds towards zero. The mean of nothing is 0.
  Integer Mean(int64_t count) const { return count != 0 ? sum / count : 0; }
  Integer FlooredMean(int64_t count) const { return sum / count - static_cast<int>(sum % count < 0); }
};

template <typename T>
using TotalOf = std::conditional_t<std::integral<T>, ExactTotal,
                                   std::conditional_t<std::same_as<T, float>, WideTotal, CompensatedTotal>>;

}  // namespace mindspore::kernels
