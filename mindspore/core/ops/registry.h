#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "ops/op_def.h"

namespace mindspore::ops {

/// The op with this name or synonym, or null. Definitions live as long as the process.
const OpDef *FindOp(std::string_view name);

/// Adds an op from outside the library. Throws UsageError if one of its names is taken or it is malformed.
const OpDef &RegisterOp(OpDef op);

/// Every op, sorted by name.
std::vector<const OpDef *> AllOps();

/// The built-in ops, less the backward ops, which take a while to derive.
const std::deque<OpDef> &DeclaredOps();
/// The names of those of one kind.
std::vector<std::string_view> NamesOfKind(OpKind kind);

}  // namespace mindspore::ops
