#pragma once

#include <string_view>

#include "utils/namespace.h"

namespace mindspore::runtime {

/// The device of the tuned kernels, which use oneDNN and vector instructions.
constexpr std::string_view kCpu = "cpu";

/// Adds those kernels to the registry, once. An `Executable` does this itself; eager evaluation on `kCpu` needs it.
void RegisterCpuKernels();

}  // namespace mindspore::runtime
