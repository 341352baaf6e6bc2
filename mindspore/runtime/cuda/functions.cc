#include "runtime/cuda/functions.h"

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "runtime/cuda/binaries.h"

namespace mindspore::runtime::cuda {

const Function &Functions::Declare(std::string text) {
  const std::lock_guard lock(mutex_);
  auto &[kept_text, function] = *by_text_.try_emplace(std::move(text)).first;
  if (function.text == nullptr) function.text = &kept_text;
  if (function.handle == nullptr && std::ranges::count(waiting_, &function) == 0) waiting_.push_back(&function);
  return function;
}

void Functions::CompileDeclared() {
  const std::lock_guard lock(mutex_);
  const std::vector<Function *> functions = std::exchange(waiting_, {});
  if (functions.empty()) return;
  std::vector<std::string> binaries(functions.size());
  std::atomic<size_t> next = 0;
  const auto compile = [&] {
    for (size_t i = next++; i < functions.size(); i = next++)
      binaries[i] = BinaryOf(*functions[i]->text, context_.architecture());
  };
  std::vector<std::future<void>> helpers(std::clamp<size_t>(std::thread::hardware_concurrency(), 1, functions.size()));
  for (std::future<void> &helper : helpers) helper = std::async(std::launch::async | std::launch::deferred, compile);
  for (std::future<void> &helper : helpers) helper.get();

  for (size_t i = 0; i < functions.size(); ++i) {
    CUmodule module = nullptr;
    CUfunction handle = nullptr;
    size_t offset = 0;
    Check(Driver().cuModuleLoadData(&module, binaries[i].data()));
    Check(Driver().cuModuleGetFunction(&handle, module, "Main"));
    Check(Driver().cuFuncGetParamInfo(handle, 0, &offset, &functions[i]->argument_bytes));
    functions[i]->handle = handle;
  }
}

}  // namespace mindspore::runtime::cuda
