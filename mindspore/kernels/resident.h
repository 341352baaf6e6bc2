#pragma once

// Weights in the memory of a device.

#include <map>
#include <optional>

#include "kernels/memory.h"

namespace mindspore::kernels {

/// A copy of a weight or a constant that follows its version.
class Resident {
 public:
  /// `order` is that of the axes in memory, as for `Array::Resize`.
  Resident(tensor::TensorPtr tensor, std::shared_ptr<MemoryManager> memory, TypeId dtype, IntSpan order);

  const tensor::Tensor &tensor() const { return *tensor_; }
  /// It stays where it is. Its elements may be stale.
  const Array &array() const { return array_; }
  /// The same, with the present elements.
  const Array &Refreshed();
  /// Says that the device writes to the copy. The host gets the new elements only when it asks for them.
  void NoteChange();
  /// Says so again once the writes are issued, since another thread may have fetched the elements in between.
  void ConfirmChange();

 private:
  void Upload(const Array &dense) const;

  tensor::TensorPtr tensor_;
  std::shared_ptr<MemoryManager> memory_;
  Array array_;
  std::optional<uint64_t> version_;
  bool is_changing_ = false;
};

/// Lets all the steps of an executable share one copy.
class Residents {
 public:
  /// By default in the tensor's own dtype, and row-major.
  std::shared_ptr<Resident> Of(const tensor::TensorPtr &tensor, const std::shared_ptr<MemoryManager> &memory,
                               std::optional<TypeId> dtype = std::nullopt, const Extents &order = {});
  void ConfirmChanges();

 private:
  std::map<std::tuple<const tensor::Tensor *, TypeId, Extents>, std::weak_ptr<Resident>> copies_;
};

}  // namespace mindspore::kernels
