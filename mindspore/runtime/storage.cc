#include <absl/container/flat_hash_set.h>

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
    if (root.home == Slot::Home::kArena && root.on_device == step.outputs[0]->on_device &&
        root.stage == step.outputs[0]->stage && root.last_use == position &&
        std::ranges::none_of(step.inputs, reads_it_differently)) {
      return &root;
    }
  }
  return nullptr;
}

/// A slot belongs to the stage that first mentions it, or to the next if it reveals that one's sizes.
void DivideIntoStages(Schedule &schedule) {
  absl::flat_hash_set<const Slot *> seen(schedule.inputs.begin(), schedule.inputs.end());
  const auto mention = [&](std::span<Slot *const> slots) {
    for (Slot *slot : slots) {
      if (seen.insert(slot).second) slot->stage = schedule.stages.size() - 1;
    }
  };
  schedule.stages.emplace_back();
  for (size_t position = 0; position < schedule.steps.size(); ++position) {
    const Step &step = schedule.steps[position];
    mention(step.inputs);
    schedule.stages.back().end_step = position + 1;
    if (!step.late_sizes.empty()) schedule.stages.push_back({.first_step = position + 1, .end_step = position + 1});
    mention(step.outputs);
  }
  for (Slot &slot : schedule.slots) {
    if (seen.contains(&slot)) schedule.stages[slot.stage].slots.push_back(&slot);
  }
}

void ShareBlocks(Schedule &schedule) {
  std::vector<size_t> free_from;
  for (Stage &stage : schedule.stages) {
    stage.block =
      std::ranges::find_if(free_from, [&](size_t step) { return step <= stage.first_step; }) - free_from.begin();
    if (stage.block == free_from.size()) free_from.emplace_back();
    for (const Slot *slot : stage.slots) {
      if (slot->home == Slot::Home::kArena)
        free_from[stage.block] = std::max(free_from[stage.block], slot->last_use + 1);
    }
  }
}

}  // namespace

void AssignStorage(Schedule &schedule) {
  DivideIntoStages(schedule);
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
      Stage &stage = schedule.stages[output->stage];
      std::vector<kernels::Lifetime> &lifetimes = stage.lifetimes[output->on_device ? 1 : 0];
      const Slot *overwritten = Overwritable(schedule, position);
      output->buffer = overwritten != nullptr ? overwritten->buffer : lifetimes.size();
      if (overwritten == nullptr) lifetimes.push_back({position - stage.first_step});
      lifetimes[output->buffer].last = std::min(output->last_use, stage.end_step) - stage.first_step;
    }
  }
  ShareBlocks(schedule);
}

}  // namespace mindspore::runtime
