#pragma once

// The element-wise functions that take more than one expression. They follow kernels/portable/unary.cc and binary.cc.

#include "faults.cuh"

template <typename T>
bool IsInfinite(T x) {
  return fabs(x) == T(Infinity());
}

template <typename T>
T Sigmoid(T x) {
  return 1 / (1 + exp(-x));
}

/// For a result of 16 bits, the normal distribution's tail is a fit whose relative error is 6e-6. `erfc` would take
/// longer than the memory does.
template <bool kIsHalf, typename T>
T Gelu(T x) {
  if constexpr (kIsHalf) {
    constexpr float kFit[] = {0.16928209F, 0.0256908141F, 0.129977785F, 0.122264479F, 0.124796606F};
    const float t = RoughReciprocal(fma(fabs(x), 0.3125F, 1.0F));
    float sum = -0.0720147396F;
#pragma unroll
    for (const float coefficient : kFit) sum = fma(sum, t, coefficient);
    const float tail = RoughExp(-0.5F * x * x) * (t * sum);
    return x * (x < 0 ? tail : 1 - tail);
  } else {
    return x * (erfc(x * T(-0.70710678118654752)) / 2);
  }
}

template <typename T>
T Softplus(T x) {
  return Larger<T>(x, 0) + log1p(exp(-fabs(x)));
}

template <typename T>
T Ramp(T x, T slope, T offset) {
  return Smaller<T>(Larger<T>(slope * x + offset, 0), 1);
}

template <typename T>
bool IsMinusOne(T y) {
  return !kIsReal<T> && kIsSigned<T> && y == T(-1);
}

template <typename T>
T Divide(T x, T y) {
  return IsMinusOne(y) ? Minus<T>(0, x) : T(x / y);
}

template <typename T>
T TruncatedRemainder(T x, T y) {
  if constexpr (kIsReal<T>) {
    return fmod(x, y);
  } else {
    return IsMinusOne(y) ? T(0) : T(x % y);
  }
}

template <typename T>
T FlooredRemainder(T x, T y) {
  const T remainder = TruncatedRemainder(x, y);
  if (remainder == 0) return y > 0 ? T(0) : T(-T(0));
  return (remainder > 0) != (y > 0) ? Plus(remainder, y) : remainder;
}

template <typename T>
T FloorDivide(T x, T y) {
  if constexpr (kIsReal<T>) {
    // The quotient may have been rounded up to a whole number, which the exact remainder shows.
    const T whole = floor(x / y);
    const T remainder = fma(-whole, y, x);
    return !IsInfinite(whole) && (y > 0 ? remainder < 0 : remainder > 0) ? whole - 1 : whole;
  } else {
    return Minus(Divide(x, y), T(TruncatedRemainder(x, y) != FlooredRemainder(x, y)));
  }
}

template <typename T>
T RealPower(T x, T y) {
  return y == 2 ? x * x : y == 3 ? x * x * x : pow(x, y);
}

template <typename T, typename Exponent>
T Power(T x, Exponent y) {
  if constexpr (kSame<T, float> && kSame<Exponent, float>) {
    return RealPower(x, y);
  } else if constexpr (kIsReal<Exponent>) {
    return Narrow<T>(RealPower<double>(x, y));
  } else if constexpr (kIsReal<T>) {
    // A double would lose the last bit of a large exponent, which decides the sign.
    const double size = RealPower<double>(fabs(x), y);
    return T(y % 2 != 0 ? copysign(size, double(x)) : size);
  } else {
    if (kIsSigned<Exponent> && Index(y) < 0) return x == 1 || IsMinusOne(x) ? (y % 2 == 0 ? T(1) : x) : T(0);
    T power = 1;
    for (; y != 0; y /= 2, x = Times(x, x)) power = y % 2 != 0 ? Times(power, x) : power;
    return power;
  }
}

// A negative amount becomes a huge one, and shifts everything out.
template <typename T>
T ShiftLeft(T x, T by) {
  return UInt64(by) >= 8 * sizeof(T) ? T(0) : T(UInt64(x) << by);
}

template <typename T>
T ShiftRight(T x, T by) {
  constexpr UInt64 kLastBit = 8 * sizeof(T) - 1;
  return UInt64(by) > kLastBit ? T(x >> kLastBit >> 1) : T(x >> by);
}

/// Number `position` of SplitMix64's stream, from 0 to below 1, with no more digits than these.
inline double Fraction(Index seed, Index position, int digits) {
  UInt64 bits = UInt64(seed) + UInt64(position + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return double((bits ^ bits >> 31) >> (64 - digits)) / double(1ULL << digits);
}
