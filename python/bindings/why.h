#pragma once

#include <pybind11/pybind11.h>

#include "utils/namespace.h"

namespace mindspore {

void BindWhy(pybind11::module_ &module);

}  // namespace mindspore
