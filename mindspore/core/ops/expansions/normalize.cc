#include "ops/expansion.h"
#include "ops/expansions/notation.h"
#include "ops/rule_list.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {
namespace {

int64_t AxisAttr(const Expansion &op) {
  const auto axis = op.Attr<int64_t>("axis");
  return axis < 0 ? axis + op.Rank(0) : axis;
}

Ref SoftmaxAxes(Expansion &op) {
  if (!op.op().HasAttr("flatten")) return op.Ints(op.Attr<std::vector<int64_t>>("axis"));
  return op.Axes(AxisAttr(op), op.Flag("flatten") ? op.Rank(0) : AxisAttr(op) + 1);
}

Ref BelowMaximum(Expansion &op, Ref axes) { return op.Op("Sub", {op[0], op.Reduce("ReduceMax", op[0], axes)}); }

Ref MeanSquare(Expansion &op, Ref x, Ref axes) { return op.Reduce("ReduceMean", op.Op("Mul", {x, x}), axes); }

struct Moments {
  Ref mean;
  Ref centered;
  Ref variance;
};

Moments MomentsOf(Expansion &op, Ref x, Ref axes) {
  const Ref mean = op.Reduce("ReduceMean", x, axes);
  const Ref centered = op.Op("Sub", {x, mean});
  return {mean, centered, MeanSquare(op, centered, axes)};
}

/// The dtype of the statistics: that of operand 0, or the op's `stash_type` if that is a wider float.
TypeId StashType(const Expansion &op) {
  const TypeId stated = op.op().HasAttr("stash_type") ? op.Attr<TypeId>("stash_type") : op.DType(0);
  return kFloatTypes.contains(stated) && DTypeBits(stated) > DTypeBits(op.DType(0)) ? stated : op.DType(0);
}

Ref Stashed(Expansion &op, Ref x) { return StashType(op) == op.DType(0) ? x : op.Cast(x, StashType(op)); }
Ref Unstashed(Expansion &op, Ref x) { return StashType(op) == op.DType(0) ? x : op.Cast(x, op.DType(0)); }

Ref InverseOfStashed(Expansion &op, Ref variance) {
  const Ref epsilon = op.Number(op.Attr<float>("epsilon"), StashType(op));
  return op.Op("Reciprocal", {op.Op("Sqrt", {op.Op("Add", {variance, epsilon})})});
}

Ref Standardized(Expansion &op, const Moments &moments) {
  return Unstashed(op, op.Op("Mul", {moments.centered, InverseOfStashed(op, moments.variance)}));
}

/// Operand `i`, which starts at the channel axis, in the dtype of `x` and shaped to broadcast against `rank` axes.
Ref ChannelOperand(Expansion &op, size_t i, int64_t rank) {
  return op.Op("onnx.Unsqueeze", {op.Cast(op[i], op.DType(0)), op.Axes(op.Rank(i), rank - 1)});
}

Ref Affine(Expansion &op, Ref x, int64_t rank) {
  return op.Op("Add", {op.Op("Mul", {x, ChannelOperand(op, 1, rank)}), ChannelOperand(op, 2, rank)});
}

/// Batch normalisation outside training. A large mean would cancel if it were merged into the bias.
Ref ByGivenStatistics(Expansion &op, int64_t rank) {
  const Ref scale = op.Op("Mul", {ChannelOperand(op, 1, rank), InverseDeviation(op, ChannelOperand(op, 4, rank))});
  const Ref centered = op.Op("Sub", {op[0], ChannelOperand(op, 3, rank)});
  return op.Op("Add", {op.Op("Mul", {centered, scale}), ChannelOperand(op, 2, rank)});
}

}  // namespace

std::vector<Ref> ExpandSoftmax(Expansion &op) {
  const Ref axes = SoftmaxAxes(op);
  const Ref powers = op.Op("Exp", {BelowMaximum(op, axes)});
  return {op.Op("onnx.Div", {powers, op.Reduce("ReduceSum", powers, axes)})};
}

std::vector<Ref> ExpandLogSoftmax(Expansion &op) {
  const Ref axes = SoftmaxAxes(op);
  const Ref shifted = BelowMaximum(op, axes);
  // The maximum adds exactly 1 to the sum. Keeping that apart saves the digits of probabilities close to 1.
  const Ref maxima = op.Cast(op.Op("Equal", {shifted, op.Number(0)}), op.DType(0));
  const Ref others = op.Reduce("ReduceSum", op.Op("Sub", {op.Op("Exp", {shifted}), maxima}), axes);
  const Ref ties = op.Op("Sub", {op.Reduce("ReduceSum", maxima, axes), op.Number(1)});
  return {op.Op("Sub", {shifted, op.Op("Log1p", {op.Op("Add", {others, ties})})})};
}

std::vector<Ref> ExpandLpNormalization(Expansion &op) {
  const Ref norm = op.Reduce(op.Attr<int64_t>("p") == 1 ? "ReduceL1" : "ReduceL2", op[0], op.Ints({AxisAttr(op)}));
  const Ref divisor = op.Op("Where", {op.Op("Equal", {norm, op.Number(0)}), op.Number(1), norm});
  return {op.Op("onnx.Div", {op[0], divisor})};
}

std::vector<Ref> ExpandL2Normalize(Expansion &op) {
  const Ref sum = op.Reduce("ReduceSum", op.Op("Mul", {op[0], op[0]}), op.Ints(op.Attr<std::vector<int64_t>>("axis")));
  return {op.Op("onnx.Div", {op[0], op.Op("Sqrt", {op.Op("Maximum", {sum, op.Number(op.Attr<float>("epsilon"))})})})};
}

