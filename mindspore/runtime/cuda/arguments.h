#pragma once

// Arrays as the kernels' texts and arguments have them.

#include <bit>

#include "kernels/kernel.h"
#include "kernels/loop_nest.h"
#include "kernels/scalar_types.h"
#include "runtime/cuda/command.h"

namespace mindspore::runtime::cuda {

using kernels::Array;
using kernels::Call;
using kernels::Extents;
using kernels::IntSpan;

/// What the libraries and the fused kernels take.
constexpr TypeSet kLayerTypes = kernels::kHalfTypes | TypeSet{kNumberTypeFloat32};
constexpr TypeSet kComputedTypes = kernels::kHalfTypes | kernels::kNativeTypes;
/// In place of a dtype, for an operand of which a kernel gets the address and not the element. See also `Counter`.
constexpr TypeId kPlace = kTypeUnknown;
/// Of a `Walk`.
constexpr size_t kMaxLoops = 8;
/// Of the widest load, which must be aligned to as many.
constexpr int64_t kPackBytes = 16;

/// The type that elements of `dtype` are stored as.
std::string_view TypeName(TypeId dtype);
/// The dtype that they are computed in.
inline TypeId WideType(TypeId dtype) { return kernels::kHalfTypes.contains(dtype) ? kNumberTypeFloat32 : dtype; }
/// An unsigned dtype of the same size, for kernels that only move elements.
TypeId BitsType(TypeId dtype);

inline int64_t AddressOf(const Array &array) { return reinterpret_cast<int64_t>(array.bytes()); }
inline int64_t WordOf(double number) { return std::bit_cast<int64_t>(number); }
/// Between neighbours along an axis, in bytes.
inline int64_t StepOf(const Array &array, size_t axis) {
  return array.shape()[axis] == 1 ? 0 : array.strides()[axis] * array.item_size();
}

/// An array without elements, whose "addresses" are the sums of its indices times these strides.
inline Array Counter(IntSpan shape, IntSpan strides) { return Array::View(kPlace, nullptr, shape, strides); }
/// Counts in row-major order.
inline Array Counter(IntSpan shape) { return Array(kPlace, shape); }
/// Gives the index along one axis.
Array CounterAlong(IntSpan shape, size_t axis);

/// The axes from `first` to before `end`, at index 0 of the others.
Array Axes(const Array &array, size_t first, size_t end);
/// `array` with the sizes of `shape`, standing still along `axis`.
Array StillAlong(const Array &array, size_t axis, IntSpan shape);
/// A vector, or one element, that broadcasts along the axis which has `after` others behind it.
Array AsVector(const Array &array, size_t after);
/// The same elements in row-major order with another shape, if the strides allow that.
std::optional<Array> Regrouped(const Array &array, IntSpan shape);

/// Whether array number `which` of these loops can be read along the innermost in packs of `count`, for
/// source/packs.cuh.
bool LiesInPacks(const Array &array, const kernels::Loops &loops, size_t which, int64_t count);
/// Whether each of its rows consists of aligned packs of `kPackBytes`.
bool HasPackedRows(const Array &array);

/// Appends a `Walk` of source/walk.cuh. Throws TypeError if there are too many loops.
void AppendWalk(Words &words, std::span<const kernels::MergedLoop> loops, std::span<const Array *const> arrays);

}  // namespace mindspore::runtime::cuda
