#pragma once

// The inner loops of products with packed weights, for the widest vectors that this processor has.

#include <array>
#include <cstdint>
#include <limits>
#include <span>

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

/// A stretch of the depth along which each row of a tile is contiguous.
struct Segment {
  static constexpr int64_t kRows = 6;

  /// Those past the tile's last row can be read too.
  std::array<const float *, kRows> rows;
  int64_t start;
  int64_t length;
};

/// A few rows, of which what lies in no segment is left out of the sums. The segments are in order.
struct RowTile {
  /// Of its first row in the result.
  int64_t offset;
  int64_t rows;
  std::span<const Segment> segments;
};

/// Such tiles times one panel.
struct TiledProduct {
  std::span<const RowTile> tiles;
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
  void (*multiply_tiles)(const TiledProduct &product);
  /// The same for up to a vector of columns, which lie one after another in place of a panel.
  void (*multiply_by_columns)(const TiledProduct &product);
  /// Copies `count` windows, from number `first` of the batch on, to as many rows.
  void (*gather)(const Windows &windows, const float *images, int64_t first, int64_t count, float *rows);
  /// A depthwise convolution for one `line` of windows along the last axis, counted through the batch. `taps` has a
  /// row for each tap, padded to whole vectors, and `result` and `finish` are those of the whole batch.
  void (*filter)(const Windows &windows, const float *images, const float *taps, int64_t line, float *result,
                 const Finish &finish);
};

const PanelFunctions &BestPanelFunctions();

}  // namespace mindspore::runtime
