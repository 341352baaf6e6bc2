#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

Ref NegativeLogLikelihood(Expansion &op, Ref log_probabilities) {
  const Notation n(op);
  Ref target = n.Int64(op[1]);
  std::optional<Ref> ignored;
  if (op.op().HasAttr("ignore_index")) {
    ignored = n.Equal(target, n.Int(op.Attr<int64_t>("ignore_index")));
    target = n.Where(*ignored, n.Int(0), target);
  }
  // Not a product, since an ignored score may be infinite.
  const auto counted = [&](Ref value) { return ignored ? n.Where(*ignored, op.Number(0), value) : value; };
  const Ref picked =
    op.Op("onnx.GatherElements", {log_probabilities, n.Unsqueeze(target, {1})}, {{"axis", MakeValue<int64_t>(1)}});
  const Ref weights =
    counted(op.Has(2) ? n.Gather(op[2], target, 0) : op.Op("onnx.Expand", {op.Number(1), n.Shape(target)}));
  const Ref losses = n.Mul(counted(op.Op("Neg", {op.Op("onnx.Squeeze", {picked, op.Ints({1})})})), weights);
  const std::string_view reduction = op.op().StringAttr("reduction");
  if (reduction == "none") return losses;
  const Ref sum = op.Op("ReduceSum", {losses});
  return reduction == "sum" ? sum : n.Div(sum, op.Op("ReduceSum", {weights}));
}

}  // namespace

std::vector<Ref> ExpandNegativeLogLikelihood(Expansion &op) { return {NegativeLogLikelihood(op, op[0])}; }

std::vector<Ref> ExpandSoftmaxCrossEntropy(Expansion &op) {
  const Ref log_probabilities = op.Op("onnx.LogSoftmax", {op[0]}, {{"axis", MakeValue<int64_t>(1)}});
  return {NegativeLogLikelihood(op, log_probabilities), log_probabilities};
}

}  // namespace mindspore::ops
