#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kernels/arena_plan.h"
#include "kernels/array.h"

namespace mindspore::kernels {

/// Storage starts at a multiple of this, which is a cache line and the widest vector.
constexpr size_t kAlignment = 64;

/// Gives arrays their storage. It lasts while any copy or view of the array does.
class MemoryManager {
 public:
  virtual ~MemoryManager() = default;

  /// Gives `array` room for its shape, in place of any that it had, and closes any gaps between its elements. Throws
  /// AllocationError if there is no room.
  virtual void allocate_memory(Array &array) = 0;
  virtual void release_memory(Array &array) { array.Attach(nullptr); }

 protected:
  /// Forgets where the array lay, and closes the gaps that a view may have had. The axes keep their order.
  static void MakeDense(Array &array);
};

class HeapMemoryManager final : public MemoryManager {
 public:
  void allocate_memory(Array &array) override;
};

/// One block, in which arrays that are never needed at the same time share room.
class StaticMemoryManager final : public MemoryManager {
 public:
  struct Entry {
    const Array *array;
    Lifetime lifetime;
  };

  /// Plans for the arrays' present shapes.
  explicit StaticMemoryManager(const std::vector<Entry> &entries);

  size_t arena_bytes() const { return arena_->byte_size(); }
  /// Throws AllocationError for an array that is not in the plan, or has outgrown it.
  void allocate_memory(Array &array) override;

 private:
  struct Place {
    size_t offset;
    size_t bytes;
  };

  std::shared_ptr<const Array> arena_;
  std::map<const Array *, Place> places_;
};

/// Works in the caller's buffer, which must outlive the arrays. Blocks are powers of two, and free neighbours merge.
class BuddyMemoryManager final : public MemoryManager {
 public:
  /// Uses the largest power of two that fits once the start is aligned.
  explicit BuddyMemoryManager(std::span<std::byte> buffer);

  size_t free_bytes() const;
  void allocate_memory(Array &array) override;

 private:
  struct Pool;

  std::shared_ptr<Pool> pool_;
};

/// The heap, with counts. New storage is filled with a pattern that reads as NaN, to expose what a kernel leaves out.
class TrackingMemoryManager final : public MemoryManager {
 public:
  TrackingMemoryManager();

  size_t allocations() const;
  size_t live_bytes() const;
  size_t peak_bytes() const;
  void allocate_memory(Array &array) override;

 private:
  struct Counts;

  std::shared_ptr<Counts> counts_;
};

}  // namespace mindspore::kernels
