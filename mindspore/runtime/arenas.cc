#include "runtime/arenas.h"

#include <numeric>

namespace mindspore::runtime {
namespace {

/// As fractions of a buffer.
constexpr size_t kCreep = 32;
constexpr size_t kSpare = 16;

kernels::Array BlockOf(size_t bytes) {
  return kernels::Array(kNumberTypeUInt8, kernels::Extents{static_cast<int64_t>(bytes)});
}

}  // namespace

Arenas::Arenas(const Schedule &schedule, kernels::Environment &environment, bool on_device)
    : environment_(&environment) {
  for (const Stage &stage : schedule.stages) {
    const std::vector<kernels::Lifetime> &lifetimes = stage.lifetimes[on_device ? 1 : 0];
    layouts_.push_back({kernels::ArenaPlanner(lifetimes), std::vector<size_t>(lifetimes.size()),
                        std::vector<size_t>(lifetimes.size()), stage.block});
    std::ranges::copy_if(stage.slots, std::back_inserter(layouts_.back().slots), [on_device](const Slot *slot) {
      return slot->home == Slot::Home::kArena && slot->on_device == on_device;
    });
    if (stage.block == blocks_.size()) blocks_.push_back(BlockOf(0));
  }
}

void Arenas::Plan(size_t stage) {
  Layout &layout = layouts_[stage];
  if (std::ranges::none_of(layout.slots, &Slot::resized)) return;
  for (const Slot *slot : layout.slots) layout.buffer_sizes[slot->buffer] = slot->array.byte_size();
  // A decoder's buffers creep up with each token, so those that do get room to spare.
  bool fits = !layout.plan.offsets.empty();
  for (size_t i = 0; i < layout.rooms.size(); ++i) {
    const size_t size = layout.buffer_sizes[i];
    size_t &room = layout.rooms[i];
    if (size <= room && room - size <= size / kSpare) continue;
    room = size > room && size - room <= room / kCreep ? size + size / kSpare : size;
    fits = false;
  }
  if (fits) return;
  layout.plan = layout.planner.Plan(layout.rooms);
  layout.attached_at.reset();
}

void Arenas::Attach(size_t stage) {
  Layout &layout = layouts_[stage];
  kernels::Array &block = blocks_[layout.block];
  if (layout.plan.bytes > block.byte_size()) {
    block = BlockOf(0);
    kernels::Array larger = BlockOf(layout.plan.bytes);
    environment_->memory().allocate_memory(larger);
    block = std::move(larger);
  }
  if (layout.attached_at == block.bytes()) return;
  for (Slot *slot : layout.slots) slot->array.AliasPart(block, layout.plan.offsets[slot->buffer]);
  layout.attached_at = block.bytes();
}

void Arenas::Release() {
  std::ranges::fill(blocks_, BlockOf(0));
  for (Layout &layout : layouts_) layout.attached_at.reset();
}

void Arenas::AddUse(MemoryUse &use) const {
  std::vector<size_t> needed(blocks_.size());
  size_t peak = 0;
  for (const Layout &layout : layouts_) {
    needed[layout.block] = std::max(needed[layout.block], layout.plan.bytes);
    peak = std::max(peak, layout.planner.PeakLiveBytes(layout.buffer_sizes));
  }
  use.arena_bytes += std::reduce(needed.begin(), needed.end());
  use.peak_live_bytes += peak;
  use.scratch_bytes += environment_->scratch_bytes();
}

}  // namespace mindspore::runtime
