#pragma once

// Matrix products with nothing to set up, pack or allocate. They suit matrices that fit the cache.

#include <cstdint>

#include "utils/namespace.h"

namespace mindspore::runtime {

struct Matrix {
  const float *data;
  /// The strides from row to row, and from column to column.
  int64_t down;
  int64_t across;
};

/// Whether `Multiply` is fast on these strides: the rows of `b` are contiguous, or `m` is small and the product is made
/// of dot products of contiguous vectors.
inline bool CanMultiply(int64_t m, Matrix a, Matrix b) {
  return b.across == 1 || (m <= 4 && a.across == 1 && b.down == 1);
}

/// Writes the `m` by `n` product of `a` and `b` to the row-major `c`, on this thread. Needs `CanMultiply`.
void Multiply(int64_t m, int64_t n, int64_t k, Matrix a, Matrix b, float *c);

/// Writes `from` times `scale` to a matrix whose rows are contiguous and `down` apart.
void CopyMatrix(int64_t rows, int64_t columns, Matrix from, float scale, float *to, int64_t down);

}  // namespace mindspore::runtime
