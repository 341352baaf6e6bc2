#pragma once

#include <memory>

#include "kernels/memory.h"

namespace mindspore::runtime {

/// The storage of a tensor that gets longer on each trip of a loop, or with each token. Each result starts with the
/// memory of the one before, which no step changes, so that appending takes constant time on average.
class Growth {
 public:
  /// The axes from the slowest in memory on, which is the one that grows. Empty for row-major.
  /// `starts` is null, or says for each sample where its new part goes, which need not be the end.
  explicit Growth(kernels::Extents order = {}, const kernels::Array *starts = nullptr)
      : order_(std::move(order)), starts_(starts) {}

  /// Gives storage to `whole`, whose first elements in memory are those of `start`.
  void Allocate(kernels::Array &whole, const kernels::Array &start, kernels::MemoryManager &memory);

 private:
  kernels::Extents order_;
  const kernels::Array *starts_;
  /// It lasts as long as a result that lies in it.
  std::weak_ptr<const kernels::Array> block_;
  /// The size of the latest result.
  size_t used_bytes_ = 0;
};

}  // namespace mindspore::runtime
