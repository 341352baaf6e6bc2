#include "runtime/layout.h"
#include "runtime/program.h"
#include "runtime/schedule.h"

namespace mindspore::runtime {
namespace {

/// The input of step number `position` whose buffer its output can take over, or null.
const Slot *Overwritable(const Schedule &schedule, size_t position) {
  const Step &step = schedule.steps[position];
  if (!step.may_work_in_place) return nullptr;
  for (Slot *input : step.inputs) {
    const Slot &root = input->Root();
    const auto reads_it_differently = [&](Slot *other) {
      return &other->Root() == &root && !SameLayout(*other, *step.outputs[0]);
    };
    if (root.home == Slot::Home::kArena && root.on_device == step.outputs[0]->on_device && root.last_use == position &&
        std::ranges::none_of(step.inputs, reads_it_differently)) {
      return &root;
    }
  }
  return nullptr;
}

}  // namespace

void AssignStorage(Schedule &schedule) {
  for (size_t position = 0; position < schedule.steps.size(); ++position) {
    for (Slot *input : schedule.steps[position].inputs) input->Root().last_use = position;
    for (Slot *output : schedule.steps[position].outputs) output->Root().last_use = position;
  }
  for (Slot *output : schedule.outputs) output->last_use = schedule.steps.size();

  for (size_t position = 0; position < schedule.steps.size(); ++position) {
    for (Slot *output : schedule.steps[position].outputs) {
      if (output->home == Slot::Home::kHeap && output->last_use < schedule.steps.size()) {
        schedule.steps[output->last_use].releases.push_back(output);
      }
      if (output->home != Slot::Home::kArena) continue;
      std::vector<kernels::Lifetime> &lifetimes = output->on_device ? schedule.device_lifetimes : schedule.lifetimes;
      const Slot *overwritten = Overwritable(schedule, position);
      output->buffer = overwritten != nullptr ? overwritten->buffer : lifetimes.size();
      if (overwritten == nullptr) lifetimes.push_back({position});
      lifetimes[output->buffer].last = output->last_use;
    }
  }
}

}  // namespace mindspore::runtime
