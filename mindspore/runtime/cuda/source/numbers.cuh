#pragma once

// The types of elements, and their conversions. These follow kernels/scalar_types.h and kernels/copy.cc.

#include "hardware.cuh"

using Index = long long;
using Int8 = signed char;
using UInt8 = unsigned char;
using UInt16 = unsigned short;
using UInt64 = unsigned long long;

// These three are only stored. Kernels compute with their `Wide` types.
struct Half {
  unsigned short bits;
};
struct BFloat {
  unsigned short bits;
};
struct Bool {
  unsigned char byte;
};

template <typename A, typename B>
constexpr bool kSame = false;
template <typename A>
constexpr bool kSame<A, A> = true;
template <typename T>
constexpr bool kIsReal = kSame<T, float> || kSame<T, double>;
template <typename T>
constexpr bool kIsSigned = T(-1) < T(0);

template <bool kFirst, typename First, typename Second>
struct Choice {
  using Type = First;
};
template <typename First, typename Second>
struct Choice<false, First, Second> {
  using Type = Second;
};
template <bool kFirst, typename First, typename Second>
using Either = typename Choice<kFirst, First, Second>::Type;

template <typename To, typename From>
To SameBits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To same;
  memcpy(&same, &value, sizeof(same));
  return same;
}

template <typename T>
T Widen(T value) {
  return value;
}
inline float Widen(Half value) { return FloatOfHalf(value.bits); }
inline float Widen(BFloat value) { return FloatOfBits(unsigned(value.bits) << 16); }
inline bool Widen(Bool value) { return value.byte != 0; }
template <typename T>
using Wide = decltype(Widen(T()));

inline float Infinity() { return FloatOfBits(0x7F800000); }

template <typename T>
T Highest() {
  if constexpr (kIsReal<T>) {
    return Infinity();
  } else {
    return T(~0ULL >> (64 - 8 * sizeof(T) + kIsSigned<T>));
  }
}

template <typename T>
T Lowest() {
  if constexpr (kIsReal<T>) {
    return -Infinity();
  } else {
    return kIsSigned<T> ? T(-Highest<T>() - 1) : T(0);
  }
}

template <typename To, typename From>
To Narrow(From value) {
  if constexpr (kSame<To, Half> && kSame<From, double>) {
    return {HalfOf(value)};
  } else if constexpr (kSame<To, Half>) {
    return {HalfOf(float(value))};
  } else if constexpr (kSame<To, BFloat>) {
    return {BFloatOf(float(value))};
  } else if constexpr (kSame<To, Bool>) {
    return {value != From(0)};
  } else if constexpr (kIsReal<From> && !kIsReal<To>) {
    if (value != value) return 0;
    if (value >= From(0x1p63)) return kSame<To, UInt64> && value < From(0x1p64) ? To(UInt64(value)) : Highest<To>();
    return value < From(-0x1p63) ? Lowest<To>() : To(Index(value));
  } else {
    return To(value);
  }
}

/// `value` as it would be after it was stored as a `T`.
template <typename T, typename From>
Wide<T> Rounded(From value) {
  return Widen(Narrow<T>(value));
}

template <typename T>
Wide<T> Load(Index address) {
  return Widen(*Pointer<const T>(address));
}

template <typename T, typename From>
void Store(Index address, From value) {
  *Pointer<T>(address) = Narrow<T>(value);
}

// Integers wrap around.
template <typename T>
T Plus(T a, T b) {
  if constexpr (kIsReal<T>) {
    return a + b;
  } else {
    return T(UInt64(a) + UInt64(b));
  }
}

template <typename T>
T Minus(T a, T b) {
  if constexpr (kIsReal<T>) {
    return a - b;
  } else {
    return T(UInt64(a) - UInt64(b));
  }
}

template <typename T>
T Times(T a, T b) {
  if constexpr (kIsReal<T>) {
    return a * b;
  } else {
    return T(UInt64(a) * UInt64(b));
  }
}

// A NaN on either side is the result.
template <typename T>
T Larger(T a, T b) {
  return a < b || b != b ? b : a;
}

template <typename T>
T Smaller(T a, T b) {
  return b < a || b != b ? b : a;
}
