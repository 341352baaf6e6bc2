#pragma once

// NVIDIA's libraries are opened on first use and never linked, so that primir loads on a machine without them.

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn_graph.h>
#include <nvrtc.h>

#include "utils/error.h"

// clang-format off
#define PRIMIR_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemAllocHost) X(cuMemFreeHost) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) \
  X(cuMemsetD8Async) \
  X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncGetParamInfo) X(cuLaunchKernelEx) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime) \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuStreamGetCaptureInfo) X(cuGraphInstantiateWithFlags) \
  X(cuGraphLaunch) X(cuGraphExecKernelNodeSetParams) X(cuGraphExecDestroy) X(cuGraphDestroy)
#define PRIMIR_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
#define PRIMIR_BLAS_FUNCTIONS(X) \
  X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) \
  X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy) X(cublasLtMatmulDescSetAttribute) \
  X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy) X(cublasLtMatrixLayoutSetAttribute) \
  X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy) X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmul)
#define PRIMIR_DNN_FUNCTIONS(X) \
  X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) X(cudnnGetErrorString) \
  X(cudnnBackendCreateDescriptor) X(cudnnBackendDestroyDescriptor) X(cudnnBackendSetAttribute) \
  X(cudnnBackendGetAttribute) X(cudnnBackendFinalize) X(cudnnBackendExecute)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define PRIMIR_POINTER_TO(function) decltype(&::function) function;

namespace mindspore::runtime::cuda {

struct DriverFunctions {
  PRIMIR_DRIVER_FUNCTIONS(PRIMIR_POINTER_TO)
};
struct NvrtcFunctions {
  PRIMIR_NVRTC_FUNCTIONS(PRIMIR_POINTER_TO)
};
struct BlasFunctions {
  PRIMIR_BLAS_FUNCTIONS(PRIMIR_POINTER_TO)
};
struct DnnFunctions {
  PRIMIR_DNN_FUNCTIONS(PRIMIR_POINTER_TO)
};

// Each throws UsageError if its library is missing or too old.
const DriverFunctions &Driver();
const NvrtcFunctions &Nvrtc();
const BlasFunctions &CublasLt();
const DnnFunctions &Cudnn();

// Each throws AllocationError for a lack of memory, and Error for any other failure.
void Check(CUresult status);
void Check(nvrtcResult status);
void Check(cublasStatus_t status);
void Check(cudnnStatus_t status);

}  // namespace mindspore::runtime::cuda
