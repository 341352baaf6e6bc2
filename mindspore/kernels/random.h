#pragma once

#include <cstdint>

#include "utils/namespace.h"

namespace mindspore::kernels {

/// Restarts the one stream of numbers that UniformReal and StandardNormal draw from, in the order in which they run.
void SeedRandomOps(uint64_t seed);

}  // namespace mindspore::kernels
