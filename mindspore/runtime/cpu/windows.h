#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "utils/namespace.h"

namespace mindspore::runtime {

/// Windows on an image of up to three axes, with the channels last. Missing axes come first, and have size 1.
struct Windows {
  using Axes = std::array<int64_t, 3>;

  Axes image{1, 1, 1};
  Axes counts{1, 1, 1};
  Axes kernel{1, 1, 1};
  Axes strides{1, 1, 1};
  Axes dilations{1, 1, 1};
  Axes pads{0, 0, 0};
  Axes pads_after{0, 0, 0};
  int64_t channels = 0;

  /// Whether each window is the pixel at its own place.
  bool is_pointwise() const {
    return kernel == Axes{1, 1, 1} && strides == Axes{1, 1, 1} && counts == image && pads == Axes{};
  }

  /// From a `kernels::WindowGeometry`.
  template <typename Geometry>
  static Windows Of(const Geometry &geometry, int64_t channels) {
    Windows windows{.channels = channels};
    const auto align = [](const auto &given, Axes &axes) { std::ranges::copy_backward(given, axes.end()); };
    align(geometry.image, windows.image);
    align(geometry.windows, windows.counts);
    align(geometry.kernel, windows.kernel);
    align(geometry.strides, windows.strides);
    align(geometry.dilations, windows.dilations);
    align(geometry.pads_before, windows.pads);
    align(geometry.pads_after, windows.pads_after);
    return windows;
  }
};

}  // namespace mindspore::runtime
