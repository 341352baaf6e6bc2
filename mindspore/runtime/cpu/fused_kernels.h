#pragma once

// The kernels of fused nodes other than products. An operand that is left out is None.

#include "kernels/registry.h"
#include "runtime/cpu/row_program.h"

namespace mindspore::runtime {

/// Its operands are the program's leaves.
kernels::KernelDef ChainKernel(RowProgram program);

/// Its operands are the input, the scale and the bias. Unless it `centres`, it divides by the root mean square.
kernels::KernelDef NormKernel(float epsilon, bool centres);

/// Its operands are the input, the cosines and the sines.
kernels::KernelDef RotaryKernel();

/// How the matrices that attention multiplies follow from those of an operand.
struct AttentionOperand {
  float scale = 1;
  bool transposed = false;
  /// For how many heads in turn each matrix serves.
  int64_t repeat = 1;
};

/// Element-wise ops on the scores. Their leaves are a stretch of the operands, with None for the scores themselves.
struct AttentionStage {
  RowProgram program;
  size_t first_operand = 0;
  size_t leaf_count = 0;
};

/// `after_softmax(softmax(before_softmax(queries @ keys))) @ values`
struct Attention {
  AttentionOperand queries;
  AttentionOperand keys;
  AttentionOperand values;
  AttentionStage before_softmax;
  AttentionStage after_softmax;
};

/// Its first operands are the queries, the keys and the values.
kernels::KernelDef AttentionKernel(Attention attention);

}  // namespace mindspore::runtime
