#pragma once

// All that is particular to the GPU, so that the other headers are plain C++. The tests have their own version.

#ifdef __CUDACC_RTC__

/// Starts the one kernel of a program. Its arguments are a struct of 64-bit words.
#define KERNEL(...) \
  extern "C" __global__ void __launch_bounds__(256) Main(const __grid_constant__ __VA_ARGS__ arguments)

template <typename T>
T *Pointer(long long address) {
  return reinterpret_cast<T *>(address);
}

inline float FloatOfBits(unsigned bits) { return __uint_as_float(bits); }
inline double DoubleOfBits(long long bits) { return __longlong_as_double(bits); }

inline float FloatOfHalf(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

inline unsigned short HalfOf(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

inline unsigned short HalfOf(double value) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}

inline unsigned short BFloatOf(float value) {
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

/// The value of the thread of this warp whose number differs from the caller's by the bits of `mask`.
inline float Exchange(float value, int mask) { return __shfl_xor_sync(0xFFFFFFFF, value, mask); }

/// A warp adds the product of a 16x16 and a 16x8 matrix to `sums`. A word holds two elements, the first in its low
/// half. With g = thread / 4 and t = thread % 4 * 2, a thread holds these rows and columns:
///   a: (g, t), (g + 8, t), (g, t + 8) and (g + 8, t + 8), each with the next column
///   b: (t, g) and (t + 8, g), each with the next row
///   sums: (g, t), (g, t + 1), (g + 8, t) and (g + 8, t + 1)
template <bool kIsBFloat>
void MultiplyTiles(const unsigned (&a)[4], const unsigned (&b)[2], float (&sums)[4]) {
  if constexpr (kIsBFloat) {
    asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  } else {
    asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
}

#endif
