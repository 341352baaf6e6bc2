#include "runtime/executable.h"

#include <absl/cleanup/cleanup.h>

#include "compiler/assumptions.h"
#include "compiler/labels.h"
#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "runtime/device.h"
#include "runtime/fusion/fuse.h"
#include "runtime/program.h"
#include "runtime/signature.h"
#include "utils/text.h"
#include "utils/work.h"

namespace mindspore::runtime {
namespace {

constexpr std::string_view kLayoutPass = "layout";

void CheckOptions(const CompileOptions &options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw UsageError("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
  }
  for (const std::string &skipped : options.skipped_passes) {
    if (const std::vector<std::string> names = PassNames(); std::ranges::find(names, skipped) == names.end()) {
      throw UsageError(fmt::format("there is no pass called '{}', only {}", Escaped(skipped), fmt::join(names, ", ")));
    }
  }
}

}  // namespace

/// A lowered graph, ready to run.
struct Compiled {
  Compiled(const compiler::LoweredGraph &lowered, const ScheduleOptions &options)
      : context(lowered.context), signature(lowered), program(*lowered.graph, options) {}

  symbolic::ContextPtr context;
  Signature signature;
  Program program;
};

std::vector<std::string> PassNames() {
  std::vector<std::string> names;
  for (const auto &part : {compiler::LoweringPassNames(), FusionPassNames(), {kLayoutPass}}) {
    names.insert(names.end(), part.begin(), part.end());
  }
  return names;
}

struct Executable::State {
  explicit State(CompileOptions given)
      : options(std::move(given)),
        device(DeviceFor(options.device, options.threads)),
        scheduling{.device = device.get(),
                   .environment = std::make_shared<kernels::Environment>(options.memory, device->splitter()),
                   .debug = options.debug,
                   .chooses_layouts = std::ranges::count(options.skipped_passes, kLayoutPass) == 0} {
    if (device->memory() != nullptr)
      scheduling.device_environment = std::make_shared<kernels::Environment>(device->memory());
  }

  compiler::LoweredGraph Lower(const FuncGraphPtr &graph, bool assumes) const {
    compiler::LoweredGraph lowered =
      compiler::Lower(graph, device->name(), !options.debug, options.skipped_passes, assumes);
    if (!options.debug) lowered.graph = Fuse(std::move(lowered.graph), *device, options.skipped_passes);
    return lowered;
  }

  /// The program for these arguments, and their sizes.
  std::pair<Program &, const symbolic::Bindings &> ProgramFor(std::span<const Array> arguments) {
    try {
      return {usual->program, usual->signature.Bind(arguments)};
    } catch (const BrokenAssumption &) {
      if (source == nullptr) throw;
    } catch (const BrokenLabel &) {
      if (!labels_are_hints) throw;
    }
    try {
      if (cautious) return {cautious->program, cautious->signature.Bind(arguments)};
    } catch (const BrokenLabel &) {
      cautious.reset();
    }
    if (labels_are_hints) {
      std::vector<std::vector<int64_t>> shapes;
      shapes.reserve(arguments.size());
      for (const Array &argument : arguments) shapes.emplace_back(argument.shape().begin(), argument.shape().end());
      compiler::LoosenLabels(*source, shapes);
    }
    cautious = std::make_unique<Compiled>(Lower(source, false), scheduling);
    return {cautious->program, cautious->signature.Bind(arguments)};
  }

  [[nodiscard]] auto TakeTurn() {
    if (turn.Take()) *scheduling.environment = kernels::Environment(options.memory, device->splitter());
    return absl::Cleanup([this] { turn.Release(); });
  }

  CompileOptions options;
  std::unique_ptr<Device> device;
  ScheduleOptions scheduling;
  std::unique_ptr<Compiled> usual;
  /// The graph as it was given, from which `cautious` is made for the first sizes that break an assumption or a label.
  /// Its labels only ever get looser, so that happens a few times at most.
  FuncGraphPtr source;
  bool labels_are_hints = false;
  std::unique_ptr<Compiled> cautious;
  Turn turn;
};

Executable::Executable(const FuncGraphPtr &graph, const CompileOptions &options) {
  const AtWork working;
  CheckOptions(options);
  state_ = std::make_unique<State>(options);
  const compiler::LoweredGraph lowered = state_->Lower(graph, true);
  state_->device->Launch([&] { state_->usual = std::make_unique<Compiled>(lowered, state_->scheduling); });
  if (options.was_traced) return;
  state_->labels_are_hints = graph->attrs().contains(compiler::kLabelsAreHints) && compiler::LabelsRelateSizes(*graph);
  if (state_->labels_are_hints || std::ranges::any_of(lowered.assumptions, compiler::IsAtRisk)) {
    state_->source = compiler::InlineCalls(graph);
  }
}
Executable::Executable(Executable &&other) noexcept = default;
Executable &Executable::operator=(Executable &&other) noexcept = default;
Executable::~Executable() = default;

const std::vector<compiler::NamedType> &Executable::inputs() const { return state_->usual->signature.inputs(); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs) { return Run(inputs, nullptr); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs, std::vector<StepProfile> *profile) {
  const AtWork working;
  const auto turn = state_->TakeTurn();
  const std::vector<Array> arguments = state_->usual->signature.Arrange(inputs);
  const kernels::StringScope strings;
  std::vector<Array> results;
  state_->device->Launch([&] {
    const auto [program, sizes] = state_->ProgramFor(arguments);
    results = program.Run(arguments, sizes, profile);
  });
  for (Array &result : results) result = Detached(std::move(result), state_->scheduling.environment->memory());
  return results;
}

MemoryUse Executable::memory_use() const {
  const AtWork working;
  const auto turn = state_->TakeTurn();
  return state_->usual->program.memory_use();
}

}  // namespace mindspore::runtime
