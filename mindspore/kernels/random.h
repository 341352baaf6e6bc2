#pragma once

#include <cstdint>

#include "utils/namespace.h"

namespace mindspore::kernels {

/// Restarts the one stream of numbers that UniformReal and StandardNormal draw from, in the order in which they run.
void SeedRandomOps(uint64_t seed);

/// The next number of that stream, from which a device can make its own.
uint64_t DrawSeed();

}  // namespace mindspore::kernels
