#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "ir/dtype/type.h"
#include "utils/shared_bytes.h"

namespace mindspore {

using ShapeVector = std::vector<int64_t>;

/// The number of elements. Throws ValueError for a negative size or an overflow.
int64_t SizeOf(std::span<const int64_t> shape);

namespace tensor {

/// A dense array in row-major order. Its memory is allocated and filled on first use, so weights cost nothing to check.
class Tensor final : public Value {
 public:
  /// Writes the elements into zeroed memory. May throw.
  using Loader = std::function<void(std::span<std::byte>)>;

  /// The elements as a part of some bytes, with any alignment.
  struct Stored {
    SharedBytes whole;
    std::string_view part;
    /// Whether they are in a file of weights, apart from the model's own.
    bool is_external = false;
  };
  /// Finds the same elements each time, which must be as many bytes as it is told. May throw.
  struct Finder {
    std::function<Stored(size_t bytes)> find;
  };

  /// Without a loader the elements are zero. Types of fewer than 8 bits are packed, and strings have no storage.
  Tensor(TypeId dtype, ShapeVector shape, Loader loader = nullptr);
  Tensor(TypeId dtype, ShapeVector shape, Finder finder);
  ~Tensor() override;

  TypeId data_type() const { return dtype_; }
  TypePtr Dtype() const { return TypeIdToType(dtype_); }
  const ShapeVector &shape() const { return shape_; }
  int64_t ElementsNum() const { return elements_; }
  /// The number of bytes.
  size_t Size() const { return bytes_; }

  /// Counts the requests for a writable pointer, so that whoever keeps a packed copy can tell when it may be stale.
  uint64_t version() const { return version_; }

  /// Writes through this pointer must be over before the tensor is next used. Later ones need a new request.
  void *data_c() {
    ++version_;
    return Load();
  }
  const void *data_c() const { return Load(); }

  /// The elements where they are now, so that those in a file need not be loaded. Valid while the tensor lives.
  Stored Open() const;

  /// Says that a device has changed the elements, and how to get them when they are next asked for. Gives the new
  /// version. Whoever has kept a pointer to the elements must ask for it again, if `AnyIsAway`.
  uint64_t ChangeElsewhere(Loader fetch);
  static bool AnyIsAway();

  std::string ToString() const override;

 private:
  std::byte *Load() const;
  void Allocate() const;

  TypeId dtype_;
  ShapeVector shape_;
  int64_t elements_;
  size_t bytes_;
  std::atomic<uint64_t> version_ = 0;
  mutable std::mutex loading_;
  /// Whether `loader_` has newer elements than `data_`.
  mutable bool is_away_ = false;
  mutable Loader loader_;
  mutable Finder finder_;
  mutable std::vector<std::byte> data_;
};
using TensorPtr = std::shared_ptr<Tensor>;

}  // namespace tensor
}  // namespace mindspore
