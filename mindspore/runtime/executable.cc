#include "runtime/executable.h"

#include <mutex>

#include "compiler/lower.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "runtime/cpu/threads.h"
#include "runtime/fusion/fuse.h"
#include "runtime/program.h"
#include "runtime/signature.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

constexpr std::string_view kLayoutPass = "layout";

compiler::LoweredGraph LowerFor(const FuncGraphPtr &graph, const CompileOptions &options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw UsageError("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
  }
  for (const std::string &skipped : options.skipped_passes) {
    if (const std::vector<std::string> names = PassNames(); std::ranges::find(names, skipped) == names.end()) {
      throw UsageError(fmt::format("there is no pass called '{}', only {}", Escaped(skipped), fmt::join(names, ", ")));
    }
  }
  RegisterCpuKernels();
  compiler::LoweredGraph lowered = compiler::Lower(graph, options.device, !options.debug, options.skipped_passes);
  if (!options.debug && options.device == kCpu) lowered.graph = Fuse(std::move(lowered.graph), options.skipped_passes);
  return lowered;
}

}  // namespace

std::vector<std::string> PassNames() {
  std::vector<std::string> names;
  for (const auto &part : {compiler::LoweringPassNames(), FusionPassNames(), {kLayoutPass}}) {
    names.insert(names.end(), part.begin(), part.end());
  }
  return names;
}

struct Executable::State {
  State(const compiler::LoweredGraph &lowered, const CompileOptions &options)
      : threads(options.threads),
        context(lowered.context),
        environment(std::make_shared<kernels::Environment>(options.memory, SplitAmongThreads)),
        signature(lowered),
        program(*lowered.graph, {options.device, environment, options.debug,
                                 std::ranges::count(options.skipped_passes, kLayoutPass) == 0}) {}

  int threads;
  symbolic::ContextPtr context;
  std::shared_ptr<kernels::Environment> environment;
  Signature signature;
  Program program;
  std::mutex running;
};

Executable::Executable(const FuncGraphPtr &graph, const CompileOptions &options) {
  const compiler::LoweredGraph lowered = LowerFor(graph, options);
  const ThreadCount threads(options.threads);
  state_ = std::make_unique<State>(lowered, options);
}
Executable::Executable(Executable &&other) noexcept = default;
Executable &Executable::operator=(Executable &&other) noexcept = default;
Executable::~Executable() = default;

const std::vector<compiler::NamedType> &Executable::inputs() const { return state_->signature.inputs(); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs) { return Run(inputs, nullptr); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs, std::vector<StepProfile> *profile) {
  const std::lock_guard lock(state_->running);
  const ThreadCount threads(state_->threads);
  const std::vector<Array> arguments = state_->signature.Arrange(inputs);
  const kernels::StringScope strings;
  std::vector<Array> results = state_->program.Run(arguments, state_->signature.Bind(arguments), profile);
  for (Array &result : results) result = Detached(std::move(result), state_->environment->memory());
  return results;
}

MemoryUse Executable::memory_use() const {
  const std::lock_guard lock(state_->running);
  return {state_->program.arena_bytes(), state_->program.PeakLiveBytes(), state_->environment->scratch_bytes()};
}

}  // namespace mindspore::runtime
