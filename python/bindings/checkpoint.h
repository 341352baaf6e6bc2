#pragma once

#include "errors.h"

namespace mindspore {

void BindCheckpoint(py::module_ &module);

}  // namespace mindspore
