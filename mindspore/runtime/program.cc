#include "runtime/program.h"

#include <absl/cleanup/cleanup.h>

#include <chrono>

#include "abstract/containers.h"
#include "compiler/formula_constant.h"
#include "runtime/containers.h"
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

std::vector<Array> RunBranch(const Step &step, const symbolic::Bindings &sizes) {
  std::vector<Array> arguments;
  arguments.reserve(step.inputs.size());
  for (const Slot *input : std::span(step.inputs).subspan(1)) arguments.push_back(input->array);
  return step.branches[Holds(step.inputs[0]->array) ? 0 : 1]->Run(arguments, sizes);
}

}  // namespace

Program::Program(const FuncGraph &graph, const ScheduleOptions &options, std::vector<compiler::Requirement> conditions)
    : options_(options),
      conditions_(std::move(conditions)),
      schedule_(MakeSchedule(graph, options)),
      assigns_(std::ranges::any_of(schedule_.steps, [](const Step &step) { return step.Applies("Assign"); })) {
  arenas_.emplace_back(schedule_.lifetimes, *options.environment, false);
  if (options.device_environment != nullptr)
    arenas_.emplace_back(schedule_.device_lifetimes, *options.device_environment, true);
}

MemoryUse Program::memory_use() const {
  MemoryUse use;
  for (const Arena &arena : arenas_) {
    use.arena_bytes += arena.bytes;
    use.peak_live_bytes += arena.planner.PeakLiveBytes(arena.buffer_sizes);
    use.scratch_bytes += arena.environment->scratch_bytes();
  }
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
                                std::vector<StepProfile> *profile) {
  // The caller's arrays and the results are not kept alive from here.
  const absl::Cleanup let_go = [this] {
    for (Slot *input : schedule_.inputs) input->array.Attach(nullptr);
    for (Slot *output : schedule_.outputs) output->array.Attach(nullptr);
    for (size_t i = 0; !planned_ && i < schedule_.slots.size(); ++i) {
      if (schedule_.slots[i].home == Home::kHeap) schedule_.slots[i].array.Attach(nullptr);
    }
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    Array &input = schedule_.inputs[i]->array;
    if (options_.in_branch || schedule_.inputs[i]->container != nullptr) {
      input = arguments[i];
    } else {
      if (!schedule_.inputs[i]->planned) input.Resize(arguments[i].shape());
      input.Attach(arguments[i].bytes());
    }
  }
  const Clock::time_point started = profile != nullptr ? Clock::now() : Clock::time_point();
  const auto elapsed = [&] {
    return profile != nullptr ? std::chrono::duration<double>(Clock::now() - started).count() : 0;
  };
  if (!planned_ || sizes != sizes_) {
    Plan(sizes);
    if (profile != nullptr) profile->push_back({.op = "planning", .seconds = elapsed()});
  }
  planned_ = false;
  for (Step &step : schedule_.steps) {
    // An update of the weights is made whole or not at all. The loops that come before it can still be left.
    SafePoint(!assigns_);
    const double start = elapsed();
    try {
      Execute(step);
    } catch (const Error &) {
      RethrowWithin(step.title);
    }
    if (profile == nullptr || step.is_view()) continue;
    const double seconds = elapsed() - start;
    profile->push_back(
      {step.work.op, step.work.where, start, seconds, step.work.flops.Evaluate(sizes_).value_or(0), BytesOf(step)});
  }
  planned_ = true;
  std::vector<Array> results;
  results.reserve(schedule_.outputs.size());
  for (const Slot *output : schedule_.outputs) results.push_back(output->array);
  return results;
}

void Program::Plan(const symbolic::Bindings &sizes) {
  const bool everything = !std::exchange(planned_, false);
  // The last run may have failed because its arena left no room for anything else.
  for (size_t i = 0; everything && i < arenas_.size(); ++i) arenas_[i].block = Array();
  CheckConditions(conditions_, sizes);
  sizes_ = sizes;
  values_.clear();
  for (Slot &slot : schedule_.slots) {
    slot.resized = false;
    if (slot.home == Home::kConstant || (!everything && slot.type->context() == nullptr)) continue;
    if (slot.home == Home::kFormula) {
      compiler::Materialize(*slot.type->contents(), [this](Dim dim) { return ValueOf(dim); }, slot.array);
    } else if (slot.planned) {
      kernels::Extents shape;
      for (const Dim dim : slot.type->dims()) shape.push_back(ValueOf(dim));
      slot.resized = everything || shape != slot.array.shape();
      if (slot.resized) slot.array.Resize(shape, slot.order);
    }
  }
  for (Arena &arena : arenas_) PlanArena(arena);
  for (Step &step : schedule_.steps) {
    if (step.configures) continue;
    if (step.is_view()) step.outputs[0]->array.Alias(step.inputs[0]->array);
    if (step.kernel == nullptr) continue;
    if (std::ranges::any_of(step.outputs, &Slot::resized) || std::ranges::any_of(step.inputs, &Slot::resized))
      step.kernel->prepare();
  }
}

