#pragma once

#include <memory>

#include "kernels/memory.h"

namespace mindspore::runtime {

/// The storage of a tensor that a loop makes longer on each trip. Each result starts with the memory of the one before,
/// which no step changes, so that appending takes constant time on average.
class Growth {
 public:
  /// Gives storage to `whole`, whose first elements in row-major order are those of `start`.
  void Allocate(kernels::Array &whole, const kernels::Array &start, kernels::MemoryManager &memory);

 private:
  /// It lasts as long as a result that lies in it.
  std::weak_ptr<const kernels::Array> block_;
  /// The size of the latest result.
  size_t used_bytes_ = 0;
};

}  // namespace mindspore::runtime
