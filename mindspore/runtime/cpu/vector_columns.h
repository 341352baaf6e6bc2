#pragma once

#include <cstdint>

#include "utils/namespace.h"

namespace mindspore::runtime {

/// A row-major matrix, less one number for each column.
struct Centred {
  const float *data;
  const float *centres;

  Centred From(int64_t offset) const { return {data + offset, centres}; }
};

/// Functions on the columns of matrices, such as the channels of an image, for the widest vectors of this processor.
struct VectorColumns {
  /// Adds each column to its total.
  void (*add_up)(const float *x, int64_t rows, int64_t columns, double *totals);
  /// The same for `a`, and for `a*b`, whose totals follow.
  void (*add_up_moments)(Centred a, Centred b, int64_t rows, int64_t columns, double *totals);
  /// `y = x*scales + shifts`
  void (*scale)(Centred x, const float *scales, const float *shifts, int64_t rows, int64_t columns, float *y);
  /// `y = (a - b*slopes)*scales`
  void (*scale_residuals)(Centred a, Centred b, const float *slopes, const float *scales, int64_t rows, int64_t columns,
                          float *y);
};

const VectorColumns &BestVectorColumns();

}  // namespace mindspore::runtime
