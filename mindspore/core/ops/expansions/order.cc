#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {

std::vector<Ref> ExpandReverseSequence(Expansion &op) {
  const Notation n(op);
  const auto time = op.Attr<int64_t>("time_axis");
  const Ref steps = n.Unsqueeze(n.Count(n.Size(op[0], time)), {1 - time});
  const Ref lengths = n.Unsqueeze(op[1], {time});
  Ref sources = n.Where(n.Less(steps, lengths), n.Sub(n.Sub(lengths, n.Int(1)), steps), steps);
  if (op.Rank(0) > 2) sources = op.Op("onnx.Unsqueeze", {sources, op.Axes(2, op.Rank(0))});
  sources = op.Op("onnx.Expand", {sources, n.Shape(op[0])});
  return {op.Op("onnx.GatherElements", {op[0], sources}, {{"axis", MakeValue(time)}})};
}

}  // namespace mindspore::ops