std::vector<Ref> ExpandLocalResponseNormalization(Expansion &op) {
  const int64_t size = 2 * op.Attr<int64_t>("depth_radius") + 1;
  // ONNX divides alpha by the size of the window.
  return {op.Op("onnx.LRN", {op[0]},
                {{"size", MakeValue(size)},
                 {"alpha", MakeValue(op.Attr<float>("alpha") * static_cast<float>(size))},
                 {"beta", MakeValue(op.Attr<float>("beta"))},
                 {"bias", MakeValue(op.Attr<float>("bias"))}})};
}

std::vector<Ref> ExpandMeanVarianceNormalization(Expansion &op) {
  const auto axes = op.Attr<std::vector<int64_t>>("axes");
  const Moments moments = MomentsOf(op, op[0], axes.empty() ? op.Axes(0, op.Rank(0)) : op.Ints(axes));
  // The root of zero is taken apart, since its slope is infinite.
  const Ref constant = op.Op("Equal", {moments.variance, op.Number(0)});
  const Ref root = op.Op("Sqrt", {op.Op("Where", {constant, op.Number(1), moments.variance})});
  const Ref deviation =
    op.Op("Add", {op.Op("Where", {constant, op.Number(0), root}), op.Number(op.Attr<float>("epsilon"))});
  return {op.Op("onnx.Div", {moments.centered, deviation})};
}

std::vector<Ref> ExpandBatchNormalization(Expansion &op) {
  const int64_t rank = op.Rank(0);
  if (op.op().result_count() == 1 && !op.Flag("training_mode")) return {ByGivenStatistics(op, rank)};
  const Ref axes = op.Op("Concat", {op.Ints({0}), op.Axes(1 + op.Rank(3), rank)});
  const Moments moments = MomentsOf(op, op[0], axes);
  const auto like_operand = [&](Ref statistic, size_t i) {
    return op.Cast(op.Reshape(statistic, {op.Sizes(op[i], 0, op.Rank(i))}), op.DType(i));
  };
  const auto running = [&](Ref statistic, size_t i) {
    const double momentum = op.Attr<float>("momentum");
    const Ref kept = op.Op("Mul", {ChannelOperand(op, i, rank), op.Number(momentum)});
    return like_operand(op.Op("Add", {kept, op.Op("Mul", {statistic, op.Number(1 - momentum)})}), i);
  };
  return {Affine(op, Standardized(op, moments), rank), running(moments.mean, 3), running(moments.variance, 4),
          like_operand(moments.mean, 3), like_operand(moments.variance, 4)};
}

std::vector<Ref> ExpandBatchNorm(Expansion &op) {
  const int64_t channel = op.Attr<Format>("format") == NCHW ? 1 : op.Rank(0) - 1;
  // The rank of x without the axes between the batch and the channels.
  const int64_t rank = op.Rank(0) - channel + 1;
  if (!op.Flag("is_training")) return {ByGivenStatistics(op, rank), op[3], op[4], op[3], op[4]};
  const Moments moments =
    MomentsOf(op, op[0], op.Op("Concat", {op.Axes(0, channel), op.Axes(channel + 1, op.Rank(0))}));
  const auto flat = [&](Ref statistic) { return op.Cast(op.Reshape(statistic, {op.Sizes(op[1], 0, 1)}), op.DType(1)); };
  const Ref mean = flat(moments.mean);
  const Ref variance = flat(moments.variance);
  return {Affine(op, Standardized(op, moments), rank), mean, variance, mean, variance};
}

std::vector<Ref> ExpandInstanceNormalization(Expansion &op) {
  return {Affine(op, Standardized(op, MomentsOf(op, op[0], op.Axes(2, op.Rank(0)))), op.Rank(0))};
}

std::vector<Ref> ExpandGroupNormalization(Expansion &op) {
  const int64_t rank = op.Rank(0);
  const Ref groups = op.Ints({op.Attr<int64_t>("num_groups")});
  const Ref per_group = op.Op("onnx.Div", {op.Sizes(op[0], 1, 2), groups});
  const Ref grouped = op.Reshape(op[0], {op.Sizes(op[0], 0, 1), groups, per_group, op.Sizes(op[0], 2, rank)});
  const Ref standard = Standardized(op, MomentsOf(op, Stashed(op, grouped), op.Axes(2, rank + 1)));
  const Ref shape = op.Sizes(op[0], 0, rank);
  if (op.Flag("per_group")) return {op.Reshape(Affine(op, standard, rank + 1), {shape})};
  return {Affine(op, op.Reshape(standard, {shape}), rank)};
}

std::vector<Ref> ExpandLayerNormalization(Expansion &op) {
  const Moments moments = MomentsOf(op, Stashed(op, op[0]), op.Axes(AxisAttr(op), op.Rank(0)));
  const Ref inverse = InverseOfStashed(op, moments.variance);
  const Ref scaled = op.Op("Mul", {Unstashed(op, op.Op("Mul", {moments.centered, inverse})), op[1]});
  std::vector<Ref> results = {op.Has(2) ? op.Op("Add", {scaled, op[2]}) : scaled};
  if (op.op().result_count() == 1) return results;
  for (const Ref statistic : {moments.mean, inverse})
    results.push_back(op.Cast(statistic, op.Attr<TypeId>("stash_type")));
  return results;
}

std::vector<Ref> ExpandRMSNormalization(Expansion &op) {
  const Ref x = Stashed(op, op[0]);
  const Ref inverse = InverseOfStashed(op, MeanSquare(op, x, op.Axes(AxisAttr(op), op.Rank(0))));
  return {op.Op("Mul", {op.Cast(op.Op("Mul", {x, inverse}), op.DType(1)), op[1]})};
}

}  // namespace mindspore::ops
