#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/memory.h"

namespace mindspore::kernels {

/// Works on the items from `begin` to before `end`. It must not throw, nor take scratch memory.
using RangeBody = absl::FunctionRef<void(int64_t begin, int64_t end)>;
/// Covers the items from 0 to before `count`, perhaps on several threads.
using Splitter = void (*)(int64_t count, RangeBody body);

/// What running kernels share: threads, and memory for temporaries. One kernel at a time may use it.
class Environment {
 public:
  /// Without `memory` temporaries come from the heap, and without `splitter` all runs on the calling thread.
  explicit Environment(std::shared_ptr<MemoryManager> memory = nullptr, Splitter splitter = nullptr);

  MemoryManager &memory() const { return *memory_; }
  Splitter splitter() const { return splitter_; }

  /// An uninitialised array that lasts until the kernel returns. Its memory is kept for the next one.
  Array Scratch(TypeId dtype, IntSpan shape, IntSpan order = {});
  template <typename T>
  std::span<T> Scratch(int64_t count) {
    return {Scratch(kNumberTypeUInt8, Extents{count, sizeof(T)}).template data<T>(), static_cast<size_t>(count)};
  }
  size_t scratch_bytes() const { return block_.byte_size(); }

 private:
  friend class Kernel;

  /// Brackets a kernel's run.
  size_t Enter();
  void Leave(size_t mark);
  void Consolidate();

  std::shared_ptr<MemoryManager> memory_;
  Splitter splitter_;
  Array block_;
  /// What did not fit the block. The block then grows, so that the next run needs none.
  std::vector<Array> overflow_;
  size_t used_ = 0;
  size_t most_used_ = 0;
  size_t depth_ = 0;
};

/// Runs `body` over `count` items, on several threads if `cost`, about the elements touched for each, makes that pay.
inline void ParallelFor(Splitter splitter, int64_t count, int64_t cost, RangeBody body) {
  constexpr double kWorthSplitting = 32768;
  const bool split =
    splitter != nullptr && count > 1 && static_cast<double>(count) * static_cast<double>(cost) >= kWorthSplitting;
  split ? splitter(count, body) : body(0, count);
}

}  // namespace mindspore::kernels
