// Expansions of element-wise ops and reductions.

#include "ops/expansion.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

Ref Chain(Expansion &op, std::string_view binary) {
  Ref total = op[0];
  for (size_t i = 1; i < op.size(); ++i) total = op.Op(binary, {total, op[i]});
  return total;
}

Ref Leaky(Expansion &op, Ref slope) {
  // Zero counts as negative, as it does for PyTorch's gradient.
  return op.Op("Where", {op.Op("Greater", {op[0], op.Number(0)}), op[0], op.Op("Mul", {op[0], slope})});
}

/// Another reduction over the same axes.
Ref ReduceLike(Expansion &op, std::string_view name, Ref value, bool keep_dims) {
  return op.Op(name, op.Has(1) ? std::vector{value, op[1]} : std::vector{value},
               {{"keep_dims", MakeValue(keep_dims)}, {"skip_mode", MakeValue(op.Flag("skip_mode"))}});
}

Ref SumOf(Expansion &op, Ref value) { return ReduceLike(op, "ReduceSum", value, op.Flag("keep_dims")); }

/// Roots and logarithms of integers are taken in float64.
Ref AsFloat(Expansion &op, Ref value) {
  return kFloatTypes.contains(op.DType(0)) ? value : op.Cast(value, kNumberTypeFloat64);
}

}  // namespace

std::vector<Ref> ExpandSum(Expansion &op) { return {Chain(op, "Add")}; }
std::vector<Ref> ExpandMax(Expansion &op) { return {Chain(op, "Maximum")}; }
std::vector<Ref> ExpandMin(Expansion &op) { return {Chain(op, "Minimum")}; }

std::vector<Ref> ExpandAddN(Expansion &op) { return {Chain(op, op.DType(0) == kNumberTypeBool ? "LogicalOr" : "Add")}; }

std::vector<Ref> ExpandSquare(Expansion &op) { return {op.Op("Mul", {op[0], op[0]})}; }

std::vector<Ref> ExpandSquaredDifference(Expansion &op) {
  const Ref difference = op.Op("Sub", {op[0], op[1]});
  return {op.Op("Mul", {difference, difference})};
}

std::vector<Ref> ExpandTrueDiv(Expansion &op) {
  const auto real = [&](Ref x) { return kFloatTypes.contains(op.DType(0)) ? x : op.Cast(x, kNumberTypeFloat32); };
  return {op.Op("onnx.Div", {real(op[0]), real(op[1])})};
}

std::vector<Ref> ExpandGeLU(Expansion &op) {
  return {op.Op("onnx.Gelu", {op[0]}, {{"approximate", MakeValue("tanh")}})};
}

std::vector<Ref> ExpandMean(Expansion &op) {
  return {op.Op("onnx.Div", {Chain(op, "Add"), op.Number(static_cast<double>(op.size()))})};
}

std::vector<Ref> ExpandClip(Expansion &op) {
  const auto limit = [&](Ref x, std::string_view choose, size_t operand, std::string_view attr) {
    if (op.Has(operand)) return op.Op(choose, {x, op.Op("Reshape", {op[operand], op.Ints({})})});
    return op.op().HasAttr(attr) ? op.Op(choose, {x, op.Number(op.Attr<float>(attr))}) : x;
  };
  return {limit(limit(op[0], "Maximum", 1, "float_min"), "Minimum", 2, "float_max")};
}

std::vector<Ref> ExpandPRelu(Expansion &op) { return {Leaky(op, op[1])}; }

std::vector<Ref> ExpandChannelPRelu(Expansion &op) {
  if (op.Rank(0) < 2) return {Leaky(op, op.Op("Reshape", {op[1], op.Ints({})}))};
  return {Leaky(op, op.Op("onnx.Unsqueeze", {op[1], op.Axes(1, op.Rank(0) - 1)}))};
}

std::vector<Ref> ExpandArgmax(Expansion &op) {
  const AttrMap attrs = {{"axis", MakeValue(op.Attr<int64_t>("axis"))}, {"keepdims", MakeValue(false)}};
  return {op.Cast(op.Op("onnx.ArgMax", {op[0]}, attrs), op.Attr<TypeId>("output_type"))};
}

std::vector<Ref> ExpandReduceSumSquare(Expansion &op) { return {SumOf(op, op.Op("Mul", {op[0], op[0]}))}; }

std::vector<Ref> ExpandReduceL1(Expansion &op) { return {SumOf(op, op.Op("Abs", {op[0]}))}; }

std::vector<Ref> ExpandReduceL2(Expansion &op) {
  const Ref x = AsFloat(op, op[0]);
  return {op.Cast(op.Op("Sqrt", {SumOf(op, op.Op("Mul", {x, x}))}), op.DType(0))};
}

std::vector<Ref> ExpandReduceLogSum(Expansion &op) {
  return {op.Cast(op.Op("Log", {SumOf(op, AsFloat(op, op[0]))}), op.DType(0))};
}

std::vector<Ref> ExpandReduceLogSumExp(Expansion &op) {
  // Shifting by the maximum avoids overflow. An infinite one would give NaN, and needs no shift.
  const Ref x = AsFloat(op, op[0]);
  const auto shift = [&](bool keep_dims) {
    const Ref most = ReduceLike(op, "ReduceMax", x, keep_dims);
    return op.Op("Where", {op.Op("IsInf", {most}), AsFloat(op, op.Number(0)), most});
  };
  const Ref sum = SumOf(op, op.Op("Exp", {op.Op("Sub", {x, shift(true)})}));
  return {op.Cast(op.Op("Add", {op.Op("Log", {sum}), shift(op.Flag("keep_dims"))}), op.DType(0))};
}

}  // namespace mindspore::ops
