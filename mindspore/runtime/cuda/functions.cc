#include "runtime/cuda/functions.h"

#include <utility>

#include "runtime/cuda/binaries.h"

namespace mindspore::runtime::cuda {

const Function &Functions::Declare(std::string text) {
  const std::lock_guard lock(mutex_);
  auto &[kept_text, function] = *by_text_.try_emplace(std::move(text)).first;
  if (function.text == nullptr) function.text = &kept_text;
  Start(function);
  return function;
}

std::shared_future<std::string> Functions::Start(Function &function) {
  if (function.handle != nullptr) return {};
  std::shared_future<std::string> &binary = binaries_[&function];
  if (!binary.valid()) {
    binary = std::async(std::launch::async | std::launch::deferred,
                        [this, &function] { return BinaryOf(*function.text, context_.architecture()); });
  }
  return binary;
}

void Functions::Load(const Function &declared) {
  constexpr int kFirstToStartEarly = 90;
  std::unique_lock lock(mutex_);
  Function &function = by_text_.at(*declared.text);
  const std::shared_future<std::string> compiled = Start(function);
  if (!compiled.valid()) return;
  // Other threads have kernels that are ready.
  lock.unlock();
  compiled.wait();
  lock.lock();
  binaries_.erase(&function);
  if (function.handle != nullptr) return;
  const std::string &binary = compiled.get();
  CUmodule module = nullptr;
  CUfunction handle = nullptr;
  size_t offset = 0;
  Check(Driver().cuModuleLoadData(&module, binary.data()));
  Check(Driver().cuModuleGetFunction(&handle, module, "Main"));
  Check(Driver().cuFuncGetParamInfo(handle, 0, &offset, &function.argument_bytes));
  function.starts_early = context_.architecture() >= kFirstToStartEarly;
  function.handle = handle;
}

}  // namespace mindspore::runtime::cuda
