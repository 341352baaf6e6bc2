#pragma once

// The inner loop of exact products of bytes, for the widest vectors that this processor has.

#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

/// Four bytes of a column lie together, and the rest of a panel is as for floats.
constexpr int64_t kQuad = 4;

/// Some rows of unsigned bytes times one panel of signed ones. Sums wrap around as int32 does, and never saturate.
struct IntegerPanelProduct {
  const uint8_t *a;
  int64_t a_down;
  int64_t rows;
  int64_t quads;
  const int8_t *panel;
  int64_t columns;
  /// Each sum gets `offsets[column] - row_sums[row]*zero_points[column]`. `row_sums` may be null. The vectors over the
  /// columns are padded as the panel is.
  const int32_t *offsets;
  const int32_t *row_sums;
  const int32_t *zero_points;
  /// If it is null, the result is the sums as int32, and is not finished.
  const float *scales;
  float *result;
  int64_t result_down;
  Finish finish;
  /// All `offsets` and all `scales` are multiplied by these.
  int32_t offset_factor = 1;
  float scale_factor = 1;
};

struct IntegerPanelFunctions {
  void (*multiply)(const IntegerPanelProduct &product);
};

const IntegerPanelFunctions &BestIntegerPanelFunctions();

}  // namespace mindspore::runtime
