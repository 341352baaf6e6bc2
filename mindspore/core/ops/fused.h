#pragma once

// What the rules and the expansions of fused ops share.

#include <string_view>
#include <vector>

#include "ops/bound_op.h"

namespace mindspore::ops {

/// Those attributes of `op` that the op called `inner` has too.
AttrMap SharedAttrs(const BoundOp &op, std::string_view inner);

/// The order in which FusedMatMul takes the axes of its operand `i`.
std::vector<int64_t> FusedMatMulAxes(const BoundOp &op, size_t i, size_t rank);

/// Whether a CausalConvWithState has one spatial axis and the usual state, which is all that a CPU computes.
bool IsPlainCausalConv(const BoundOp &op);

}  // namespace mindspore::ops
