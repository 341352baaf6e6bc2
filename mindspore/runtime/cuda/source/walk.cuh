#pragma once

// Finding and fetching the elements of strided arrays.

#include "numbers.cuh"

/// Of numbers that are not negative. Dividing 64 bits takes several times as long.
inline Index Quotient(Index a, Index b) { return (a | b) >> 32 == 0 ? Index(unsigned(a) / unsigned(b)) : a / b; }

/// Nested loops, the innermost first, over several arrays. The steps are in bytes.
template <int kArrays>
struct Walk {
  Index loops;
  Index counts[8];
  Index steps[8][kArrays];

  /// Moves `at` to turn number `turn` of the loops from `first` on.
  void Advance(Index (&at)[kArrays], Index turn, int first = 0) const {
#pragma unroll 1
    for (int loop = first; loop < loops; ++loop) {
      const Index rest = loop + 1 < loops ? Quotient(turn, counts[loop]) : 0;
      const Index here = turn - rest * counts[loop];
#pragma unroll
      for (int i = 0; i < kArrays; ++i) at[i] += here * steps[loop][i];
      turn = rest;
    }
  }
};

/// Elements that one instruction can load or store.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  T items[kCount];

  static bool FitsAt(Index address, Index step, Index count) {
    return step == sizeof(T) && count >= kCount && address % alignof(Pack) == 0;
  }

  /// The places past `count` repeat the last element.
  static Pack At(Index address, Index step, Index count) {
    if (FitsAt(address, step, count)) return *Pointer<const Pack>(address);
    Pack pack;
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack.items[i] = *Pointer<const T>(address + (i < count ? i : count - 1) * step);
    return pack;
  }

  void Put(Index address, Index step, Index count) const {
    if (FitsAt(address, step, count)) {
      *Pointer<Pack>(address) = *this;
      return;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < count) *Pointer<T>(address + i * step) = items[i];
    }
  }
};
