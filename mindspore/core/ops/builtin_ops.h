#pragma once

#include <vector>

#include "ops/op_def.h"

namespace mindspore::ops {

/// The ops of the declaration files. Its definition is generated. Private to ops/.
std::vector<OpDef> BuiltinOps();

}  // namespace mindspore::ops
