#pragma once

// The C++ types behind dtypes, and arithmetic on them that is defined for all values.

#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

#include "kernels/array.h"
#include "utils/text.h"

namespace mindspore::kernels {

#ifdef __aarch64__
using Float16 = __fp16;  // GCC 12 has the standard name there only in C.
#else
using Float16 = _Float16;
#endif

constexpr TypeSet kWideFloatTypes = {kNumberTypeFloat32, kNumberTypeFloat64};
constexpr TypeSet kHalfTypes = {kNumberTypeFloat16, kNumberTypeBFloat16};
constexpr TypeSet kBoolType = {kNumberTypeBool};
/// The dtypes that kernels compute in. Halves are converted to float32 for that.
constexpr TypeSet kNumberTypes = kWideFloatTypes | kIntegerTypes;
constexpr TypeSet kNativeTypes = kNumberTypes | kBoolType;

/// Calls `visit.operator()<T>()` with the type of `dtype`, which must be among `Ts`.
template <typename... Ts, typename Visit>
void VisitAmong(TypeId dtype, Visit &&visit) {
  if (!((dtype == kDTypeOf<Ts> && (visit.template operator()<Ts>(), true)) || ...)) {
    throw TypeError(fmt::format("there is no kernel for {}", DTypeName(dtype)));
  }
}

template <typename Visit>
void VisitFloat(TypeId dtype, Visit &&visit) {
  VisitAmong<float, double>(dtype, visit);
}

template <typename... More, typename Visit>
void VisitInteger(TypeId dtype, Visit &&visit) {
  VisitAmong<More..., int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t, uint16_t, uint8_t>(dtype, visit);
}

template <typename... More, typename Visit>
void VisitNumber(TypeId dtype, Visit &&visit) {
  VisitInteger<float, double, More...>(dtype, visit);
}

/// The type in which sums and products of `T` wrap around instead of overflowing.
template <typename T>
using Wrapping = std::conditional_t<std::integral<T>, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>, T>;

template <typename T>
T Plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <typename T>
T Minus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <typename T>
T Times(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <typename T>
bool IsNan(T value) {
  if constexpr (std::floating_point<T>) return std::isnan(value);
  return false;
}

// A NaN on either side is the result, as in NumPy.
template <typename T>
T Larger(T a, T b) {
  return a < b || IsNan(b) ? b : a;
}

template <typename T>
T Smaller(T a, T b) {
  return b < a || IsNan(b) ? b : a;
}

/// A float becomes an integer by truncation, and wraps around from there. Past 64 bits it saturates, and NaN gives 0.
template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    if (std::isnan(value)) return 0;
    if (value >= 0x1p63) {
      return std::same_as<To, uint64_t> && value < 0x1p64 ? static_cast<To>(value) : std::numeric_limits<To>::max();
    }
    return value < -0x1p63 ? std::numeric_limits<To>::min() : static_cast<To>(static_cast<int64_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace mindspore::kernels
