#pragma once

// Finding the elements of strided arrays.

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
