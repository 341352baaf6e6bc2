// The one file outside their own folders that names devices.

#include <charconv>
#include <map>
#include <mutex>

#include "runtime/cpu/device.h"
#include "runtime/cpu/host_devices.h"
#include "runtime/device.h"
#ifdef PRIMIR_WITH_CUDA
#include "runtime/cuda/device.h"
#endif
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

struct KnownDevices {
  std::mutex mutex;
  std::map<std::string, DeviceFactory> factories{{"", MakeTunedDevice}, {std::string(kCpu), MakeTunedDevice}};
};

KnownDevices &Known() {
  static KnownDevices known;
  return known;
}

DeviceFactory FactoryOf(const std::string &name) {
  const std::lock_guard lock(Known().mutex);
  const auto found = Known().factories.find(name);
  return found != Known().factories.end() ? found->second : nullptr;
}

/// The number in `cuda:N`, or 0 for `cuda`.
int GpuNumber(std::string_view name) {
  if (name == "cuda") return 0;
  int number = -1;
  const auto [stop, error] = std::from_chars(name.begin() + name.find(':') + 1, name.end(), number);
  if (error != std::errc() || stop != name.end() || number < 0)
    throw UsageError(fmt::format("a GPU is named 'cuda' or like 'cuda:1', not '{}'", Escaped(name)));
  return number;
}

#ifndef PRIMIR_WITH_CUDA
[[noreturn]] void ThrowWithoutCuda() {
  throw UsageError("this primir cannot use a GPU, since it was built without the headers of CUDA 13 and cuDNN 9");
}
#endif

}  // namespace

void RegisterDevice(std::string name, DeviceFactory make) {
  const std::lock_guard lock(Known().mutex);
  Known().factories.insert_or_assign(std::move(name), std::move(make));
}

std::unique_ptr<Device> DeviceFor(const std::string &name, int threads) {
  // Every device needs the portable kernel that is among them.
  RegisterCpuKernels();
  const DeviceFactory make = FactoryOf(name);
  if (make) return make(threads);
  if (name != "cuda" && !name.starts_with("cuda:")) return MakePlainDevice(name, threads);
  [[maybe_unused]] const int number = GpuNumber(name);
#ifdef PRIMIR_WITH_CUDA
  return cuda::MakeDevice(number, MakePlainDevice("", threads));
#else
  ThrowWithoutCuda();
#endif
}

DeviceMemory *MemoryOf(const std::string &gpu) {
  [[maybe_unused]] const int number = GpuNumber(gpu);
#ifdef PRIMIR_WITH_CUDA
  return &cuda::MemoryOf(number);
#else
  ThrowWithoutCuda();
#endif
}

}  // namespace mindspore::runtime
