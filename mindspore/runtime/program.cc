#include "runtime/program.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_set.h>

#include <chrono>

#include "abstract/containers.h"
#include "compiler/formula_constant.h"
#include "kernels/copy.h"
#include "kernels/overlap.h"
#include "runtime/containers.h"
#include "runtime/layout.h"
#include "runtime/loops.h"
#include "runtime/signature.h"
#include "utils/text.h"
#include "utils/work.h"

namespace mindspore::runtime {

using kernels::Array;
using Home = Slot::Home;

namespace {

using Clock = std::chrono::steady_clock;

int64_t BytesOf(const Step &step) {
  auto bytes = static_cast<size_t>(step.work.weight_bytes);
  for (const std::vector<Slot *> *slots : {&step.inputs, &step.outputs}) {
    for (const Slot *slot : *slots) bytes += slot->array.byte_size();
  }
  return static_cast<int64_t>(bytes);
}

void PointView(const Step &step) {
  const Array &whole = step.inputs[0]->array;
  Array &view = step.outputs[0]->array;
  if (step.outputs[0]->has_gaps && whole.bytes() != nullptr) {
    view.AliasPart(whole, step.view_offset);
  } else {
    view.Alias(whole);
  }
}

/// Brings the host's elements of the step's weights up to date, where a device has newer ones.
void FetchWeights(const Step &step) {
  for (const Slot *input : step.inputs) {
    if (input->array.source() != nullptr) input->array.source()->data_c();
  }
  for (const tensor::TensorPtr &weight : step.kept_weights) std::as_const(*weight).data_c();
}

/// Sorts the conditions by the stage in which their last size becomes known.
std::vector<std::vector<compiler::Requirement>> ByStage(const Schedule &schedule, const Program::Entry &entry) {
  std::vector<std::vector<compiler::Requirement>> staged(schedule.stages.size());
  absl::flat_hash_map<std::string, size_t> stage_of;
  for (size_t stage = 1; stage < schedule.stages.size(); ++stage) {
    for (const compiler::LateSize &size : schedule.steps[schedule.stages[stage].first_step - 1].late_sizes)
      stage_of[size.symbol] = stage;
  }
  if (stage_of.empty() && !entry.is_subgraph) return staged;
  absl::flat_hash_set<decltype(symbolic::Condition::alternatives)> seen;
  for (const compiler::Requirement &needed : entry.conditions) {
    if (!seen.insert(needed.condition.alternatives).second) continue;
    size_t stage = 0;
    for (const symbolic::Relation &relation : needed.condition.alternatives) {
      for (const Dim symbol : relation.difference.Symbols()) stage = std::max(stage, stage_of[symbol.ToString()]);
    }
    if (stage > 0 || entry.is_subgraph) staged[stage].push_back(needed);
  }
  return staged;
}

}  // namespace

/// Adds to a profile, if there is one. A step starts where the one before it ended.
class Program::Stopwatch {
 public:
  explicit Stopwatch(std::vector<StepProfile> *profile) : profile_(profile) { Restart(); }

  void Restart() {
    if (profile_ != nullptr) started_ = Clock::now();
  }
  /// `seconds` are by another clock.
  void Add(StepProfile step, std::optional<double> seconds = std::nullopt) {
    step.seconds = seconds.value_or(std::chrono::duration<double>(Clock::now() - started_).count());
    step.start = profile_->empty() ? 0 : profile_->back().start + profile_->back().seconds;
    profile_->push_back(std::move(step));
  }

