#pragma once

#include <vector>

#include "kernels/registry.h"

namespace mindspore::runtime {

// The tuned kernels, all for float32. RegisterCpuKernels fills in their device and dtype.
std::vector<kernels::KernelDef> VectorKernels();
std::vector<kernels::KernelDef> MatMulKernels();
std::vector<kernels::KernelDef> WindowKernels();
std::vector<kernels::KernelDef> RecurrentKernels();
std::vector<kernels::KernelDef> TrainingKernels();
/// Among the `TrainingKernels`.
std::vector<kernels::KernelDef> BatchNormKernels();

kernels::KernelDef FullMatchKernelDef();

/// Whether a user has registered a kernel for `op` on this device, which fusion must not bypass.
bool HasForeignKernel(std::string_view op);

/// The portable kernel for the same call, for the cases that a tuned one leaves alone.
inline std::unique_ptr<kernels::Kernel> PortableKernel(const kernels::Call &call) {
  return kernels::KernelFor(call, kernels::kPortable).make(call);
}

}  // namespace mindspore::runtime
