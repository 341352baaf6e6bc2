#include "runtime/cuda/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>

// The second step lets cuda.h turn a name into that of its present version.
#define PRIMIR_QUOTED(symbol) #symbol
#define PRIMIR_LOOK_UP(function) reinterpret_cast<decltype(&::function)>(kLibrary.Find(PRIMIR_QUOTED(function))),

namespace mindspore::runtime::cuda {
namespace {

/// It is never closed.
class Library {
 public:
  Library(const char *file, const char *title) : handle_(dlopen(file, RTLD_NOW)), title_(title) {
    if (handle_ == nullptr)
      throw UsageError(fmt::format("a GPU needs {}, which cannot be loaded: {}", title, dlerror()));
  }

  void *Find(const char *symbol) const {
    void *found = dlsym(handle_, symbol);
    if (found == nullptr)
      throw UsageError(fmt::format("a GPU needs {}, but the one that is installed lacks {}", title_, symbol));
    return found;
  }

 private:
  void *handle_;
  const char *title_;
};

[[noreturn]] void Fail(bool lacks_memory, std::string_view library, const char *reason) {
  if (lacks_memory) throw AllocationError(fmt::format("{} has run out of memory", library));
  throw Error(fmt::format("{} has failed: {}", library, reason != nullptr ? reason : "for an unknown reason"));
}

}  // namespace

const DriverFunctions &Driver() {
  static const Library kLibrary("libcuda.so.1", "NVIDIA's driver for CUDA 13");
  static const DriverFunctions kFunctions{PRIMIR_DRIVER_FUNCTIONS(PRIMIR_LOOK_UP)};
  return kFunctions;
}

const NvrtcFunctions &Nvrtc() {
  static const Library kLibrary("libnvrtc.so.13", "NVRTC 13, from the package nvidia-cuda-nvrtc");
  static const NvrtcFunctions kFunctions{PRIMIR_NVRTC_FUNCTIONS(PRIMIR_LOOK_UP)};
  return kFunctions;
}

const BlasFunctions &CublasLt() {
  static const Library kLibrary("libcublasLt.so.13", "cuBLASLt 13, from the package nvidia-cublas");
  static const BlasFunctions kFunctions{PRIMIR_BLAS_FUNCTIONS(PRIMIR_LOOK_UP)};
  return kFunctions;
}

const DnnFunctions &Cudnn() {
  static const Library kLibrary("libcudnn.so.9", "cuDNN 9, from the package nvidia-cudnn-cu13");
  static const DnnFunctions kFunctions{PRIMIR_DNN_FUNCTIONS(PRIMIR_LOOK_UP)};
  return kFunctions;
}

void Check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  const char *reason = nullptr;
  Driver().cuGetErrorString(status, &reason);
  Fail(status == CUDA_ERROR_OUT_OF_MEMORY, "the GPU's driver", reason);
}

void Check(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) Fail(status == NVRTC_ERROR_OUT_OF_MEMORY, "NVRTC", Nvrtc().nvrtcGetErrorString(status));
}

void Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  Fail(status == CUBLAS_STATUS_ALLOC_FAILED, "cuBLASLt", CublasLt().cublasLtGetStatusString(status));
}

void Check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  Fail(status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, "cuDNN", Cudnn().cudnnGetErrorString(status));
}

}  // namespace mindspore::runtime::cuda
