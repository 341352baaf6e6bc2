#pragma once

// The GPU's kernels for single ops and for fused nodes.

#include "runtime/cuda/arguments.h"
#include "runtime/device.h"

namespace mindspore::runtime::cuda {

using Runner = std::function<void(const Call &)>;
/// Declares the functions that a call needs, from its dtypes and its attributes. It has no shapes yet.
using Preparer = std::function<Runner(const Call &)>;

/// The runner is not called if all results are empty, unless it runs `always`.
kernels::KernelDef::Factory Prepared(Preparer prepare, bool always = false);

/// For rare cases that would need code of their own, such as sizes of 0: runs the op's portable kernel on copies.
void RunOnHost(const Call &call);

struct OpKernel {
  kernels::KernelDef def;
  /// A bit for each operand that it reads on the host.
  uint32_t on_host = 0;
  /// What it demands beyond dtypes that the GPU computes with. May be null.
  bool (*accepts)(const Call &) = nullptr;
};
using OpKernels = std::vector<OpKernel>;

/// The bits of the operands from this one on.
constexpr uint32_t From(int operand) { return ~uint32_t{0} << operand; }

inline kernels::KernelDef Defined(std::string op, TypeSet dtypes, Preparer prepare,
                                  kernels::Layout layout = kernels::Layout::kRowMajor) {
  return {.op = std::move(op), .dtypes = dtypes, .make = Prepared(std::move(prepare)), .layout = layout};
}

OpKernels ConvolutionKernels();
OpKernels ElementwiseKernels();
OpKernels GatherKernels();
OpKernels MovementKernels();
OpKernels NormKernels();
OpKernels PoolKernels();
OpKernels ProductKernels();
OpKernels RandomKernels();
OpKernels ReductionKernels();
OpKernels ResizeKernels();
OpKernels ScatterKernels();

kernels::KernelDef KernelFor(const fused::Chain &chain);
kernels::KernelDef KernelFor(const fused::Rotary &rotary);
kernels::KernelDef KernelFor(const fused::Norm &norm);
kernels::KernelDef KernelFor(const fused::Attention &attention);
kernels::KernelDef KernelFor(const fused::Products &products, kernels::Residents &weights);
kernels::KernelDef KernelFor(const fused::Convolution &convolution, kernels::Residents &weights);

}  // namespace mindspore::runtime::cuda
