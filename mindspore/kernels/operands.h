#pragma once

#include "kernels/kernel.h"

namespace mindspore::kernels {

/// The type of a call's results, by the op's rule.
AbstractBasePtr InferResults(const Call &call);

/// Checks the number, kinds and dtypes of the operands, which a kernel's factory relies on. It ignores their shapes.
void CheckOperands(const Call &call);

}  // namespace mindspore::kernels
