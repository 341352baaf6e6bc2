#include "kernels/array.h"

#include <numeric>

#include "kernels/copy.h"
#include "kernels/memory.h"
#include "kernels/small_types.h"
#include "kernels/strings.h"
#include "utils/checked_math.h"
#include "utils/text.h"

namespace mindspore::kernels {
namespace {

int64_t ItemSize(TypeId dtype) {
  // The runtime passes sequences, maps and empty optionals around as arrays too.
  const bool is_handle = dtype == kObjectTypeList || dtype == kObjectTypeDictionary || dtype == kObjectTypeOptional;
  if (dtype == kObjectTypeString || is_handle) return sizeof(void *);
  return static_cast<int64_t>((DTypeBits(dtype) + 7) / 8);
}

}  // namespace

Array::Array(TypeId dtype, IntSpan shape) : dtype_(dtype), item_size_(ItemSize(dtype)) {
  if (dtype != kTypeUnknown && item_size_ == 0) {
    throw TypeError(fmt::format("tensors of dtype {} can be checked, but not computed with", DTypeName(dtype)));
  }
  Resize(shape);
}

Array Array::Empty(TypeId dtype, const Extents &shape, Order order) {
  Extents axes(shape.size());
  order == Order::kC ? std::iota(axes.begin(), axes.end(), 0) : std::iota(axes.rbegin(), axes.rend(), 0);
  Array array(dtype);
  array.Resize(shape, axes);
  HeapMemoryManager().allocate_memory(array);
  return array;
}

Array Array::View(TypeId dtype, void *data, IntSpan shape, IntSpan strides, std::shared_ptr<const void> owner) {
  if (shape.size() != strides.size()) {
    throw ValueError(fmt::format("the strides {} do not match the shape {}", ListText(strides), ListText(shape)));
  }
  Array array(dtype);
  array.Restride(shape, strides);
  array.Attach(data, std::move(owner));
  return array;
}

Array Array::FromShapeInfo(TypeId dtype, void *data, IntSpan shape_info) {
  constexpr int64_t kFixedEntries = 4;
  constexpr int64_t kEmptyFlag = 8;
  const int64_t rank = shape_info.empty() ? -1 : shape_info[0];
  if (rank < 0 || rank > (std::ssize(shape_info) - kFixedEntries) / 2 || std::ssize(shape_info) < kFixedEntries) {
    throw ValueError(fmt::format("the shape info {} is too short for its rank", ListText(shape_info)));
  }
  const IntSpan tail = shape_info.subspan(1 + 2 * rank);
  if (tail[2] != 'c' && tail[2] != 'f') {
    throw ValueError(fmt::format("the order in a shape info is 99 for 'c' or 102 for 'f', not {}", tail[2]));
  }
  const Array array = View(dtype, data, shape_info.subspan(1, rank), shape_info.subspan(1 + rank, rank));
  return (tail[0] & kEmptyFlag) != 0 && array.size() != 0 ? Array(dtype, Extents{0}) : array;
}

Array Array::FromTensor(const tensor::TensorPtr &tensor) {
  MS_EXCEPTION_IF_NULL(tensor);
  if (tensor->data_type() == kObjectTypeString) return StringsOf(tensor);
  Array array(tensor->data_type(), tensor->shape());
  if (kSubByteTypes.contains(array.dtype())) {
    HeapMemoryManager().allocate_memory(array);
    UnpackBits(static_cast<const std::byte *>(std::as_const(*tensor).data_c()), DTypeBits(array.dtype()),
               {array.bytes(), array.byte_size()});
    return array;
  }
  // A writable pointer would count as a change.
  array.Attach(const_cast<void *>(std::as_const(*tensor).data_c()), tensor);
  array.source_ = tensor.get();
  return array;
}

Array Array::Transposed(IntSpan perm) const {
  Extents axes(rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(perm, axes)) {
    throw ValueError(fmt::format("{} is no permutation of the axes of {}", ListText(perm), *this));
  }
  Extents shape;
  Extents strides;
  for (const int64_t axis : perm) {
    shape.push_back(shape_[axis]);
    strides.push_back(strides_[axis]);
  }
  Array view = *this;
  view.Restride(shape, strides);
  return view;
}

Array Array::Sliced(size_t axis, int64_t first, int64_t count, int64_t step) const {
  const auto inside = [&](int64_t position) { return position >= 0 && position < shape_[axis]; };
  if (axis >= rank() || count < 0 ||
      (count > 0 && !(inside(first) && inside(CheckedAdd(first, CheckedMul(count - 1, step)))))) {
    throw ValueError(
      fmt::format("{} positions from {} in steps of {} do not fit axis {} of {}", count, first, step, axis, *this));
  }
  Extents shape = shape_;
  Extents strides = strides_;
  shape[axis] = count;
  if (count > 1) strides[axis] *= step;
  Array view = *this;
  view.Restride(shape, strides);
  if (view.size_ != 0 && data_ != nullptr) view.data_ += first * strides_[axis] * item_size_;
  return view;
}

Array Array::BroadcastTo(IntSpan shape) const {
  Extents strides(shape.size(), 0);
  for (size_t back = 1; back <= rank(); ++back) {
    const int64_t size = shape_[rank() - back];
    if (back > shape.size() || (size != 1 && size != shape[shape.size() - back])) {
      throw ValueError(fmt::format("{} does not broadcast to {}", *this, ListText(shape)));
    }
    if (size != 1) strides[shape.size() - back] = strides_[rank() - back];
  }
  Array view = *this;
  view.Restride(shape, strides);
  return view;
}

Array Array::Reshaped(IntSpan shape) const {
  Array view = *this;
  view.Resize(shape);
  if (!contiguous_ || view.size_ != size_) {
    throw ValueError(
      fmt::format("{}{} cannot be viewed as {}", contiguous_ ? "" : "the strided ", *this, ListText(shape)));
  }
  return view;
}

Array Array::Reinterpreted(TypeId dtype, IntSpan shape, IntSpan strides) const {
  Array view = View(dtype, data_, shape, strides, owner_);
  view.space_ = space_;
  return view;
}

tensor::TensorPtr Array::ToTensor() const {
  if (dtype_ == kObjectTypeString) return StringTensor(*this);
  auto tensor = std::make_shared<tensor::Tensor>(dtype_, ShapeVector(shape_.begin(), shape_.end()));
  if (kSubByteTypes.contains(dtype_)) {
    const Array dense = Duplicate(*this);
    PackBits({dense.bytes(), dense.byte_size()}, DTypeBits(dtype_), static_cast<std::byte *>(tensor->data_c()));
    return tensor;
  }
  CopyInto(dtype_, tensor->data_c());
  return tensor;
}

std::string Array::ToString() const { return fmt::format("{}{}", DTypeName(dtype_), ListText(shape_)); }

void Array::Resize(IntSpan shape, IntSpan order) {
  Extents strides(shape.size());
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    const size_t axis = order.empty() ? i : order[i];
    strides[axis] = stride;
    stride = CheckedMul(stride, std::max<int64_t>(shape[axis], 1));
  }
  Restride(shape, strides);
}

void Array::Attach(void *data, std::shared_ptr<const void> owner) {
  data_ = static_cast<std::byte *>(data);
  owner_ = std::move(owner);
  source_ = nullptr;
}

void Array::Restride(IntSpan shape, IntSpan strides) {
  const int64_t size = SizeOf(shape);
  CheckedMul(size, item_size_);
  size_ = size;
  shape_ = Extents(shape.begin(), shape.end());
  strides_.assign(strides.begin(), strides.end());
  contiguous_ = true;
  int64_t expected = 1;
  for (size_t axis = rank(); size_ != 0 && axis-- > 0; expected *= shape_[axis]) {
    contiguous_ &= shape_[axis] == 1 || strides_[axis] == expected;
  }
}

void Array::CopyInto(TypeId dtype, void *out) const {
  if (!has_storage()) throw ValueError(fmt::format("the array {} has no storage", *this));
  Array target(dtype, shape_);
  target.Attach(out);
  Copy(*this, target);
}

}  // namespace mindspore::kernels
