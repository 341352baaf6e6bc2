#pragma once

#include "errors.h"

namespace mindspore {

/// Rules for ONNX operators from outside: Python functions, and shared libraries that register ops.
void BindPlugins(py::module_ &module);

}  // namespace mindspore
