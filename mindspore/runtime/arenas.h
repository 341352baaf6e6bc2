#pragma once

#include "runtime/executable.h"
#include "runtime/schedule.h"

namespace mindspore::runtime {

/// The intermediate tensors of a schedule on the host, or those on the device.
class Arenas {
 public:
  Arenas(const Schedule &schedule, kernels::Environment &environment, bool on_device);

  /// Lays out a stage for the present shapes of its slots.
  void Plan(size_t stage);
  /// Gives the slots of a stage their storage, unless they still have it.
  void Attach(size_t stage);
  void Release();
  void AddUse(MemoryUse &use) const;

 private:
  struct Layout {
    kernels::ArenaPlanner planner;
    std::vector<size_t> buffer_sizes;
    /// What the plan has for each buffer.
    std::vector<size_t> rooms;
    size_t block;
    std::vector<Slot *> slots;
    kernels::ArenaPlan plan;
    /// Where the block was when the slots got their storage.
    std::optional<const std::byte *> attached_at;
  };

  kernels::Environment *environment_;
  std::vector<Layout> layouts_;
  std::vector<kernels::Array> blocks_;
};

}  // namespace mindspore::runtime
