#pragma once

#include "runtime/device.h"

namespace mindspore::runtime::cuda {

/// `host` lends its threads to the steps that stay there. Throws UsageError, which says what is missing.
std::unique_ptr<Device> MakeDevice(int number, std::unique_ptr<Device> host);

DeviceMemory &MemoryOf(int number);

}  // namespace mindspore::runtime::cuda
