#pragma once

#include "runtime/cpu/windows.h"

namespace mindspore::runtime {

/// Pools without dilation, whose windows all meet the image. Each function takes one `line` of windows along the last
/// axis, counted through the batch, and the arrays of the whole batch.
struct VectorPools {
  /// The taps of a window are counted in float32.
  static constexpr double kMaxTaps = 1 << 24;

  void (*maxima)(const Windows &windows, const float *images, int64_t line, float *result);
  void (*means)(const Windows &windows, const float *images, int64_t line, bool with_padding, float *result);
  /// Adds each element of `dy` to `dx` where its window has its maximum.
  void (*spread_to_maxima)(const Windows &windows, const float *images, const float *dy, int64_t line, float *dx);
};

const VectorPools &BestVectorPools();

}  // namespace mindspore::runtime
