#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

enum Operand : uint8_t { kX, kW, kR, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

void InferRecurrent(Inference &op, int64_t gates, size_t activations_per_direction) {
  const int64_t directions = op.op().StringAttr("direction") == "bidirectional" ? 2 : 1;
  if (op.op().HasAttr("activations")) {
    const size_t count = op.Attr<std::vector<std::string>>("activations").size();
    // RNN's default lists two whatever the direction, and exporters copy it.
    op.Check(count == activations_per_direction * directions || (gates == 1 && count == 2),
             "the attribute activations must have {} entries, but has {}", activations_per_direction * directions,
             count);
  }
  const bool batch_first = op.Flag("layout");
  const DimVector x = op.DimsOfRank(kX, 3);
  const Dim steps = x[batch_first ? 1 : 0];
  const Dim batch = x[batch_first ? 0 : 1];
  const Dim hidden = op.op().HasAttr("hidden_size") ? PositiveAttr(op, "hidden_size") : op.DimsOfRank(kR, 3)[2];
  const DimVector state = batch_first ? DimVector{batch, directions, hidden} : DimVector{directions, batch, hidden};
  const std::string_view state_meaning = batch_first ? "batch, directions, hidden" : "directions, batch, hidden";

  RequireShape(op, kW, {directions, hidden * gates, x[2]}, "directions, gates*hidden, features of x");
  RequireShape(op, kR, {directions, hidden * gates, hidden}, "directions, gates*hidden, hidden");
  RequireShape(op, kBias, {directions, hidden * gates * 2}, "directions, 2*gates*hidden");
  RequireShape(op, kLengths, {batch}, "batch");
  RequireShape(op, kInitialH, state, state_meaning);
  RequireShape(op, kInitialC, state, state_meaning);
  RequireShape(op, kPeepholes, {directions, hidden * 3}, "directions, 3*hidden");

  op.SetShape(batch_first ? DimVector{batch, steps, directions, hidden} : DimVector{steps, directions, batch, hidden});
  op.SetShape(1, state);
  op.SetShape(2, state);
}

}  // namespace

void InferRnn(Inference &op) { InferRecurrent(op, 1, 1); }
void InferGru(Inference &op) { InferRecurrent(op, 3, 2); }
void InferLstm(Inference &op) { InferRecurrent(op, 4, 3); }

}  // namespace mindspore::ops
