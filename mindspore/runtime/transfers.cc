#include "runtime/transfers.h"

#include "compiler/effects.h"
#include "kernels/copy.h"
#include "ops/primitive_c.h"

namespace mindspore::runtime {
namespace {

class TransferKernel final : public kernels::Kernel {
 public:
  TransferKernel(kernels::Call call, std::function<void()> copy) : Kernel(std::move(call)), copy_(std::move(copy)) {}

 private:
  void Run() const override {
    if (call().Out().size() != 0) copy_();
  }

  std::function<void()> copy_;
};

}  // namespace

bool BranchesTakeDeviceArrays(const CNode &node) {
  return node.IsApply(prim::kPrimIf) && compiler::LateSizes::Of(node) == nullptr && !compiler::Assigns(node);
}

bool CrossesOnDevice(const Slot &slot) {
  return slot.planned && kFloatTypes.contains(slot.type->dtype()) && slot.type->contents() == nullptr &&
         slot.type->dims().size() <= kMaxRankOnDevice;
}

bool SuitsDevice(const Step &step, const kernels::Call &call, const Device &device) {
  // A rule reads its operands. A sub-graph that assigns gets its arguments on the host.
  if (step.configures || (call.op().def().name == "Assign" && step.inputs[0]->home != Slot::Home::kConstant))
    return false;
  const auto fits = [](const Slot *slot) {
    return slot->array.dtype() != kObjectTypeString && slot->type->dims().size() <= kMaxRankOnDevice;
  };
  const auto holds_sizes = [](const Slot *slot) { return slot->type->contents() != nullptr; };
  if (!std::ranges::all_of(step.inputs, fits) || !std::ranges::all_of(step.outputs, fits) ||
      std::ranges::any_of(step.outputs, holds_sizes)) {
    return false;
  }
  const kernels::KernelDef *kernel = kernels::FindKernel(call.op().def().name, device.name(), call.KernelDType());
  return kernel != nullptr && kernel->device == device.name() && device.CanRun(call);
}

// NOLINTNEXTLINE(misc-no-recursion): the base of a view is no view
Slot &Transfers::On(bool device, Slot &slot) {
  if (slot.on_device == device) return slot;
  if (slot.home == Slot::Home::kConstant) return Uploaded(slot);
  if (slot.home == Slot::Home::kView && !slot.has_gaps) {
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
  AddStep(copy.on_device ? "Upload" : "Download", &slot, copy, [&slot, &copy] { Copy(slot.array, copy.array); });
  return copy;
}

Slot &Transfers::RoomFor(Slot &weight) {
  Slot *&copy = copies_[&weight];
  if (copy != nullptr) return *copy;
  auto *source = const_cast<tensor::Tensor *>(weight.array.source());
  copy = &Counterpart(weight, Slot::Home::kConstant);
  copy->resident = options_.device->weights().Of(
    source != nullptr ? source->cast<tensor::TensorPtr>() : weight.array.ToTensor(), options_.device->memory());
  copy->array = copy->resident->array();
  return *copy;
}

Slot &Transfers::Uploaded(Slot &weight) {
  Slot &copy = RoomFor(weight);
  // Before each use, since the host may have assigned to it.
  AddStep("UploadIfChanged", nullptr, copy, [&copy] { copy.resident->Refreshed(); });
  return copy;
}

void Transfers::AddStep(const char *op, Slot *from, Slot &to, std::function<void()> copy) {
  kernels::Call call{.bound_op = kernels::Bind(ops::PrimitiveC("Identity")),
                     .outputs = {&to.array},
                     .environment = options_.environment};
  schedule_.steps.push_back({.title = to.on_device ? "a copy to the device" : "a copy from the device",
                             .inputs = from != nullptr ? std::vector{from} : std::vector<Slot *>(),
                             .outputs = {&to},
                             .kernel = std::make_unique<TransferKernel>(std::move(call), std::move(copy)),
                             .work = {.op = op}});
}

}  // namespace mindspore::runtime
