// Checks, compiles and runs the ONNX files of a folder on several threads at once, for ThreadSanitizer.

#include <fmt/format.h>

#include <atomic>
#include <thread>

#include "formats/onnx/model.h"
#include "kernels/copy.h"
#include "runtime/executable.h"

namespace mindspore {
namespace {

constexpr int kThreads = 4;
// OpenMP's runtime is not instrumented, so whatever it hands to its own threads would pass for a race.
const runtime::CompileOptions kOptions{.threads = 1};

/// Zeros for each input, with `size` for every size that is no number.
std::map<std::string, kernels::Array> Zeros(const runtime::Executable &executable, int64_t size) {
  std::map<std::string, kernels::Array> inputs;
  for (const compiler::NamedType &input : executable.inputs()) {
    const auto *type = input.type->as<abstract::AbstractTensor>();
    if (type == nullptr || !type->has_rank() || type->dtype() == kObjectTypeString) continue;
    kernels::Extents shape;
    for (const Dim dim : type->dims()) shape.push_back(dim.is_static() ? dim.value() : size);
    const kernels::Array zeros = kernels::Array::Empty(type->dtype(), shape);
    std::fill_n(zeros.bytes(), zeros.byte_size(), std::byte{});
    inputs.emplace(input.name, zeros);
  }
  return inputs;
}

/// How many threads got through. The others met a faulty model, or sizes that it does not take.
int Exercise(const std::filesystem::path &path) {
  std::atomic<int> finished = 0;
  const auto on_all_threads = [&](const auto &work) {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 1; i <= kThreads; ++i) {
      threads.emplace_back([&, i] {
        try {
          work(i);
          ++finished;
        } catch (const Error &) {
          return;
        }
      });
    }
  };
  // Separate models come first, so that whatever is set up on first use is raced for.
  on_all_threads([&](int size) {
    runtime::Executable own(onnx::Model::Load(path).graph(), kOptions);
    own.Run(Zeros(own, size));
  });
  if (finished == 0) return 0;
  runtime::Executable shared(onnx::Model::Load(path).graph(), kOptions);
  on_all_threads([&](int size) { shared.Run(Zeros(shared, size)); });
  return finished;
}

}  // namespace
}  // namespace mindspore

int main(int count, char **arguments) {  // NOLINT(bugprone-exception-escape): That is a finding too.
  if (count != 2) return 2;
  int models = 0;
  int runs = 0;
  for (const std::filesystem::path &path : std::filesystem::directory_iterator(arguments[1])) {
    ++models;
    runs += mindspore::Exercise(path);
  }
  fmt::print("{} models, {} runs\n", models, runs);
  return runs > 0 ? 0 : 1;
}
