#pragma once

#include <cmath>

#include "kernels/scalar_types.h"
#include "runtime/cpu/vector_rows.h"

namespace mindspore::runtime {

/// The range of some floats, widened to hold 0, and how `DynamicQuantizeLinear` maps it onto bytes.
struct DynamicRange {
  static constexpr float kSteps = 255;

  float least = 0;
  float most = 0;

  void Take(const float *x, int64_t step, int64_t length) {
    auto *start = reinterpret_cast<std::byte *>(const_cast<float *>(x));
    BestVectorRows().take_minima({{start, reinterpret_cast<std::byte *>(&least)}, {step, 0}, length});
    BestVectorRows().take_maxima({{start, reinterpret_cast<std::byte *>(&most)}, {step, 0}, length});
  }
  float scale() const { return least == most ? 1 : (most - least) / kSteps; }
  uint8_t zero_point() const {
    return kernels::Convert<uint8_t>(std::clamp(std::nearbyint(-least / scale()), 0.0F, kSteps));
  }
};

}  // namespace mindspore::runtime
