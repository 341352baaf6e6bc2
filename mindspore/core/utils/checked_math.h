#pragma once

#include <cstddef>
#include <cstdint>

#include "utils/error.h"

namespace mindspore {

inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw OverflowError();
  return sum;
}

inline int64_t CheckedSub(int64_t a, int64_t b) {
  int64_t difference = 0;
  if (__builtin_sub_overflow(a, b, &difference)) throw OverflowError();
  return difference;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw OverflowError();
  return product;
}

/// Python's `a // b`.
inline int64_t FloorQuotient(int64_t a, int64_t b) {
  if (b == 0) throw ValueError("division by zero");
  if (b == -1) return CheckedSub(0, a);
  return a / b - static_cast<int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

/// Python's `a % b`, for positive `b`.
inline int64_t FloorRemainder(int64_t a, int64_t b) { return a % b < 0 ? a % b + b : a % b; }

inline size_t IntToSize(int64_t value) {
  if (value < 0) throw ValueError("a size cannot be negative");
  return static_cast<size_t>(value);
}

}  // namespace mindspore
