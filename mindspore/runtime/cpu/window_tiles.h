#pragma once

// The windows of a convolution as rows of a matrix that point into the image, so that nothing is gathered.

#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

/// Makes the tiles for a few consecutive pixels of the result. Taps that lie on the padding for a whole tile are left
/// out.
class WindowTiler {
 public:
  struct Job {
    const Windows &windows;
    /// If it is, the windows' image is the result.
    bool is_transposed;
    const float *input;
    int64_t columns;
    /// As many as a line of taps reads.
    const float *zeros;
    /// Tiles of one row never read those.
    int64_t tile_rows;
  };

  /// In floats, for so many pixels.
  static int64_t RoomFor(const Job &job, int64_t pixels);

  WindowTiler(const Job &job, int64_t most_pixels, float *room);

  /// Valid until the next call. Pixels are counted through the batch.
  std::span<const RowTile> TilesOf(int64_t first, int64_t count);

 private:
  static int64_t MostTiles(const Job &job, int64_t pixels) {
    return job.is_transposed ? pixels : (pixels + job.tile_rows - 1) / job.tile_rows;
  }

  void AddWindows(int64_t first, int64_t count);
  void AddPhase(int64_t line, int64_t x, int64_t count);

  const Job &job_;
  RowTile *tiles_;
  Segment *segments_;
  RowTile *next_tile_ = nullptr;
  Segment *next_segment_ = nullptr;
};

}  // namespace mindspore::runtime
