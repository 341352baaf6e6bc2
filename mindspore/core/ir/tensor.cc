#include "ir/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <utility>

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

std::atomic<size_t> tensors_away = 0;

TypeId Concrete(TypeId dtype) {
  if (dtype == kNumberTypeInt) return kNumberTypeInt32;
  if (dtype == kNumberTypeUInt) return kNumberTypeUInt32;
  if (dtype == kNumberTypeFloat) return kNumberTypeFloat32;
  if (dtype != kObjectTypeString && DTypeBits(dtype) == 0) {
    throw TypeError(fmt::format("the type id {} is no element type", static_cast<int>(dtype)));
  }
  return dtype;
}

/// Touching new memory takes several times as long in small pages.
void AskForHugePages(std::span<std::byte> untouched) {
  constexpr size_t kHugePage = 2 << 20;
  void *start = untouched.data();
  size_t size = untouched.size();
  if (std::align(kHugePage, kHugePage, start, size) != nullptr) madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
}

}  // namespace

Tensor::Tensor(TypeId dtype, ShapeVector shape, Loader loader)
    : dtype_(Concrete(dtype)),
      shape_(std::move(shape)),
      elements_(SizeOf(shape_)),
      bytes_(CheckedAdd(CheckedMul(elements_, static_cast<int64_t>(DTypeBits(dtype_))), 7) / 8),
      loader_(std::move(loader)) {}

Tensor::Tensor(TypeId dtype, ShapeVector shape, Finder finder) : Tensor(dtype, std::move(shape)) {
  finder_ = std::move(finder);
}

Tensor::~Tensor() {
  if (is_away_) --tensors_away;
}

uint64_t Tensor::ChangeElsewhere(Loader fetch) {
  const std::lock_guard lock(loading_);
  Allocate();
  if (!std::exchange(is_away_, true)) ++tensors_away;
  loader_ = std::move(fetch);
  return ++version_;
}

bool Tensor::AnyIsAway() { return tensors_away != 0; }

std::byte *Tensor::Load() const {
  const std::lock_guard lock(loading_);
  Allocate();
  if (is_away_) {
    loader_(data_);
    loader_ = nullptr;
    is_away_ = false;
    --tensors_away;
  }
  return data_.data();
}

void Tensor::Allocate() const {
  if (data_.size() == bytes_) return;
  // A file that lacks the elements is refused before room is made for them.
  const Stored stored = finder_.find ? finder_.find(bytes_) : Stored();
  std::vector<std::byte> data;
  try {
    data.reserve(bytes_);
    AskForHugePages({data.data(), bytes_});
    data.resize(bytes_);
  } catch (const std::bad_alloc &) {
    throw AllocationError(fmt::format("cannot allocate {} for {}", Counted(bytes_, "byte"), ToString()));
  }
  if (loader_) loader_(data);
  stored.whole.CopyOut(stored.part, data);
  data_ = std::move(data);
  loader_ = nullptr;
  finder_ = {};
}

Tensor::Stored Tensor::Open() const {
  if (const std::lock_guard lock(loading_); finder_.find) return finder_.find(bytes_);
  const std::string_view loaded(reinterpret_cast<const char *>(Load()), bytes_);
  return {{loaded}, loaded};
}

std::string Tensor::ToString() const { return fmt::format("Tensor({}{})", DTypeName(dtype_), ListText(shape_)); }

}  // namespace tensor
}  // namespace mindspore
