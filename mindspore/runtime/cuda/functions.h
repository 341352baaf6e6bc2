#pragma once

#include <atomic>
#include <future>
#include <map>
#include <string>

#include "runtime/cuda/context.h"

namespace mindspore::runtime::cuda {

/// A kernel on one GPU.
struct Function {
  const std::string *text = nullptr;
  /// Null until it is loaded.
  std::atomic<CUfunction> handle = nullptr;
  size_t argument_bytes = 0;
  /// See `AwaitEarlierKernels` in source/hardware.cuh.
  bool starts_early = false;
};

/// The kernels of one GPU. Each text is compiled once, and stays for the life of the process.
class Functions {
 public:
  explicit Functions(const Context &context) : context_(context) {}

  /// Starts to compile it on another thread, while the caller goes on to other kernels and to the weights.
  const Function &Declare(std::string text);
  /// Waits for its binary. One that has failed is tried again.
  void Load(const Function &declared);

 private:
  /// With `mutex_` held. Gives nothing valid for one that is loaded.
  std::shared_future<std::string> Start(Function &function);

  const Context &context_;
  std::mutex mutex_;
  std::map<std::string, Function> by_text_;
  std::map<Function *, std::shared_future<std::string>> binaries_;
};

}  // namespace mindspore::runtime::cuda
