#include "runtime/executable.h"

#include <absl/cleanup/cleanup.h>

#include "compiler/assumptions.h"
#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "runtime/cpu/threads.h"
#include "runtime/fusion/fuse.h"
#include "runtime/program.h"
#include "runtime/signature.h"
#include "utils/text.h"
#include "utils/work.h"

namespace mindspore::runtime {
namespace {

constexpr std::string_view kLayoutPass = "layout";

compiler::LoweredGraph LowerFor(const FuncGraphPtr &graph, const CompileOptions &options, bool assumes) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw UsageError("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
  }
  for (const std::string &skipped : options.skipped_passes) {
    if (const std::vector<std::string> names = PassNames(); std::ranges::find(names, skipped) == names.end()) {
      throw UsageError(fmt::format("there is no pass called '{}', only {}", Escaped(skipped), fmt::join(names, ", ")));
    }
  }
  RegisterCpuKernels();
  compiler::LoweredGraph lowered =
    compiler::Lower(graph, options.device, !options.debug, options.skipped_passes, assumes);
  if (!options.debug && options.device == kCpu) lowered.graph = Fuse(std::move(lowered.graph), options.skipped_passes);
  return lowered;
}

}  // namespace

/// A lowered graph, ready to run.
struct Compiled {
  Compiled(const compiler::LoweredGraph &lowered, const CompileOptions &options,
           const std::shared_ptr<kernels::Environment> &environment)
      : context(lowered.context),
        signature(lowered),
        program(*lowered.graph, {options.device, environment, options.debug,
                                 std::ranges::count(options.skipped_passes, kLayoutPass) == 0}) {}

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
  State(const compiler::LoweredGraph &lowered, CompileOptions given)
      : options(std::move(given)),
        environment(std::make_shared<kernels::Environment>(options.memory, SplitAmongThreads)),
        usual(lowered, options, environment) {}

  /// The program for these arguments, and their sizes.
  std::pair<Program &, const symbolic::Bindings &> ProgramFor(std::span<const Array> arguments) {
    try {
      return {usual.program, usual.signature.Bind(arguments)};
    } catch (const BrokenAssumption &) {
      if (source == nullptr) throw;
    }
    if (!cautious) cautious.emplace(LowerFor(source, options, false), options, environment);
    return {cautious->program, cautious->signature.Bind(arguments)};
  }

  [[nodiscard]] auto TakeTurn() {
    if (turn.Take()) *environment = kernels::Environment(options.memory, SplitAmongThreads);
    return absl::Cleanup([this] { turn.Release(); });
  }

  CompileOptions options;
  std::shared_ptr<kernels::Environment> environment;
  Compiled usual;
  /// The graph as it was given, from which `cautious` is made for the first sizes that break an assumption.
  FuncGraphPtr source;
  std::optional<Compiled> cautious;
  Turn turn;
};

Executable::Executable(const FuncGraphPtr &graph, const CompileOptions &options) {
  const AtWork working;
  const compiler::LoweredGraph lowered = LowerFor(graph, options, true);
  const ThreadCount threads(options.threads);
  state_ = std::make_unique<State>(lowered, options);
  if (!options.was_traced && std::ranges::any_of(lowered.assumptions, compiler::IsAtRisk)) {
    state_->source = compiler::InlineCalls(graph);
  }
}
Executable::Executable(Executable &&other) noexcept = default;
Executable &Executable::operator=(Executable &&other) noexcept = default;
Executable::~Executable() = default;

const std::vector<compiler::NamedType> &Executable::inputs() const { return state_->usual.signature.inputs(); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs) { return Run(inputs, nullptr); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs, std::vector<StepProfile> *profile) {
  const AtWork working;
  const auto turn = state_->TakeTurn();
  const ThreadCount threads(state_->options.threads);
  const std::vector<Array> arguments = state_->usual.signature.Arrange(inputs);
  const kernels::StringScope strings;
  const auto [program, sizes] = state_->ProgramFor(arguments);
  std::vector<Array> results = program.Run(arguments, sizes, profile);
  for (Array &result : results) result = Detached(std::move(result), state_->environment->memory());
  return results;
}

MemoryUse Executable::memory_use() const {
  const AtWork working;
  const auto turn = state_->TakeTurn();
  const Program &program = state_->usual.program;
  return {program.arena_bytes(), program.PeakLiveBytes(), state_->environment->scratch_bytes()};
}

}  // namespace mindspore::runtime
