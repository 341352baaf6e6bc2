// Lets steps read weights and write their new values where they are.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "runtime/layout.h"
#include "runtime/program.h"
#include "runtime/schedule.h"

namespace mindspore::runtime {
namespace {

using Home = Slot::Home;

/// The tensor whose storage the slot is or looks at, if it is a weight or a constant.
const tensor::Tensor *TensorOf(Slot &slot) {
  const Slot &root = slot.Root();
  if (root.home != Home::kConstant) return nullptr;
  return root.resident != nullptr ? &root.resident->tensor() : root.array.source();
}

class InPlaceUpdates {
 public:
  explicit InPlaceUpdates(Schedule &schedule) : steps_(schedule.steps) {
    for (Slot &slot : schedule.slots) {
      if (slot.base != nullptr) views_[slot.base].push_back(&slot);
    }
    for (size_t position = 0; position < steps_.size(); ++position) {
      const Step &step = steps_[position];
      for (Slot *input : step.inputs) last_use_[&input->Root()] = position;
      for (Slot *output : step.outputs) producer_[output] = position;
      if (step.Applies("Assign")) writes_[TensorOf(*step.inputs[0])].push_back(position);
      // A sub-graph may read and write weights that are not among its arguments.
      if (!step.branches.empty()) after_control_flow_ = position + 1;
    }
  }

  void Run() {
    for (size_t position = after_control_flow_; position < steps_.size(); ++position) {
      if (steps_[position].Applies("Load")) ReadDirectly(position);
    }
    for (size_t position = 0; position < steps_.size(); ++position) {
      const Step &step = steps_[position];
      for (size_t i = step.Applies("Assign") ? 1 : 0; i < step.inputs.size(); ++i) {
        last_read_[TensorOf(*step.inputs[i])] = position;
      }
    }
    for (size_t position = after_control_flow_; position < steps_.size(); ++position) {
      if (steps_[position].Applies("Assign")) WriteDirectly(steps_[position]);
    }
  }

 private:
  void MakeView(Slot &slot, Slot &weight) {
    slot.home = Home::kView;
    slot.base = &weight.Root();
    for (Slot *view : views_[&slot]) view->base = slot.base;
  }

  /// A Load needs no copy if its last reader comes before the next Assign.
  void ReadDirectly(size_t position) {
    Step &load = steps_[position];
    Slot &weight = *load.inputs[0];
    Slot &copy = *load.outputs[0];
    if (load.configures || weight.home != Home::kConstant || copy.home != Home::kArena) return;
    const std::vector<size_t> &writes = writes_[TensorOf(weight)];
    const auto next_write = std::ranges::upper_bound(writes, position);
    if (next_write != writes.end() && *next_write <= last_use_[&copy]) return;
    load.kernel = nullptr;
    MakeView(copy, weight);
  }

  /// The step that computes a weight's only new value can write it there, if no later step reads the old one.
  void WriteDirectly(const Step &assign) {
    Slot &weight = *assign.inputs[0];
    Slot &value = *assign.inputs[1];
    const tensor::Tensor *tensor = TensorOf(weight);
    if (assign.configures || weight.home != Home::kConstant || tensor == nullptr || writes_[tensor].size() != 1) return;
    if (value.home != Home::kArena || !SameLayout(value, weight)) return;
    const size_t position = producer_[&value];
    Step &producer = steps_[position];
    const auto reads_it_differently = [&](Slot *input) {
      return TensorOf(*input) == tensor && !SameLayout(*input, value);
    };
    if (position < std::max(after_control_flow_, last_read_[tensor]) || !producer.may_work_in_place ||
        std::ranges::any_of(producer.inputs, reads_it_differently)) {
      return;
    }
    MakeView(value, weight);
    // It has no source, so that no kernel keeps a packed copy under the version that the weight has until the Assign.
    value.array.AliasPart(weight.array, 0);
    producer.changes = weight.resident.get();
  }

  std::vector<Step> &steps_;
  size_t after_control_flow_ = 0;
  absl::flat_hash_map<const Slot *, std::vector<Slot *>> views_;
  absl::flat_hash_map<const Slot *, size_t> last_use_;
  absl::flat_hash_map<const Slot *, size_t> producer_;
  absl::flat_hash_map<const tensor::Tensor *, std::vector<size_t>> writes_;
  absl::flat_hash_map<const tensor::Tensor *, size_t> last_read_;
};

}  // namespace

void UpdateInPlace(Schedule &schedule) {
  const auto assigns = [](const Step &step) { return step.Applies("Assign"); };
  if (std::ranges::none_of(schedule.steps, assigns)) return;
  InPlaceUpdates(schedule).Run();
  // An Assign whose result nothing reads has only to write the weight.
  absl::flat_hash_set<const Slot *> read;
  for (const Step &step : schedule.steps) {
    read.insert(step.inputs.begin(), step.inputs.end());
  }
  for (const Step &step : schedule.steps) {
    if (!assigns(step) || step.configures || step.inputs[0]->home != Home::kConstant) continue;
    Slot &result = *step.outputs[0];
    if (result.home != Home::kArena || read.contains(&result)) continue;
    result.home = Home::kView;
    result.base = step.inputs[0];
    result.array.AliasPart(result.base->array, 0);
  }
}

}  // namespace mindspore::runtime
