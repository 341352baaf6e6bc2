#pragma once

// A convolution with 3 by 3 taps in 4/9 of the multiplications: F(2x2, 3x3) of Lavin and Gray, "Fast Algorithms for
// Convolutional Neural Networks". A patch of 4 by 4 pixels gives a tile of 2 by 2 results, through one product of
// channels for each of 16 points. Unlike larger tiles it only adds and halves, and no result reads beyond its window.

#include <utility>

#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

constexpr int64_t kWinogradTile = 2;
constexpr int64_t kWinogradPoints = 16;

/// Tiles are counted through the batch, row by row.
struct WinogradFunctions {
  /// Replaces the taps of a vector of filters by their points. Each is `apart` elements from the next.
  void (*filters)(float *taps, int64_t apart);
  /// The points of one tile's patch, each with all channels, of which there must be a vector or more.
  void (*patch)(const Windows &windows, const float *images, int64_t tile, float *points, int64_t apart);
  /// One tile's results for some `columns` of `channels`. `result` and `finish` begin at that column of the batch.
  void (*results)(const Windows &windows, const float *points, int64_t apart, int64_t tile, int64_t columns,
                  int64_t channels, float *result, const Finish &finish);
  /// The largest magnitude in each row. A NaN counts as infinite.
  void (*magnitudes)(const float *x, int64_t rows, int64_t length, float *largest);
  /// The smallest and the largest of some magnitudes.
  std::pair<float, float> (*extremes)(const float *first, const float *end);
};

const WinogradFunctions &BestWinogradFunctions();

/// The method multiplies each pixel of a window by every tap, and relies on the products that do not belong to cancel.
/// What they leave is no more than rounding if nothing overflows, and the pixels are of a size, as are the taps.
inline bool AreOfASize(float smallest, float largest) {
  constexpr float kMaxRatio = 64;
  constexpr float kMaxMagnitude = 0x1p50F;
  return largest <= kMaxMagnitude && largest <= kMaxRatio * smallest;
}

/// The tiles along an axis of `windows`.
inline int64_t TilesAlong(const Windows &windows, int axis) {
  return (windows.counts[axis] + kWinogradTile - 1) / kWinogradTile;
}

}  // namespace mindspore::runtime
