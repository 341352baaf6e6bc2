#pragma once

#include <span>
#include <string>

#include "ops/inference.h"

namespace mindspore::ops {

/// Checks `operands` against the declaration, runs the rule and the fold, and gives the result. Errors say only which
/// rule broke; the caller knows where.
AbstractBasePtr InferOp(const BoundOp &op, std::span<const AbstractBasePtr> operands, Scope &scope);

/// `x: float32[1, 3], bias: float32[4]`
std::string OperandsText(const OpDef &def, std::span<const AbstractBasePtr> operands);

}  // namespace mindspore::ops