void Program::PlanArena(Arena &arena) {
  const auto is_inside = [&](const Slot &slot) {
    return slot.home == Home::kArena && slot.on_device == arena.on_device;
  };
  for (const Slot &slot : schedule_.slots) {
    if (is_inside(slot)) arena.buffer_sizes[slot.buffer] = slot.array.byte_size();
  }
  const kernels::ArenaPlan plan = arena.planner.Plan(arena.buffer_sizes);
  if (plan.bytes > arena.block.byte_size()) {
    arena.block = Array();
    Array larger(kNumberTypeUInt8, kernels::Extents{static_cast<int64_t>(plan.bytes)});
    arena.environment->memory().allocate_memory(larger);
    arena.block = std::move(larger);
  }
  arena.bytes = plan.bytes;
  for (Slot &slot : schedule_.slots) {
    if (is_inside(slot)) slot.array.Attach(arena.block.bytes() + plan.offsets[slot.buffer]);
  }
}

int64_t Program::ValueOf(Dim dim) {
  if (dim.is_static()) return dim.value();
  if (const auto found = values_.find(dim); found != values_.end()) return found->second;
  const std::optional<int64_t> value = dim.Evaluate(sizes_);
  if (!value) throw ValueError(fmt::format("the size {} overflows or divides by zero for these inputs", dim));
  return values_[dim] = *value;
}

void Program::Execute(Step &step) {
  kernels::MemoryManager &memory = options_.environment->memory();
  if (step.kernel != nullptr) {
    if (step.configures) step.kernel->configure();
    for (Slot *output : step.outputs) {
      if (step.configures) VerifyShape(*output);
      if (step.growth) {
        step.growth->Allocate(output->array, step.inputs[0]->array, memory);
      } else if (output->home == Home::kHeap) {
        memory.allocate_memory(output->array);
      }
    }
    step.kernel->execute();
  } else if (step.container_op != nullptr) {
    step.outputs[0]->array = step.container_op(step.call);
    VerifyShape(*step.outputs[0]);
  } else if (step.is_view()) {
    step.outputs[0]->array.Alias(step.inputs[0]->array);
  } else {
    ControlFlow(step);
  }
  if (options_.debug) std::ranges::for_each(step.outputs, [this](const Slot *output) { VerifyContents(*output); });
  for (Slot *done : step.releases) memory.release_memory(done->array);
}

void Program::ControlFlow(const Step &step) {
  std::vector<Array> results =
    step.loop.op != nullptr ? RunLoop(step, sizes_, options_.environment->memory()) : RunBranch(step, sizes_);
  for (size_t i = 0; i < results.size(); ++i) {
    step.outputs[i]->array = std::move(results[i]);
    VerifyShape(*step.outputs[i]);
  }
}

void Program::VerifyShape(const Slot &slot) {
  const auto agrees = [this](Dim dim, int64_t size) { return dim.depends_on_data() || ValueOf(dim) == size; };
  if (const auto *sequence = slot.container ? slot.container->as<abstract::AbstractTensorSequence>() : nullptr) {
    const int64_t length = Sequence::Of(slot.array)->length();
    if (agrees(sequence->length(), length)) return;
    throw ValueError(
      fmt::format("its result has the length {}, but the model needs {}", length, ValueOf(sequence->length())));
  }
  if (!slot.type->has_rank() || std::ranges::equal(slot.type->dims(), slot.array.shape(), agrees)) return;
  DimVector needed;
  for (const Dim dim : slot.type->dims()) needed.push_back(dim.depends_on_data() ? dim : ValueOf(dim));
  throw ValueError(
    fmt::format("its result has the shape {}, but the model needs {}", ListText(slot.array.shape()), ListText(needed)));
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
