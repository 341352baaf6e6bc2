#pragma once

#include "kernels/array.h"

namespace mindspore::kernels {

/// Whether the stretches of memory between the arrays' lowest and highest elements meet.
bool MayOverlap(const Array &a, const Array &b);

/// Whether any two elements of these arrays, or of one of them, share a byte. Exact, but slow if they interleave.
bool ShareElements(std::span<const Array *const> arrays);

}  // namespace mindspore::kernels
