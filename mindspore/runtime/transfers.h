#pragma once

// Where the steps run and their tensors lie, if a device has memory of its own.

#include <absl/container/flat_hash_map.h>

#include "runtime/schedule.h"

namespace mindspore::runtime {

/// Whether a step that is not fused runs on the device. All others run their portable kernels on the host.
bool SuitsDevice(const Step &step, const kernels::Call &call, const Device &device);

/// Whether this is an If whose branches can get and give arrays in the device's memory.
bool BranchesTakeDeviceArrays(const CNode &node);
/// Whether this operand or result of such an If does so. Others mostly hold sizes and flags, which the host needs.
bool CrossesOnDevice(const Slot &slot);

/// Appends the steps that copy tensors between the host and the device.
class Transfers {
 public:
  Transfers(Schedule &schedule, const ScheduleOptions &options) : schedule_(schedule), options_(options) {}

  /// `slot` if it lies on that side, and otherwise a copy that is there for the next step.
  Slot &On(bool device, Slot &slot);
  /// `slot` on the host, and if it is copied then in storage that the caller can keep, where its layout allows.
  Slot &AsResult(Slot &slot);
  /// Where a weight lies on the device, whatever is there now.
  Slot &RoomFor(Slot &weight);

 private:
  /// A slot on the other side, for the same elements in the same order.
  Slot &Counterpart(const Slot &slot, Slot::Home home);
  Slot &Copied(Slot &slot, Slot::Home home);
  Slot &Uploaded(Slot &weight);
  /// `from` may be null.
  void AddStep(const char *op, Slot *from, Slot &to, std::function<void()> copy);

  Schedule &schedule_;
  const ScheduleOptions &options_;
  absl::flat_hash_map<const Slot *, Slot *> copies_;
};

}  // namespace mindspore::runtime
