#pragma once

#include "abstract/abstract_value.h"
#include "ops/expansion.h"

namespace mindspore::ops {

/// One direction of an RNN, a GRU or an LSTM, taken apart so that its steps can be made one by one.
struct RecurrentDirection {
  int64_t index = 0;
  /// What the inputs add to the gates, with the axes of the layer's input.
  Ref from_x;
  /// `h`, and for an LSTM `c`. Each is `[batch, hidden]`.
  std::vector<Ref> state;
  /// All else that a step reads, but for the lengths.
  std::vector<Ref> weights;
};

/// The operand that holds the length of each sequence.
constexpr size_t kLengthsOperand = 4;

bool IsRecurrent(const OpDef &op);
int64_t DirectionCount(const BoundOp &op);
bool RunsBackward(const BoundOp &op, int64_t direction);
RecurrentDirection DirectionOf(Expansion &op, int64_t index);
/// The output of step number `step`, an int32, and then the next state. `now.from_x` is that of this step alone, and of
/// the operands only the lengths are read.
std::vector<Ref> RecurrentStep(Expansion &op, const RecurrentDirection &now, Ref step);

/// Whether `op` is a recurrent layer that gets its gradient by unrolling, given the type of its first operand. A graph
/// has loops for many steps.
bool CanUnroll(const BoundOp &op, const abstract::AbstractBase &x, bool in_graph);

/// An expansion with nodes for each step, through which the layer gets its gradient. The builder must know types.
std::vector<Ref> Unrolled(Expansion &op);

/// The part of `Unrolled` for `onnx.LinearAttention`.
std::vector<Ref> UnrolledLinearAttention(Expansion &op, int64_t steps);

}  // namespace mindspore::ops
