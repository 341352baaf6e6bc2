#pragma once

#include "kernels/environment.h"

namespace mindspore::kernels {

/// Copies between arrays of one dtype, where `from` broadcasts to `to`.
void MoveElements(const Array &from, const Array &to, Splitter splitter);

}  // namespace mindspore::kernels
