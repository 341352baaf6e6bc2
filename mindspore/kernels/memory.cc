#include "kernels/memory.h"

#include <bit>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <set>

#include "utils/text.h"

namespace mindspore::kernels {
namespace {

[[noreturn]] void ThrowNoRoom(const Array &array, std::string_view where) {
  throw AllocationError(fmt::format("cannot allocate {} for {}{}", Counted(array.byte_size(), "byte"), array, where));
}

std::shared_ptr<void> HeapBlock(const Array &array) {
  void *block = std::aligned_alloc(kAlignment, (array.byte_size() / kAlignment + 1) * kAlignment);
  if (block == nullptr) ThrowNoRoom(array, "");
  return {block, std::free};
}

}  // namespace

void MemoryManager::MakeDense(Array &array) {
  array.set_space(nullptr);
  if (array.is_contiguous()) return;
  Extents order(array.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(-std::abs(array.strides()[axis]), axis); });
  array.Resize(array.shape(), order);
}

void HeapMemoryManager::allocate_memory(Array &array) {
  release_memory(array);
  MakeDense(array);
  const std::shared_ptr<void> block = HeapBlock(array);
  array.Attach(block.get(), block);
}

StaticMemoryManager::StaticMemoryManager(const std::vector<Entry> &entries) {
  std::vector<Lifetime> lifetimes;
  std::vector<size_t> sizes;
  for (const Entry &entry : entries) {
    MS_EXCEPTION_IF_NULL(entry.array);
    lifetimes.push_back(entry.lifetime);
    sizes.push_back(entry.array->byte_size());
  }
  const ArenaPlan plan = ArenaPlanner(lifetimes).Plan(sizes);
  arena_ = std::make_shared<Array>(Array::Empty(kNumberTypeUInt8, {static_cast<int64_t>(plan.bytes)}));
  for (size_t i = 0; i < entries.size(); ++i) places_[entries[i].array] = {plan.offsets[i], sizes[i]};
}

void StaticMemoryManager::allocate_memory(Array &array) {
  const auto place = places_.find(&array);
  if (place == places_.end() || place->second.bytes < array.byte_size()) {
    ThrowNoRoom(array, ": the plan has no room for it");
  }
  MakeDense(array);
  array.Attach(arena_->bytes() + place->second.offset, arena_);
}

struct BuddyMemoryManager::Pool {
  std::byte *base = nullptr;
  size_t capacity = 0;
  std::mutex mutex;
  /// Sizes and offsets.
  std::set<std::pair<size_t, size_t>> free_blocks;

  void Free(size_t size, size_t offset) {
    const std::lock_guard lock(mutex);
    for (; free_blocks.erase({size, offset ^ size}) != 0; size *= 2) offset &= ~size;
    free_blocks.emplace(size, offset);
  }
};

BuddyMemoryManager::BuddyMemoryManager(std::span<std::byte> buffer) : pool_(std::make_shared<Pool>()) {
  void *start = buffer.data();
  size_t room = buffer.size();
  if (std::align(kAlignment, kAlignment, start, room) == nullptr) return;
  pool_->base = static_cast<std::byte *>(start);
  pool_->capacity = std::bit_floor(room);
  pool_->free_blocks.emplace(pool_->capacity, 0);
}

size_t BuddyMemoryManager::free_bytes() const {
  const std::lock_guard lock(pool_->mutex);
  size_t total = 0;
  for (const auto &[size, offset] : pool_->free_blocks) total += size;
  return total;
}

void BuddyMemoryManager::allocate_memory(Array &array) {
  release_memory(array);
  MakeDense(array);
  const size_t wanted = std::bit_ceil(std::max(array.byte_size(), kAlignment));
  std::unique_lock lock(pool_->mutex);
  const auto smallest = pool_->free_blocks.lower_bound({wanted, 0});
  if (smallest == pool_->free_blocks.end()) ThrowNoRoom(array, fmt::format(" in a buffer of {}", pool_->capacity));
  const size_t offset = smallest->second;
  for (size_t size = pool_->free_blocks.extract(smallest).value().first / 2; size >= wanted; size /= 2) {
    pool_->free_blocks.emplace(size, offset + size);
  }
  lock.unlock();
  std::byte *block = pool_->base + offset;
  array.Attach(block, {block, [pool = pool_, wanted, offset](void * /*block*/) { pool->Free(wanted, offset); }});
}

struct TrackingMemoryManager::Counts {
  std::mutex mutex;
  size_t allocations = 0;
  size_t live = 0;
  size_t peak = 0;

  size_t Read(size_t Counts::*count) {
    const std::lock_guard lock(mutex);
    return this->*count;
  }
};

TrackingMemoryManager::TrackingMemoryManager() : counts_(std::make_shared<Counts>()) {}

size_t TrackingMemoryManager::allocations() const { return counts_->Read(&Counts::allocations); }
size_t TrackingMemoryManager::live_bytes() const { return counts_->Read(&Counts::live); }
size_t TrackingMemoryManager::peak_bytes() const { return counts_->Read(&Counts::peak); }

void TrackingMemoryManager::allocate_memory(Array &array) {
  release_memory(array);
  MakeDense(array);
  const std::shared_ptr<void> block = HeapBlock(array);
  const size_t bytes = array.byte_size();
  std::fill_n(static_cast<uint8_t *>(block.get()), bytes, 0xFF);
  array.Attach(block.get(), {block.get(), [counts = counts_, block, bytes](void * /*block*/) {
                               const std::lock_guard lock(counts->mutex);
                               counts->live -= bytes;
                             }});
  const std::lock_guard lock(counts_->mutex);
  ++counts_->allocations;
  counts_->live += bytes;
  counts_->peak = std::max(counts_->peak, counts_->live);
}

}  // namespace mindspore::kernels
