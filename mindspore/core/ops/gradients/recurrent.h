#pragma once

#include "abstract/abstract_value.h"
#include "ops/expansion.h"

namespace mindspore::ops {

/// Whether `op` is a recurrent layer with few enough steps to unroll, given the type of its first operand.
bool CanUnroll(const BoundOp &op, const abstract::AbstractBase &x);

/// An expansion with nodes for each step, through which the layer gets its gradient. The builder must know types.
std::vector<Ref> Unrolled(Expansion &op);

/// The part of `Unrolled` for `onnx.LinearAttention`.
std::vector<Ref> UnrolledLinearAttention(Expansion &op, int64_t steps);

}  // namespace mindspore::ops
