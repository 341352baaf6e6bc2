#include "kernels/resident.h"

#include "kernels/copy.h"

namespace mindspore::kernels {

Resident::Resident(tensor::TensorPtr tensor, std::shared_ptr<MemoryManager> memory, TypeId dtype, IntSpan order)
    : tensor_(std::move(tensor)), memory_(std::move(memory)), array_(dtype) {
  array_.Resize(tensor_->shape(), order);
  memory_->allocate_memory(array_);
}

const Array &Resident::Refreshed() {
  const uint64_t version = tensor_->version();
  if (version_ == version) return array_;
  if (array_.is_contiguous() && array_.dtype() == tensor_->data_type()) {
    Upload(array_);
  } else {
    Array dense(tensor_->data_type(), tensor_->shape());
    memory_->allocate_memory(dense);
    Upload(dense);
    Copy(dense, array_);
  }
  version_ = version;
  return array_;
}

/// In pieces, so that a weight in a file never lies whole in the host's memory.
void Resident::Upload(const Array &dense) const {
  constexpr int64_t kPieceBytes = 4 << 20;
  const tensor::Tensor::Stored stored = tensor_->Open();
  const auto size = static_cast<int64_t>(dense.byte_size());
  const Array bytes = dense.Reinterpreted(kNumberTypeUInt8, Extents{size}, Extents{1});
  const Array room = Array::Empty(kNumberTypeUInt8, {std::min(size, kPieceBytes)});
  for (int64_t first = 0; first < size; first += kPieceBytes) {
    const Array piece = room.Sliced(0, 0, std::min(kPieceBytes, size - first));
    stored.whole.CopyOut(stored.part.substr(first, piece.size()), {piece.bytes(), piece.byte_size()});
    Copy(piece, bytes.Sliced(0, first, piece.size()));
  }
}

void Resident::NoteChange() {
  version_ = tensor_->ChangeElsewhere([copy = array_, memory = memory_](std::span<std::byte> data) {
    Array host(copy.dtype(), copy.shape());
    host.Attach(data.data());
    Copy(copy, host);
  });
  is_changing_ = true;
}

void Resident::ConfirmChange() {
  if (is_changing_ && version_ == tensor_->version()) NoteChange();
  is_changing_ = false;
}

std::shared_ptr<Resident> Residents::Of(const tensor::TensorPtr &tensor, const std::shared_ptr<MemoryManager> &memory,
                                        std::optional<TypeId> dtype, const Extents &order) {
  const TypeId held = dtype.value_or(tensor->data_type());
  std::weak_ptr<Resident> &kept = copies_[{tensor.get(), held, order}];
  std::shared_ptr<Resident> shared = kept.lock();
  if (shared == nullptr) kept = shared = std::make_shared<Resident>(tensor, memory, held, order);
  return shared;
}

void Residents::ConfirmChanges() {
  for (const auto &[key, kept] : copies_) {
    if (const std::shared_ptr<Resident> copy = kept.lock()) copy->ConfirmChange();
  }
}

}  // namespace mindspore::kernels
