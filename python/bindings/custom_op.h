#pragma once

#include "utils/namespace.h"

namespace mindspore {

/// Registers `python.Custom`, which stands for any op that is defined in Python.
///
/// Such an op's rule runs while the model is traced, and becomes the nodes that compute the results' shapes. Those are
/// the first operands here, so checking the graph again needs no Python.
void RegisterCustomOp();

}  // namespace mindspore
