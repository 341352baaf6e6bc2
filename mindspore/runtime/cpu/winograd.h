#pragma once

// A convolution with 3 by 3 taps in a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray, "Fast Algorithms
// for Convolutional Neural Networks". A patch of 6 by 6 pixels gives a tile of 4 by 4 results, through one product of
// channels for each of 36 points.

#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

constexpr int64_t kWinogradTile = 4;
constexpr int64_t kWinogradPoints = 36;

/// Tiles are counted through the batch, row by row.
struct WinogradFunctions {
  /// Replaces the taps of a vector of filters by their points. Each is `apart` elements from the next.
  void (*filters)(float *taps, int64_t apart);
  /// The points of one tile's patch, each with all channels, of which there must be a vector or more.
  void (*patch)(const Windows &windows, const float *images, int64_t tile, float *points, int64_t apart);
  /// One tile's results for some `columns` of `channels`. `result` and `finish` begin at that column of the batch.
  void (*results)(const Windows &windows, const float *points, int64_t apart, int64_t tile, int64_t columns,
                  int64_t channels, float *result, const Finish &finish);
};

const WinogradFunctions &BestWinogradFunctions();

/// The tiles along an axis of `windows`.
inline int64_t TilesAlong(const Windows &windows, int axis) {
  return (windows.counts[axis] + kWinogradTile - 1) / kWinogradTile;
}

}  // namespace mindspore::runtime
