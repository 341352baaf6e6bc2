#pragma once

#include <pybind11/pybind11.h>

#include "utils/namespace.h"

namespace mindspore {

/// Adds `save_onnx` and `save_mindir`. The classes of the checked models must be bound before it is called.
void BindExport(pybind11::module_ &module);

}  // namespace mindspore
