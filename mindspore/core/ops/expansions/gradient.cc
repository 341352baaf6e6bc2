#include "ops/expansion.h"
#include "ops/rule_list.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {

std::vector<Ref> ExpandBinaryCrossEntropyGrad(Expansion &op) {
  // MindSpore's floor, which keeps the gradient finite at the probabilities 0 and 1.
  constexpr double kLeastSpread = 1e-12;
  const Ref spread = op.Op("Mul", {op[0], op.Op("Sub", {op.Number(1), op[0]})});
  Ref slope = op.Op("onnx.Div", {op.Op("Sub", {op[0], op[1]}), op.Op("Maximum", {spread, op.Number(kLeastSpread)})});
  if (op.Has(3)) slope = op.Op("Mul", {slope, op[3]});
  const Ref total = op.Op("Mul", {slope, op[2]});
  if (op.Attr<Reduction>("reduction") != MEAN) return {total};
  return {op.Op("onnx.Div", {total, op.Cast(op.Op("onnx.Size", {op[0]}), op.DType(0))})};
}

std::vector<Ref> ExpandDropoutGrad(Expansion &op) {
  const Ref kept = op.Op("Mul", {op[0], op.Cast(op[1], op.DType(0))});
  return {op.Op("onnx.Div", {kept, op.Number(op.Attr<float>("keep_prob"))})};
}

std::vector<Ref> ExpandFlattenGrad(Expansion &op) { return {op.Op("Reshape", {op[0], op[1]})}; }

std::vector<Ref> ExpandSumLike(Expansion &op) {
  if (op.Rank(0) == 0) return {op.Op("Identity", {op[0]})};
  const Ref sizes = op.Sizes(op[1], 0, op.Rank(1));
  const Ref axes = op.Op("onnx.Compress", {op.Axes(0, op.Rank(1)), op.Op("Equal", {sizes, op.Ints({1})})});
  return {op.Reshape(op.Reduce("ReduceSum", op[0], axes), {sizes})};
}

}  // namespace mindspore::ops
