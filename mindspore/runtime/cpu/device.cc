#include "runtime/cpu/device.h"

#include <absl/container/flat_hash_set.h>

#include <mutex>

#include "kernels/kept_ops.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/instruction_sets.h"
#include "runtime/cpu/threads.h"

namespace mindspore::runtime {
namespace {

/// Filled once, before any is looked for.
absl::flat_hash_set<const kernels::KernelDef *> &OwnKernels() {
  static absl::flat_hash_set<const kernels::KernelDef *> own;
  return own;
}

}  // namespace

bool HasForeignKernel(std::string_view op) {
  const kernels::KernelDef *kernel = kernels::FindKernel(op, kCpu, kNumberTypeFloat32);
  return kernel != nullptr && kernel->device == kCpu && !OwnKernels().contains(kernel);
}

void RegisterCpuKernels() {
  static std::once_flag once;
  std::call_once(once, [] {
    LimitInstructionSets();
    EndThreadsBeforeFork();
    if (kernels::IsKept("onnx.RegexFullMatch")) kernels::RegisterKernel(FullMatchKernelDef());
    for (const auto family : {VectorKernels, MatMulKernels, WindowKernels, RecurrentKernels, TrainingKernels}) {
      for (kernels::KernelDef &kernel : family()) {
        if (!kernels::IsKept(kernel.op)) continue;
        kernel.device = kCpu;
        kernel.dtypes = {kNumberTypeFloat32};
        kernels::RegisterKernel(kernel);
        OwnKernels().insert(kernels::FindKernel(kernel.op, kCpu, kNumberTypeFloat32));
      }
    }
  });
}

}  // namespace mindspore::runtime
