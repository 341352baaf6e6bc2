#pragma once

#include <pybind11/pybind11.h>

namespace mindspore {

void BindDescription(pybind11::module_ &module);

}  // namespace mindspore
