#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "runtime/cuda/context.h"

namespace mindspore::runtime::cuda {

/// A kernel on one GPU.
struct Function {
  const std::string *text = nullptr;
  /// Null until it is compiled.
  std::atomic<CUfunction> handle = nullptr;
  size_t argument_bytes = 0;
};

/// The kernels of one GPU. Each text is compiled once, and stays for the life of the process.
class Functions {
 public:
  explicit Functions(const Context &context) : context_(context) {}

  /// Compiles nothing yet, so that many can be compiled at once.
  const Function &Declare(std::string text);
  /// Compiles and loads all that have been declared, on several threads. Those that fail are tried again when they are
  /// next declared.
  void CompileDeclared();

 private:
  const Context &context_;
  std::mutex mutex_;
  std::map<std::string, Function> by_text_;
  std::vector<Function *> waiting_;
};

}  // namespace mindspore::runtime::cuda
