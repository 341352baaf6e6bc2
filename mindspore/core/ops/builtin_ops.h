#pragma once

#include <string_view>
#include <vector>

#include "ops/op_def.h"

namespace mindspore::ops {

/// The ops of the declaration files. Its definition is generated. Private to ops/.
std::vector<OpDef> BuiltinOps();

/// Like FindOp, but null for a built-in op.
const OpDef *FindRegisteredOp(std::string_view name);

}  // namespace mindspore::ops
