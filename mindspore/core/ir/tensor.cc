#include "ir/tensor.h"

#include <algorithm>

#include "utils/checked_math.h"
#include "utils/text.h"

namespace mindspore {

int64_t SizeOf(std::span<const int64_t> shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw ValueError(fmt::format("the shape {} has a negative size", ListText(shape)));
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  int64_t count = 1;
  for (const int64_t size : shape) count = CheckedMul(count, size);
  return count;
}

namespace tensor {
namespace {

TypeId Concrete(TypeId dtype) {
  if (dtype == kNumberTypeInt) return kNumberTypeInt32;
  if (dtype == kNumberTypeUInt) return kNumberTypeUInt32;
  if (dtype == kNumberTypeFloat) return kNumberTypeFloat32;
  if (dtype != kObjectTypeString && DTypeBits(dtype) == 0) {
    throw TypeError(fmt::format("the type id {} is no element type", static_cast<int>(dtype)));
  }
  return dtype;
}

}  // namespace

Tensor::Tensor(TypeId dtype, ShapeVector shape, Loader loader)
    : dtype_(Concrete(dtype)),
      shape_(std::move(shape)),
      elements_(SizeOf(shape_)),
      bytes_(CheckedAdd(CheckedMul(elements_, static_cast<int64_t>(DTypeBits(dtype_))), 7) / 8),
      loader_(std::move(loader)) {}

std::vector<std::byte> Tensor::Loaded() const {
  std::vector<std::byte> data;
  try {
    data.resize(bytes_);
  } catch (const std::bad_alloc &) {
    throw AllocationError(fmt::format("cannot allocate {} for {}", Counted(bytes_, "byte"), ToString()));
  }
  if (loader_) loader_(data);
  return data;
}

std::byte *Tensor::Load() const {
  const std::lock_guard lock(loading_);
  if (data_.size() != bytes_) {
    data_ = Loaded();
    loader_ = nullptr;
  }
  return data_.data();
}

void Tensor::Peek(const std::function<void(const void *)> &read) const {
  std::unique_lock lock(loading_);
  const std::vector<std::byte> passing = reloadable_ && data_.size() != bytes_ ? Loaded() : std::vector<std::byte>();
  lock.unlock();
  read(passing.empty() ? Load() : passing.data());
}

std::string Tensor::ToString() const { return fmt::format("Tensor({}{})", DTypeName(dtype_), ListText(shape_)); }

}  // namespace tensor
}  // namespace mindspore
