// Expansions of the ops that add, merge, reverse or count axes.

#include <limits>

#include "ops/expansion.h"
#include "ops/rule_list.h"

namespace mindspore::ops {

std::vector<Ref> ExpandConstant(Expansion &op) { return {op[0]}; }

std::vector<Ref> ExpandRank(Expansion &op) { return {op.Number(static_cast<double>(op.Rank(0)), kNumberTypeInt64)}; }

std::vector<Ref> ExpandFlatten(Expansion &op) { return {op.Op("onnx.Flatten", {op[0]})}; }

std::vector<Ref> ExpandUnsqueeze(Expansion &op) {
  return {op.Op("onnx.Unsqueeze", {op[0], op.Ints(op.Attr<std::vector<int64_t>>("axis"))})};
}

std::vector<Ref> ExpandPack(Expansion &op) {
  const auto axis = op.Attr<int64_t>("axis");
  std::vector<Ref> parts(op.size());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = op.Op("onnx.Unsqueeze", {op[i], op.Ints({axis})});
  return {op.Op("Concat", parts, {{"axis", MakeValue(axis)}})};
}

std::vector<Ref> ExpandReverse(Expansion &op) {
  const auto axes = op.Attr<std::vector<int64_t>>("axis");
  const auto each = [&](int64_t value) { return op.Ints(std::vector(axes.size(), value)); };
  return {op.Op("onnx.Slice", {op[0], each(-1), each(std::numeric_limits<int64_t>::min()), op.Ints(axes), each(-1)})};
}

std::vector<Ref> ExpandOneHot(Expansion &op) {
  const auto scalar = [&](Ref value) { return op.Op("Reshape", {value, op.Ints({})}); };
  const auto integer = [&](double value) { return op.Number(value, kNumberTypeInt64); };
  const auto stated = op.Attr<int64_t>("axis");
  const int64_t axis = stated < 0 ? stated + op.Rank(0) + 1 : stated;
  const Ref positions = op.Op("onnx.Range", {integer(0), scalar(op.Cast(op[1], kNumberTypeInt64)), integer(1)});
  const Ref hot = op.Op("Equal", {op.Op("onnx.Unsqueeze", {op.Cast(op[0], kNumberTypeInt64), op.Ints({axis})}),
                                  op.Op("onnx.Unsqueeze", {positions, op.Axes(1, 1 + op.Rank(0) - axis)})});
  return {op.Op("Where", {hot, scalar(op[2]), scalar(op[3])})};
}

}  // namespace mindspore::ops
