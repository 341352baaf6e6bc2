#pragma once

#include <pybind11/pybind11.h>

#include "utils/namespace.h"

namespace mindspore {

void BindSimplify(pybind11::module_ &module);

}  // namespace mindspore
