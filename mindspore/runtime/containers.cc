#include "runtime/containers.h"

#include <numeric>

#include "kernels/copy.h"
#include "kernels/strings.h"
#include "utils/text.h"

namespace mindspore::runtime {

using kernels::Array;

Sequence::Sequence(std::vector<Array> tensors)
    : shared_(std::make_shared<std::vector<Array>>(std::move(tensors))), length_(shared_->size()) {}

const Sequence *Sequence::Of(const Array &array) {
  return array.dtype() == kObjectTypeList ? array.data<Sequence>() : nullptr;
}

Sequence Sequence::Inserted(int64_t position, Array tensor) const {
  const bool has_room = position == length() && length_ == shared_->size();
  Sequence longer = has_room ? *this : Sequence({tensors().begin(), tensors().end()});
  longer.shared_->insert(longer.shared_->begin() + position, std::move(tensor));
  ++longer.length_;
  return longer;
}

Sequence Sequence::Erased(int64_t position) const {
  const bool is_last = position == length() - 1;
  Sequence shorter = is_last ? *this : Sequence({tensors().begin(), tensors().end()});
  if (!is_last) shorter.shared_->erase(shorter.shared_->begin() + position);
  --shorter.length_;
  return shorter;
}

Array Sequence::Handle() const {
  const auto owner = std::make_shared<Sequence>(*this);
  return Array::View(kObjectTypeList, owner.get(), {}, {}, owner);
}

const Maps *Maps::Of(const Array &array) {
  return array.dtype() == kObjectTypeDictionary ? array.data<Maps>() : nullptr;
}

std::vector<int64_t> Maps::KeyOrder() const {
  std::vector<int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  if (keys.dtype() == kObjectTypeString) {
    std::ranges::stable_sort(order, {}, [this](int64_t i) { return kernels::TextOf(kernels::StringsIn(keys)[i]); });
  } else {
    std::ranges::stable_sort(order, {}, [this](int64_t i) { return keys.data<int64_t>()[i]; });
  }
  return order;
}

Array Maps::Handle() const {
  const auto owner = std::make_shared<Maps>(*this);
  return Array::View(kObjectTypeDictionary, owner.get(), {}, {}, owner);
}

Array EmptyOptional() { return Array(kObjectTypeOptional, kernels::Extents{0}); }

bool IsEmptyOptional(const Array &array) { return array.dtype() == kObjectTypeOptional; }

Array Retained(const Array &value, kernels::MemoryManager &memory) {
  if (Sequence::Of(value) != nullptr || Maps::Of(value) != nullptr || IsEmptyOptional(value)) return value;
  Array copy(value.dtype(), value.shape());
  memory.allocate_memory(copy);
  kernels::Copy(value, copy);
  return copy;
}

Array Detached(Array result, kernels::MemoryManager &memory) {
  const Sequence *sequence = Sequence::Of(result);
  if (sequence == nullptr) return kernels::WithOwnStrings(std::move(result));
  std::vector<Array> copies;
  copies.reserve(sequence->length());
  for (const Array &tensor : sequence->tensors()) copies.push_back(kernels::WithOwnStrings(Retained(tensor, memory)));
  return Sequence(std::move(copies)).Handle();
}

std::string ValueText(const Array &value) {
  if (const Sequence *sequence = Sequence::Of(value)) return "a sequence of " + Counted(sequence->length(), "tensor");
  if (const Maps *maps = Maps::Of(value)) {
    return fmt::format("a {}map from {} to {}", maps->is_sequence() ? "sequence of " : "",
                       DTypeName(maps->keys.dtype()), DTypeName(maps->values.dtype()));
  }
  return IsEmptyOptional(value) ? "empty" : value.ToString();
}

}  // namespace mindspore::runtime
