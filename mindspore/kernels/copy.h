#pragma once

#include "kernels/environment.h"

namespace mindspore::kernels {

/// Whether `Copy` can turn one dtype into the other.
bool CanConvert(TypeId from, TypeId to);

/// Writes `from`, broadcast and converted as needed, over `to`. They may have any strides, but must not overlap.
void Copy(const Array &from, const Array &to, Splitter splitter = nullptr);

/// Sets every element to `value`.
void Fill(const Array &to, double value, Splitter splitter = nullptr);

/// A contiguous copy on the host's heap.
Array Duplicate(const Array &from);

}  // namespace mindspore::kernels
