#include "kernels/arena_plan.h"

#include <algorithm>
#include <numeric>

#include "kernels/memory.h"
#include "utils/checked_math.h"

namespace mindspore::kernels {
namespace {

/// Beyond this many buffers at once, more are set apart, so that planning stays linear.
constexpr size_t kMaxTrackedAtOnce = 512;
constexpr size_t kMaxAttempts = 8;

size_t EndOf(size_t offset, size_t size) {
  constexpr auto kUnit = static_cast<int64_t>(kAlignment);
  return CheckedAdd(CheckedAdd(static_cast<int64_t>(offset), static_cast<int64_t>(size)), kUnit - 1) / kUnit * kUnit;
}

std::vector<uint32_t> Indices(size_t count) {
  std::vector<uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

ArenaPlanner::ArenaPlanner(std::vector<Lifetime> lifetimes)
    : lifetimes_(std::move(lifetimes)), conflicts_(lifetimes_.size()), apart_(lifetimes_.size()) {
  std::vector<uint32_t> by_start = Indices(lifetimes_.size());
  std::ranges::stable_sort(by_start, {}, [this](uint32_t i) { return lifetimes_[i].first; });
  std::vector<uint32_t> alive;
  for (const uint32_t i : by_start) {
    if (lifetimes_[i].last < lifetimes_[i].first) throw UsageError("a buffer's lifetime ends before it starts");
    steps_ = std::max(steps_, lifetimes_[i].last + 1);
    std::erase_if(alive, [&](uint32_t other) { return lifetimes_[other].last < lifetimes_[i].first; });
    apart_[i] = alive.size() == kMaxTrackedAtOnce;
    if (apart_[i]) continue;
    conflicts_[i] = alive;
    for (const uint32_t other : alive) conflicts_[other].push_back(i);
    alive.push_back(i);
  }
}

ArenaPlan ArenaPlanner::Plan(std::span<const size_t> sizes) const {
  // The best plan is hard to find. Placing the largest buffers first is nearly always close to it, and where it is not,
  // the buffers that stick out go first in another attempt.
  std::vector<uint32_t> order = Indices(sizes.size());
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return sizes[i]; });
  const size_t peak = PeakLiveBytes(sizes);
  const size_t good_enough = peak + peak / 20;
  ArenaPlan best = Place(sizes, order);
  ArenaPlan latest = best;
  for (size_t attempt = 1; attempt < kMaxAttempts && best.bytes > good_enough; ++attempt) {
    std::ranges::stable_partition(order, [&](uint32_t i) { return latest.offsets[i] + sizes[i] > good_enough; });
    latest = Place(sizes, order);
    if (latest.bytes < best.bytes) best = latest;
  }
  return best;
}

ArenaPlan ArenaPlanner::Place(std::span<const size_t> sizes, std::span<const uint32_t> order) const {
  constexpr size_t kUnplaced = ~size_t{0};
  ArenaPlan plan{std::vector<size_t>(sizes.size(), kUnplaced)};
  std::vector<std::pair<size_t, size_t>> taken;
  for (const uint32_t i : order) {
    if (apart_[i]) continue;
    taken.clear();
    for (const uint32_t other : conflicts_[i]) {
      if (plan.offsets[other] != kUnplaced) taken.emplace_back(plan.offsets[other], sizes[other]);
    }
    std::ranges::sort(taken);
    size_t offset = 0;
    for (const auto &[start, size] : taken) {
      if (offset + sizes[i] <= start) break;
      offset = std::max(offset, EndOf(start, size));
    }
    plan.offsets[i] = offset;
    plan.bytes = std::max(plan.bytes, EndOf(offset, sizes[i]));
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (apart_[i]) plan.offsets[i] = std::exchange(plan.bytes, EndOf(plan.bytes, sizes[i]));
  }
  return plan;
}

size_t ArenaPlanner::PeakLiveBytes(std::span<const size_t> sizes) const {
  if (sizes.size() != lifetimes_.size()) throw UsageError("an arena's plan needs one size for each lifetime");
  std::vector<int64_t> changes(steps_ + 1);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (!std::in_range<int64_t>(sizes[i])) throw OverflowError();
    const auto size = static_cast<int64_t>(sizes[i]);
    changes[lifetimes_[i].first] = CheckedAdd(changes[lifetimes_[i].first], size);
    changes[lifetimes_[i].last + 1] = CheckedAdd(changes[lifetimes_[i].last + 1], -size);
  }
  int64_t live = 0;
  int64_t peak = 0;
  for (const int64_t change : changes) peak = std::max(peak, live = CheckedAdd(live, change));
  return peak;
}

}  // namespace mindspore::kernels
