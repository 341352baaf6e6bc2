#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/tensor.h"

namespace mindspore::kernels {

using Extents = absl::InlinedVector<int64_t, 6>;
using IntSpan = std::span<const int64_t>;

enum class Order : uint8_t { kC, kFortran };

/// The dtype of the C++ type `T`.
template <typename T>
constexpr TypeId kDTypeOf = kTypeUnknown;
// clang-format off
template <> inline constexpr TypeId kDTypeOf<bool> = kNumberTypeBool;
template <> inline constexpr TypeId kDTypeOf<int8_t> = kNumberTypeInt8;
template <> inline constexpr TypeId kDTypeOf<int16_t> = kNumberTypeInt16;
template <> inline constexpr TypeId kDTypeOf<int32_t> = kNumberTypeInt32;
template <> inline constexpr TypeId kDTypeOf<int64_t> = kNumberTypeInt64;
template <> inline constexpr TypeId kDTypeOf<uint8_t> = kNumberTypeUInt8;
template <> inline constexpr TypeId kDTypeOf<uint16_t> = kNumberTypeUInt16;
template <> inline constexpr TypeId kDTypeOf<uint32_t> = kNumberTypeUInt32;
template <> inline constexpr TypeId kDTypeOf<uint64_t> = kNumberTypeUInt64;
template <> inline constexpr TypeId kDTypeOf<float> = kNumberTypeFloat32;
template <> inline constexpr TypeId kDTypeOf<double> = kNumberTypeFloat64;
// clang-format on

class Array;

/// Memory that the host cannot read, such as a GPU's. It lasts as long as any array in it.
class MemorySpace {
 public:
  virtual ~MemorySpace() = default;

  /// As `CompileOptions::device` names it, such as `cuda:0`.
  virtual std::string name() const = 0;
  /// `kernels::Copy`, where one of the two or both lie here.
  virtual void Copy(const Array &from, const Array &to) = 0;
};

/// A tensor as kernels see it: a dtype, a shape, strides and perhaps storage. Copies and views share the storage.
class Array {
 public:
  /// Without storage. An element of fewer than 8 bits takes the low end of a byte.
  explicit Array(TypeId dtype = kTypeUnknown, IntSpan shape = {});

  /// With uninitialised storage from the heap.
  static Array Empty(TypeId dtype, const Extents &shape, Order order = Order::kC);
  /// A copy of `values`, which are in row-major order.
  template <typename T>
  static Array Of(const Extents &shape, const std::vector<T> &values);
  /// Other people's memory, which `owner` may keep alive. Strides count elements, and may be zero or negative.
  static Array View(TypeId dtype, void *data, IntSpan shape, IntSpan strides,
                    std::shared_ptr<const void> owner = nullptr);
  /// The same, described as `{rank, sizes..., strides..., extras, element-wise stride, order}`.
  static Array FromShapeInfo(TypeId dtype, void *data, IntSpan shape_info);
  /// A view of a constant or a weight, for reading. Loads its data. Elements of fewer than 8 bits are copied.
  static Array FromTensor(const tensor::TensorPtr &tensor);

  TypeId dtype() const { return dtype_; }
  const Extents &shape() const { return shape_; }
  const Extents &strides() const { return strides_; }
  size_t rank() const { return shape_.size(); }
  int64_t size() const { return size_; }
  int64_t item_size() const { return item_size_; }
  size_t byte_size() const { return size_ * item_size_; }
  /// Whether the elements lie in row-major order without gaps.
  bool is_contiguous() const { return contiguous_; }

  bool has_storage() const { return data_ != nullptr || size_ == 0; }
  /// The element at index zero.
  std::byte *bytes() const { return data_; }
  template <typename T>
  T *data() const {
    return reinterpret_cast<T *>(data_);
  }
  /// The constant or weight that this is a view of, or null. Its version tells when a packed copy is stale.
  const tensor::Tensor *source() const { return source_; }
  /// Null for the host's memory. Otherwise only `Copy`, `ToVector` and that device's kernels can reach the elements.
  MemorySpace *space() const { return space_; }
  void set_space(MemorySpace *space) { space_ = space; }

  // Views. Each throws ValueError for arguments that do not fit the shape.
  Array Transposed(IntSpan perm) const;
  /// The positions `first`, `first + step` and so on of one axis, `count` of them.
  Array Sliced(size_t axis, int64_t first, int64_t count, int64_t step = 1) const;
  Array BroadcastTo(IntSpan shape) const;
  /// Needs a contiguous array.
  Array Reshaped(IntSpan shape) const;
  /// The same storage with any shape and strides, and as any dtype. Nothing checks that they stay inside it.
  Array Reinterpreted(TypeId dtype, IntSpan shape, IntSpan strides) const;

  /// The elements in row-major order, converted to `T`.
  template <typename T>
  std::vector<T> ToVector() const;
  tensor::TensorPtr ToTensor() const;
  /// `float32[2, 3]`
  std::string ToString() const;

  // For memory managers and executors.

  /// Sets the shape, with the axes laid out without gaps from `order[0]`, the slowest, on. By default they are in turn.
  void Resize(IntSpan shape, IntSpan order = {});
  void Attach(void *data, std::shared_ptr<const void> owner = nullptr);
  /// Uses the storage of `other`, without keeping it alive.
  void Alias(const Array &other) {
    data_ = other.data_;
    source_ = other.source_;
    space_ = other.space_;
  }
  /// The same, from `offset` bytes into it.
  void AliasPart(const Array &other, int64_t offset) {
    Attach(other.data_ + offset);
    space_ = other.space_;
  }

 private:
  void Restride(IntSpan shape, IntSpan strides);
  void CopyInto(TypeId dtype, void *out) const;

  TypeId dtype_;
  bool contiguous_ = true;
  int64_t item_size_;
  int64_t size_ = 1;
  std::byte *data_ = nullptr;
  const tensor::Tensor *source_ = nullptr;
  MemorySpace *space_ = nullptr;
  Extents shape_;
  Extents strides_;
  std::shared_ptr<const void> owner_;
};

template <typename T>
Array Array::Of(const Extents &shape, const std::vector<T> &values) {
  Array array = Empty(kDTypeOf<T>, shape);
  if (array.size() != std::ssize(values)) throw ValueError("the values do not fill " + array.ToString());
  std::ranges::copy(values, array.data<T>());
  return array;
}

template <typename T>
std::vector<T> Array::ToVector() const {
  const Array converted = Empty(kDTypeOf<T>, shape_);
  CopyInto(kDTypeOf<T>, converted.bytes());
  return std::vector<T>(converted.data<T>(), converted.data<T>() + size_);
}

}  // namespace mindspore::kernels
