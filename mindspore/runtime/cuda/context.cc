#include "runtime/cuda/context.h"

#include "utils/text.h"

namespace mindspore::runtime::cuda {

Context::Entered::~Entered() {
  CUcontext left = nullptr;
  if (status_ == CUDA_SUCCESS) Driver().cuCtxPopCurrent(&left);
}

Context::Context(int number) : number_(number) {
  constexpr int kOldestMajor = 8;
  const DriverFunctions &driver = Driver();
  const CUresult started = driver.cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE) throw UsageError("NVIDIA's driver finds no GPU");
  if (started == CUDA_ERROR_STUB_LIBRARY)
    throw UsageError("a GPU needs NVIDIA's driver, but only its stub is installed");
  Check(started);
  int version = 0;
  Check(driver.cuDriverGetVersion(&version));
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw UsageError(fmt::format("NVIDIA's driver is for CUDA {}.{}, and primir needs one for CUDA {}", version / 1000,
                                 version % 1000 / 10, CUDA_VERSION / 1000));
  }
  int count = 0;
  Check(driver.cuDeviceGetCount(&count));
  if (number >= count)
    throw UsageError(fmt::format("there is no cuda:{}, since NVIDIA's driver finds {}", number, Counted(count, "GPU")));
  CUdevice device = 0;
  Check(driver.cuDeviceGet(&device, number));
  int major = 0;
  int minor = 0;
  Check(driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  Check(driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  if (major < kOldestMajor) {
    throw UsageError(fmt::format("cuda:{} has compute capability {}.{}, and primir needs {}.0 or more", number, major,
                                 minor, kOldestMajor));
  }
  architecture_ = 10 * major + minor;
  Check(driver.cuDevicePrimaryCtxRetain(&handle_, device));
}

}  // namespace mindspore::runtime::cuda
