#pragma once

#include "kernels/kernel.h"

namespace mindspore::kernels {

/// Computes a composite op by evaluating the ops of its expansion one by one.
void EvaluateExpansion(const Call &call);

}  // namespace mindspore::kernels
