#pragma once

#include <vector>

#include "kernels/kernel.h"

namespace mindspore::kernels {

/// How Resize works on one axis. For each position of the result, `width` of the operand's with their weights.
struct AxisFilter {
  size_t axis;
  int64_t width;
  std::vector<int64_t> positions;
  std::vector<double> weights;

  bool operator==(const AxisFilter &) const = default;
};

/// For the axes that a call of Resize changes, the innermost first. It reads no element of the image or the result.
std::vector<AxisFilter> ResizeFilters(const Call &call);

}  // namespace mindspore::kernels
