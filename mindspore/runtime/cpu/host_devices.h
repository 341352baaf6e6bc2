#pragma once

// The devices that work in the host's memory, on OpenMP's threads.

#include "runtime/device.h"

namespace mindspore::runtime {

/// `kCpu`, which fuses nodes of float32.
std::unique_ptr<Device> MakeTunedDevice(int threads);

/// One that has only the kernels that are registered under `name`, and the portable ones.
std::unique_ptr<Device> MakePlainDevice(std::string name, int threads);

}  // namespace mindspore::runtime
