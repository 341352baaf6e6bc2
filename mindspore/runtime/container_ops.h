#pragma once

#include "kernels/kernel.h"

namespace mindspore::runtime {

/// Gives the result of an op on containers, in storage of its own. It checks the operands itself, since no rule runs.
using ContainerOp = kernels::Array (*)(const kernels::Call &);

/// Null unless `op` takes or gives a sequence, a map or an optional. Identity may or may not, and is among them.
ContainerOp FindContainerOp(std::string_view op);

}  // namespace mindspore::runtime
