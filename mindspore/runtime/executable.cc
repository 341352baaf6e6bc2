#include "runtime/executable.h"

#include <mutex>

#include "compiler/lower.h"
#include "kernels/strings.h"
#include "runtime/containers.h"
#include "runtime/cpu/threads.h"
#include "runtime/program.h"
#include "runtime/signature.h"

namespace mindspore::runtime {
namespace {

compiler::LoweredGraph LowerFor(const FuncGraphPtr &graph, const CompileOptions &options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw UsageError("the number of threads must be from 1 to " + std::to_string(kMaxThreads));
  }
  RegisterCpuKernels();
  return compiler::Lower(graph, options.device, !options.debug);
}

}  // namespace

struct Executable::State {
  State(const compiler::LoweredGraph &lowered, const CompileOptions &options)
      : threads(options.threads),
        context(lowered.context),
        environment(std::make_shared<kernels::Environment>(options.memory, SplitAmongThreads)),
        signature(lowered),
        program(*lowered.graph, {options.device, environment, options.debug}) {}

  int threads;
  symbolic::ContextPtr context;
  std::shared_ptr<kernels::Environment> environment;
  Signature signature;
  Program program;
  std::mutex running;
};

Executable::Executable(const FuncGraphPtr &graph, const CompileOptions &options)
    : state_(std::make_unique<State>(LowerFor(graph, options), options)) {}
Executable::Executable(Executable &&other) noexcept = default;
Executable &Executable::operator=(Executable &&other) noexcept = default;
Executable::~Executable() = default;

const std::vector<compiler::NamedType> &Executable::inputs() const { return state_->signature.inputs(); }

std::vector<Array> Executable::Run(const std::map<std::string, Array> &inputs) {
  const std::lock_guard lock(state_->running);
  const ThreadCount threads(state_->threads);
  const std::vector<Array> arguments = state_->signature.Arrange(inputs);
  const kernels::StringScope strings;
  std::vector<Array> results = state_->program.Run(arguments, state_->signature.Bind(arguments));
  for (Array &result : results) result = Detached(std::move(result), state_->environment->memory());
  return results;
}

MemoryUse Executable::memory_use() const {
  const std::lock_guard lock(state_->running);
  return {state_->program.arena_bytes(), state_->program.PeakLiveBytes(), state_->environment->scratch_bytes()};
}

}  // namespace mindspore::runtime
