#include "runtime/cuda/functions.h"

#include <absl/cleanup/cleanup.h>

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

void Functions::Load(const Function &function) {
  const std::lock_guard lock(mutex_);
  Function &own = by_text_.at(*function.text);
  Start(own);
  if (own.handle == nullptr) Finish(own);
}

void Functions::LoadAll() {
  const std::lock_guard lock(mutex_);
  // No thread may outlive the run, even after a failure.
  const absl::Cleanup wait = [this] { binaries_.clear(); };
  while (!binaries_.empty()) Finish(*binaries_.begin()->first);
}

void Functions::Start(Function &function) {
  if (function.handle != nullptr || binaries_.contains(&function)) return;
  binaries_[&function] = std::async(std::launch::async | std::launch::deferred,
                                    [this, &function] { return BinaryOf(*function.text, context_.architecture()); });
}

void Functions::Finish(Function &function) {
  constexpr int kFirstToStartEarly = 90;
  const std::string binary = binaries_.extract(&function).mapped().get();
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
