// The one file outside their own folders that names devices.

#include <map>
#include <mutex>

#include "runtime/cpu/device.h"
#include "runtime/cpu/host_devices.h"
#include "runtime/device.h"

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

}  // namespace

void RegisterDevice(std::string name, DeviceFactory make) {
  const std::lock_guard lock(Known().mutex);
  Known().factories.insert_or_assign(std::move(name), std::move(make));
}

std::unique_ptr<Device> DeviceFor(const std::string &name, int threads) {
  // Every device needs the portable kernel that is among them.
  RegisterCpuKernels();
  const DeviceFactory make = FactoryOf(name);
  return make ? make(threads) : MakePlainDevice(name, threads);
}

}  // namespace mindspore::runtime