 private:
  std::vector<StepProfile> *profile_;
  Clock::time_point started_;
};

Program::Program(const FuncGraph &graph, const ScheduleOptions &options, const Entry &entry)
    : options_(options),
      device_(options.device_environment != nullptr ? options.device : nullptr),
      schedule_(MakeSchedule(graph, options)),
      argument_sizes_(entry.late_sizes),
      is_subgraph_(entry.is_subgraph),
      conditions_(ByStage(schedule_, entry)),
      assigns_(std::ranges::any_of(schedule_.steps, [](const Step &step) { return step.Applies("Assign"); })) {
  for (const Step &step : schedule_.steps) {
    const Slot *target = step.Applies("Assign") ? &step.inputs[0]->Root() : nullptr;
    if (target != nullptr && target->home == Home::kConstant && !target->on_device) assigned_.push_back(&target->array);
  }
  arenas_.emplace_back(schedule_, *options.environment, false);
  if (options.device_environment != nullptr) arenas_.emplace_back(schedule_, *options.device_environment, true);
}

MemoryUse Program::memory_use() const {
  MemoryUse use;
  for (const Arenas &arenas : arenas_) arenas.AddUse(use);
  return use;
}

void Program::BeginTrips() {
  for (Step &step : schedule_.steps) {
    if (step.Applies("Concat") && step.inputs[0]->home == Home::kInput && step.outputs[0]->home == Home::kHeap &&
        step.kernel->call().Attr<int64_t>("axis") == 0) {
      step.growth.emplace();
    }
  }
}

std::vector<Array> Program::Run(std::span<const Array> arguments, const symbolic::Bindings &sizes,
                                std::vector<StepProfile> *profile) try {
  // The caller's arrays and the results are not kept alive from here.
  const absl::Cleanup let_go = [this] {
    for (Slot *input : schedule_.inputs) input->array.Attach(nullptr);
    for (Slot *output : schedule_.outputs) output->array.Attach(nullptr);
    for (size_t i = 0; !planned_ && i < schedule_.slots.size(); ++i) {
      if (schedule_.slots[i].home == Home::kHeap) schedule_.slots[i].array.Attach(nullptr);
    }
  };
  const bool everything = !std::exchange(planned_, false);
  // The last run may have failed because its arena left no room for anything else.
  if (everything) std::ranges::for_each(arenas_, &Arenas::Release);
  sizes_changed_ = everything;
  Enter(arguments, sizes);
  // An earlier step than the Assign may write the new value, which no later fetch must replace.
  for (size_t i = 0; assigns_ && tensor::Tensor::AnyIsAway() && i < schedule_.steps.size(); ++i) {
    if (schedule_.steps[i].Applies("Assign")) FetchWeights(schedule_.steps[i]);
  }
  Stopwatch stopwatch(profile);
  for (size_t number = 0; number < schedule_.stages.size(); ++number) {
    const Stage &stage = schedule_.stages[number];
    if (sizes_changed_) {
      stopwatch.Restart();
      CheckStage(number);
    }
    for (size_t i = 0; number == 0 && is_subgraph_ && i < arguments.size(); ++i) {
      if (schedule_.inputs[i]->planned) VerifyShape(*schedule_.inputs[i], arguments[i]);
    }
    if (number > 0) {
      const Step &revealing = schedule_.steps[stage.first_step - 1];
      try {
        for (const Slot *output : revealing.outputs) VerifyShape(*output, output->array);
      } catch (const Error &) {
        RethrowWithin(revealing.title);
      }
    }
    if (sizes_changed_) {
      Plan(number, everything);
      if (profile != nullptr) stopwatch.Add({.op = "planning"});
    }
    for (Arenas &arenas : arenas_) arenas.Attach(number);
    RunSteps(stage, profile);
  }
  if (device_ != nullptr) device_->ThrowFaults();
  planned_ = true;
  std::vector<Array> results;
  results.reserve(schedule_.outputs.size());
  for (const Slot *output : schedule_.outputs) results.push_back(output->array);
  return results;
} catch (const LateFault &fault) {
  throw ValueError(fault.what());  // So that the control flow around this graph adds its name.
}

void Program::RunSteps(const Stage &stage, std::vector<StepProfile> *profile) {
  Stopwatch stopwatch(profile);
  for (Step &step : std::span(schedule_.steps).subspan(stage.first_step, stage.end_step - stage.first_step)) {
    if (step.is_view()) {
      PointView(step);
      for (Slot *done : step.releases) MemoryOf(*done).release_memory(done->array);
      continue;
    }
    // An update of the weights is made whole or not at all. The loops that come before it can still be left.
    SafePoint(!assigns_);
    stopwatch.Restart();
    std::optional<double> seconds;
    try {
      if (tensor::Tensor::AnyIsAway()) FetchWeights(step);
      device_ != nullptr ? void(seconds = ExecuteWithDevice(step, profile)) : Execute(step, profile);
    } catch (const LateFault &) {
      throw;
    } catch (const Error &) {
      // What the device has found comes first, and may be the cause.
      if (device_ != nullptr) device_->ThrowFaults();
      RethrowWithin(step.title);
    }
    for (const compiler::LateSize &size : step.late_sizes) Bind(size, step.outputs[size.tensor]->array);
    // The steps of a branch stand in its place.
    if (profile == nullptr || step.branches.size() == 2) continue;
    const int64_t flops = step.late_sizes.empty() ? step.work.flops.Evaluate(sizes_).value_or(0) : 0;
    stopwatch.Add({.op = step.work.op, .where = step.work.where, .flops = flops, .bytes = BytesOf(step)}, seconds);
  }
}

void Program::CheckStage(size_t number) const try {
  CheckConditions(conditions_[number], sizes_);
} catch (const ValueError &error) {
  // No report has shown the late sizes, so the message says what they are.
  const std::string said = error.what();
  std::string message = said;
  const auto explain = [&](std::span<const compiler::LateSize> sizes, std::string_view owner) {
    for (const compiler::LateSize &size : sizes) {
      if (said.find(size.symbol + " = ") != std::string::npos)
        message += fmt::format("; {} is axis {} of {}", size.symbol, size.axis, owner);
    }
  };
  explain(argument_sizes_, "an argument");
  for (const Step &step : schedule_.steps) explain(step.late_sizes, "what " + step.title + " gives");
  throw ValueError(message);
}

void Program::Enter(std::span<const Array> arguments, const symbolic::Bindings &sizes) {
  if (sizes_changed_ || sizes != given_sizes_) {
    sizes_ = given_sizes_ = sizes;
    sizes_changed_ = true;
    values_.clear();
  }
  for (const compiler::LateSize &size : argument_sizes_) Bind(size, arguments[size.tensor]);
  for (size_t i = 0; i < arguments.size(); ++i) {
    Slot &input = *schedule_.inputs[i];
    const Array &given = arguments[i];
    const bool fits =
      (given.is_contiguous() || input.takes_any_strides) && (given.space() != nullptr) == input.on_device;
    input.array = fits && !IsOverwritten(given) ? given : CopyFor(input, given);
  }
}

bool Program::IsOverwritten(const Array &argument) const {
  return !is_subgraph_ && argument.space() == nullptr &&
         std::ranges::any_of(assigned_, [&](const Array *weight) { return kernels::MayOverlap(argument, *weight); });
}

Array Program::CopyFor(const Slot &slot, const Array &array) const {
  return slot.on_device ? Retained(array, MemoryOf(slot)) : kernels::Duplicate(array);
}

void Program::Bind(const compiler::LateSize &size, const Array &array) {
  if (size.axis >= array.rank()) throw ValueError(fmt::format("the model needs a higher rank than that of {}", array));
  const int64_t value = array.shape()[size.axis];
  const auto [entry, is_new] = sizes_.try_emplace(size.symbol, value);
  if (!is_new && std::exchange(entry->second, value) == value) return;
  sizes_changed_ = true;
  values_.clear();
}

void Program::Plan(size_t number, bool everything) {
  const Stage &stage = schedule_.stages[number];
  for (Slot *slot : stage.slots) {
    slot->resized = false;
    if (slot->home == Home::kConstant || (!everything && slot->type->context() == nullptr)) continue;
    if (slot->home == Home::kFormula) {
      compiler::Materialize(*slot->type->contents(), [this](Dim dim) { return ValueOf(dim); }, slot->array);
    } else if (slot->planned) {
      kernels::Extents shape;
      for (const Dim dim : slot->type->dims()) shape.push_back(ValueOf(dim));
      slot->resized = everything || shape != slot->planned_shape;
      if (slot->resized && slot->home != Home::kInput) slot->array.Resize(shape, slot->order);
      slot->planned_shape = std::move(shape);
    }
  }
  for (Arenas &arenas : arenas_) {
    arenas.Plan(number);
    arenas.Attach(number);
  }
  for (Step &step : std::span(schedule_.steps).subspan(stage.first_step, stage.end_step - stage.first_step)) {
    if (step.configures) continue;
    if (step.is_view() && step.outputs[0]->has_gaps) PlaceSlice(step);
    if (step.is_view()) PointView(step);
    if (step.kernel == nullptr) continue;
    if (std::ranges::any_of(step.outputs, &Slot::resized) || std::ranges::any_of(step.inputs, &Slot::resized))
      step.kernel->prepare();
  }
}

int64_t Program::ValueOf(Dim dim) {
  if (dim.is_static()) return dim.value();
  if (const auto found = values_.find(dim); found != values_.end()) return found->second;
  const std::optional<int64_t> value = dim.Evaluate(sizes_);
  if (!value) throw ValueError(fmt::format("the size {} overflows or divides by zero for these inputs", dim));
  return values_[dim] = *value;
}

kernels::MemoryManager &Program::MemoryOf(const Slot &slot) const {
  return (slot.on_device ? options_.device_environment : options_.environment)->memory();
}

std::optional<double> Program::ExecuteWithDevice(Step &step, std::vector<StepProfile> *profile) {
  // No weight may change after a fault, and a sub-graph would take one for its own.
  if (step.changes != nullptr || !step.branches.empty() || step.Applies("Assign")) device_->ThrowFaults();
  device_->BeginStep(step.title);
  const auto execute = [&] {
    Execute(step, profile);
    if (step.changes != nullptr) step.changes->NoteChange();
  };
  if (profile != nullptr && step.kernel != nullptr) return device_->Time(execute);
  execute();
  return std::nullopt;
}

void Program::Execute(Step &step, std::vector<StepProfile> *profile) {
  // Late sizes are verified once they are bound.
  const bool verifies = step.late_sizes.empty();
  if (step.kernel != nullptr) {
    if (step.configures) step.kernel->configure();
    for (Slot *output : step.outputs) {
      if (step.configures && verifies) VerifyShape(*output, output->array);
      if (step.growth) {
        step.growth->Allocate(output->array, step.inputs[0]->array, MemoryOf(*output));
      } else if (output->home == Home::kHeap) {
        MemoryOf(*output).allocate_memory(output->array);
      }
    }
    step.kernel->execute();
  } else {
    std::vector<Array> results =
      step.container_op != nullptr ? std::vector{step.container_op(step.call)} : ControlFlow(step, profile);
    for (size_t i = 0; i < results.size(); ++i) {
      if (verifies) VerifyShape(*step.outputs[i], results[i]);
      Slot &output = *step.outputs[i];
      const bool fits = results[i].is_contiguous() && (results[i].space() != nullptr) == output.on_device;
      output.array = fits ? std::move(results[i]) : CopyFor(output, results[i]);
    }
  }
  if (options_.debug) std::ranges::for_each(step.outputs, [this](const Slot *output) { VerifyContents(*output); });
  for (Slot *done : step.releases) MemoryOf(*done).release_memory(done->array);
}

std::vector<Array> Program::ControlFlow(const Step &step, std::vector<StepProfile> *profile) {
  if (step.loop.op != nullptr) return RunLoop(step, sizes_, options_.environment->memory());
  std::vector<Array> arguments;
  arguments.reserve(step.inputs.size());
  for (const Slot *input : std::span(step.inputs).subspan(1)) arguments.push_back(input->array);
  return step.branches[Holds(step.inputs[0]->array) ? 0 : 1]->Run(arguments, sizes_, profile);
}

void Program::VerifyShape(const Slot &slot, const Array &array) {
  const auto agrees = [this](Dim dim, int64_t size) { return dim.depends_on_data() || ValueOf(dim) == size; };
  if (const auto *sequence = slot.container ? slot.container->as<abstract::AbstractTensorSequence>() : nullptr) {
    const int64_t length = Sequence::Of(array)->length();
    if (agrees(sequence->length(), length)) return;
    throw ValueError(
      fmt::format("its result has the length {}, but the model needs {}", length, ValueOf(sequence->length())));
  }
  if (!slot.type->has_rank() || std::ranges::equal(slot.type->dims(), array.shape(), agrees)) return;
  DimVector needed;
  for (const Dim dim : slot.type->dims()) needed.push_back(dim.depends_on_data() ? dim : ValueOf(dim));
  throw ValueError(fmt::format("{} has the shape {}, but the model needs {}",
                               slot.home == Home::kInput ? "an argument" : "its result", ListText(array.shape()),
                               ListText(needed)));
}

void Program::VerifyContents(const Slot &slot) {
  if (!compiler::FollowsFromSizes(*slot.type)) return;
  if (!std::ranges::all_of(*slot.type->contents(), &abstract::Element::is_exact)) return;
  const Array inferred = Array::Empty(slot.array.dtype(), slot.array.shape());
  compiler::Materialize(*slot.type->contents(), [this](Dim dim) { return ValueOf(dim); }, inferred);
  const std::vector<double> real = slot.array.ToVector<double>();
  if (real == inferred.ToVector<double>()) return;
  throw ValueError(
    fmt::format("its result is {}, but was inferred as {}", ListText(real), ListText(inferred.ToVector<double>())));
}

}  // namespace mindspore::runtime
