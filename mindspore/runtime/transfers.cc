#include "runtime/transfers.h"

#include "ops/primitive_c.h"

namespace mindspore::runtime {
namespace {

class TransferKernel final : public kernels::Kernel {
 public:
  TransferKernel(kernels::Call call, std::function<void(const kernels::Call &)> copy)
      : Kernel(std::move(call)), copy_(std::move(copy)) {}

 private:
  void Run() const override {
    if (call().Out().size() != 0) copy_(call());
  }

  std::function<void(const kernels::Call &)> copy_;
};

}  // namespace

bool SuitsDevice(const Step &step, const kernels::Call &call, const Device &device) {
  // A rule reads its operands, and the weights that a graph updates are the host's.
  if (step.configures || call.op().def().impure) return false;
  const auto holds_strings = [](const Slot *slot) { return slot->array.dtype() == kObjectTypeString; };
  const auto holds_sizes = [](const Slot *slot) { return slot->type->contents() != nullptr; };
  if (std::ranges::any_of(step.inputs, holds_strings) || std::ranges::any_of(step.outputs, holds_strings) ||
      std::ranges::any_of(step.outputs, holds_sizes)) {
    return false;
  }
  const kernels::KernelDef *kernel = kernels::FindKernel(call.op().def().name, device.name(), call.KernelDType());
  return kernel != nullptr && kernel->device == device.name();
}

// NOLINTNEXTLINE(misc-no-recursion): the base of a view is no view
Slot &Transfers::On(bool device, Slot &slot) {
  if (slot.on_device == device) return slot;
  if (slot.home == Slot::Home::kConstant) return Uploaded(slot);
  if (slot.home == Slot::Home::kView) {
    Slot &base = On(device, *slot.base);
    Slot &view = Counterpart(slot, Slot::Home::kView);
    view.base = &base;
    schedule_.steps.push_back({.inputs = {&base}, .outputs = {&view}});
    return view;
  }
  Slot *&copy = copies_[&slot];
  if (copy == nullptr) copy = &Copied(slot, Slot::Home::kArena);
  return *copy;
}

Slot &Transfers::AsResult(Slot &slot) {
  return slot.on_device && slot.order.empty() ? Copied(slot, Slot::Home::kHeap) : On(false, slot);
}

Slot &Transfers::Counterpart(const Slot &slot, Slot::Home home) {
  return schedule_.slots.emplace_back(Slot{.home = home,
                                           .type = slot.type,
                                           .array = kernels::Array(slot.array.dtype()),
                                           .planned = true,
                                           .on_device = !slot.on_device,
                                           .order = slot.order});
}

Slot &Transfers::Copied(Slot &slot, Slot::Home home) {
  Slot &copy = Counterpart(slot, home);
  const auto move = copy.on_device ? &DeviceMemory::Upload : &DeviceMemory::Download;
  AddStep(copy.on_device ? "Upload" : "Download", slot, copy,
          [memory = options_.device->memory(), move](const kernels::Call &call) {
            std::invoke(move, *memory, call.In(0), call.Out());
          });
  return copy;
}

Slot &Transfers::Uploaded(Slot &weight) {
  const std::shared_ptr<DeviceMemory> memory = options_.device->memory();
  Weight &kept = weights_[&weight];
  if (kept.copy == nullptr) {
    kept.copy = &Counterpart(weight, Slot::Home::kConstant);
    kept.copy->array.Resize(weight.array.shape());
    memory->allocate_memory(kept.copy->array);
  }
  // Before each use, since the graph itself may have assigned to it.
  AddStep("UploadIfChanged", weight, *kept.copy, [memory, copied = kept.version](const kernels::Call &call) {
    const uint64_t version = call.In(0).source() != nullptr ? call.In(0).source()->version() : 0;
    if (*copied == version) return;
    memory->Upload(call.In(0), call.Out());
    *copied = version;
  });
  return *kept.copy;
}

void Transfers::AddStep(const char *op, Slot &from, Slot &to, const std::function<void(const kernels::Call &)> &copy) {
  kernels::Call call{.bound_op = kernels::Bind(ops::PrimitiveC("Identity")),
                     .inputs = {&from.array},
                     .outputs = {&to.array},
                     .environment = options_.environment};
  schedule_.steps.push_back({.title = to.on_device ? "a copy to the device" : "a copy from the device",
                             .inputs = {&from},
                             .outputs = {&to},
                             .kernel = std::make_unique<TransferKernel>(std::move(call), copy),
                             .work = {.op = op}});
}

}  // namespace mindspore::runtime
