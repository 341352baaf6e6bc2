#pragma once

#include "errors.h"

namespace mindspore {

/// Adds what tracing needs: graphs under construction, their nodes and the storage of weights.
void BindTracing(py::module_ &module);

}  // namespace mindspore
