#include "runtime/cpu/device.h"

#include <mutex>

#include "kernels/kept_ops.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/threads.h"

namespace mindspore::runtime {

void RegisterCpuKernels() {
  static std::once_flag once;
  std::call_once(once, [] {
    EndThreadsBeforeFork();
    if (kernels::IsKept("onnx.RegexFullMatch")) kernels::RegisterKernel(FullMatchKernelDef());
    for (const auto family : {VectorKernels, MatMulKernels, WindowKernels, TrainingKernels}) {
      for (kernels::KernelDef &kernel : family()) {
        if (!kernels::IsKept(kernel.op)) continue;
        kernel.device = kCpu;
        kernel.dtypes = {kNumberTypeFloat32};
        kernels::RegisterKernel(std::move(kernel));
      }
    }
  });
}

}  // namespace mindspore::runtime
