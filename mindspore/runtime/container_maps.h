#pragma once

// The ops of classical machine learning that take or give maps. Each is a `ContainerOp`.

#include "kernels/kernel.h"

namespace mindspore::runtime {

kernels::Array ZipMap(const kernels::Call &call);
kernels::Array CastMap(const kernels::Call &call);
kernels::Array VectorizeMap(const kernels::Call &call);

}  // namespace mindspore::runtime
