#pragma once

#include "kernels/kernel.h"

namespace mindspore::kernels {

/// How the windows of a convolution or a pooling lie on an image, with the padding worked out for the present shapes.
///
/// Window `o` covers the image's positions `o*stride - pad_before + k*dilation`. For a transposed convolution the image
/// is the output, and there is a window for each position of the input.
struct WindowGeometry {
  Extents image;
  Extents windows;
  Extents kernel;
  Extents strides;
  Extents dilations;
  Extents pads_before;
  /// As the op states or implies them. In ceil mode the last window may reach further.
  Extents pads_after;

  WindowGeometry(const Call &call, bool transposed);
  /// For a backward op, whose arrays have other places. `weight` is null for a pooling.
  WindowGeometry(const Call &call, const Array &whole, const Array &windowed, const Array *weight);

  size_t rank() const { return image.size(); }
  int64_t Extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  /// How far the last window reaches past the image. Negative if it stops short.
  int64_t Overhang(size_t axis) const {
    return (windows[axis] - 1) * strides[axis] + Extent(axis) - pads_before[axis] - image[axis];
  }
};

}  // namespace mindspore::kernels
