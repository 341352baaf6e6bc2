#pragma once

#include <vector>

#include "kernels/registry.h"
#include "kernels/window_geometry.h"

namespace mindspore::runtime {

/// Whether the windows have no gaps, and none lies wholly on the padding.
bool AllWindowsMeetImage(const kernels::WindowGeometry &geometry);

/// Among the `WindowKernels`.
std::vector<kernels::KernelDef> PoolKernels();

}  // namespace mindspore::runtime
