#pragma once

// The inner loops of products with packed weights, for the widest vectors that this processor has.

#include <cstdint>
#include <limits>

#include "runtime/cpu/windows.h"

namespace mindspore::runtime {

/// What becomes of a sum while it is in a register: `clamp((sum + bias - mean)*scale + shift + residual)`.
struct Finish {
  /// One number for each column, or null.
  const float *bias = nullptr;
  const float *mean = nullptr;
  const float *scale = nullptr;
  const float *shift = nullptr;
  /// Null, or laid out as the result is.
  const float *residual = nullptr;
  float least = -std::numeric_limits<float>::infinity();
  float most = std::numeric_limits<float>::infinity();

  /// For the part of the result that begins `offset` elements on, in this column.
  Finish From(int64_t offset, int64_t column) const {
    const auto moved = [](const float *data, int64_t by) { return data != nullptr ? data + by : nullptr; };
    return {moved(bias, column),
            moved(mean, column),
            moved(scale, column),
            moved(shift, column),
            moved(residual, offset),
            least,
            most};
  }
};

/// Some rows of a matrix times one panel: a few columns of the weights, row after row, padded to whole vectors.
struct PanelProduct {
  const float *a;
  int64_t a_down;
  int64_t rows;
  int64_t depth;
  const float *panel;
  int64_t columns;
  float *result;
  int64_t result_down;
  Finish finish;
};

struct PanelFunctions {
  int64_t vector_width;
  int64_t panel_width;
  int64_t tile_rows;
  void (*multiply)(const PanelProduct &product);
  /// Copies `count` windows, from number `first` of the batch on, to as many rows.
  void (*gather)(const Windows &windows, const float *images, int64_t first, int64_t count, float *rows);
  /// A depthwise convolution for one `line` of windows along the last axis, counted through the batch. `taps` has a
  /// row for each tap, padded to whole vectors, and `result` and `finish` are those of the whole batch.
  void (*filter)(const Windows &windows, const float *images, const float *taps, int64_t line, float *result,
                 const Finish &finish);
};

const PanelFunctions &BestPanelFunctions();

}  // namespace mindspore::runtime
