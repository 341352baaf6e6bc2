#pragma once

#include <functional>
#include <vector>

#include "runtime/cuda/functions.h"

namespace mindspore::runtime::cuda {

using Words = std::vector<int64_t>;

/// A launch of one of our kernels, or a call of a library.
struct Command {
  /// Null for a library.
  const Function *function = nullptr;
  unsigned blocks = 0;
  unsigned threads = 0;
  /// The kernel's arguments, or all that decides what the library does.
  Words words;
  std::function<void(CUstream)> call;

  void Issue(CUstream stream) {
    if (function == nullptr) return call(stream);
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig launch{blocks, 1, 1, threads, 1, 1, 0, stream, &early, function->starts_early ? 1U : 0U};
    void *arguments = words.data();
    Check(Driver().cuLaunchKernelEx(&launch, function->handle, &arguments, nullptr));
  }
};

}  // namespace mindspore::runtime::cuda
