// The backward ops of layers in forward ops. These serve float64, export and gradients of higher orders.

#include <numeric>

#include "ops/expansions/notation.h"
#include "ops/expansions/window_frame.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

Ref WholeShape(Expansion &op, size_t i) { return op.Sizes(op[i], 0, op.Rank(i)); }

WindowFrame ConvFrame(Expansion &op) { return {op, op[0], op[2], op.Sizes(op[1], 2, op.Rank(1))}; }

/// Exchanges the first axis and axis `other`.
Ref Exchanged(Expansion &op, Ref x, int64_t rank, int64_t other) {
  std::vector<int64_t> perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[0], perm[other]);
  return op.Op("Transpose", {x, op.Ints(perm)});
}

AttrMap PoolAttrs(const Expansion &op) {
  return WindowAttrs(op,
                     {"kernel_shape", "strides", "dilations", "pads", "auto_pad", "ceil_mode", "count_include_pad"});
}

Ref AllButChannels(Expansion &op) { return op.Op("Concat", {op.Ints({0}), op.Axes(2, op.Rank(0))}); }

Ref PerChannel(Expansion &op, size_t i) { return op.Op("onnx.Unsqueeze", {op[i], op.Axes(1, op.Rank(0) - 1)}); }

Ref MeanOfProduct(Expansion &op, Ref a, Ref b, Ref axes) { return op.Reduce("ReduceMean", op.Op("Mul", {a, b}), axes); }

/// The gradients of x, the scale and the bias in a normalisation over `axes`, whose scale repeats along `shared`.
std::vector<Ref> NormalizationGradients(Expansion &op, Ref centered, Ref variance, Ref scale, Ref axes, Ref shared) {
  const Ref dy = op[op.size() - 1];
  const Ref inverse = InverseDeviation(op, variance);
  const Ref standard = op.Op("Mul", {centered, inverse});
  const Ref scaled = op.Op("Mul", {dy, scale});
  const Ref level = op.Op("Sub", {scaled, op.Reduce("ReduceMean", scaled, axes)});
  const Ref across = op.Op("Sub", {level, op.Op("Mul", {standard, MeanOfProduct(op, scaled, standard, axes)})});
  const auto total = [&](Ref x) { return op.Reshape(op.Reduce("ReduceSum", x, shared), {WholeShape(op, 1)}); };
  return {op.Op("Mul", {across, inverse}), total(op.Op("Mul", {dy, standard})), total(dy)};
}

}  // namespace

std::vector<Ref> ExpandConvInputGrad(Expansion &op) {
  const Ref spread = op.Op("onnx.ConvTranspose", {op[2], op[1]}, WindowAttrs(op, {"strides", "dilations", "group"}));
  return {op.Reshape(ConvFrame(op).Unframed(spread), {WholeShape(op, 0)})};
}

std::vector<Ref> ExpandConvWeightGrad(Expansion &op) {
  // It is a convolution with dy as its kernel, in which the batch takes the part of the channels.
  const int64_t rank = op.Rank(0);
  const Ref framed = ConvFrame(op).Framed(op[0]);
  const Ref batch = op.Sizes(op[0], 0, 1);
  const Ref groups = op.Ints({op.Attr<int64_t>("group")});
  const Ref channels = op.Sizes(op[1], 1, 2);
  const Ref frame = op.Sizes(framed, 2, rank);
  const Ref grouped = Exchanged(op, op.Reshape(framed, {batch, groups, channels, frame}), rank + 1, 2);
  const Ref images = op.Reshape(grouped, {channels, op.Op("Mul", {groups, batch}), frame});
  AttrMap attrs;
  for (const auto &[name, value] : WindowAttrs(op, {"strides", "dilations", "group"})) {
    attrs.emplace(name == "strides" ? "dilations" : name == "dilations" ? "strides" : name, value);
  }
  const Ref taps = op.Op("onnx.Conv", {images, Exchanged(op, op[2], rank, 1)}, attrs);
  return {op.Reshape(Exchanged(op, taps, rank, 1), {WholeShape(op, 1)})};
}

std::vector<Ref> ExpandMaxPoolInputGrad(Expansion &op) {
  AttrMap attrs = PoolAttrs(op);
  attrs.emplace("result_count", MakeValue(int64_t{2}));
  const auto flat = [&](Ref x) { return op.Reshape(x, {op.Ints({-1})}); };
  const Ref positions = flat(op.Item(op.Op("onnx.MaxPool", {op[0]}, attrs), 1));
  // A window that misses the image has the position -1, which is then that of a spare element.
  const Ref size = flat(op.Op("onnx.Size", {op[0]}));
  const Ref zeros = op.Op("onnx.Expand", {op.Number(0), op.Op("Add", {size, op.Ints({1})})});
  const Ref sums = op.Op("onnx.ScatterElements", {zeros, positions, flat(op[1])}, {{"reduction", MakeValue("add")}});
  return {op.Reshape(op.Op("onnx.Slice", {sums, op.Ints({0}), size}), {WholeShape(op, 0)})};
}

std::vector<Ref> ExpandAveragePoolInputGrad(Expansion &op) {
  const WindowFrame frame(op, op[0], op[1], op.Ints(op.Attr<std::vector<int64_t>>("kernel_shape")));
  // The mean of ones over their count is one over the divisor, however padding counts.
  const Ref share = op.Op("onnx.Div", {op.Op("onnx.AveragePool", {frame.Plane()}, PoolAttrs(op)),
                                       op.Op("Maximum", {frame.Counts(), op.Number(1)})});
  return {op.Reshape(frame.Spread(op.Op("Mul", {op[1], share})), {WholeShape(op, 0)})};
}

std::vector<Ref> ExpandTrainingBatchNorm(Expansion &op) {
  const Ref axes = AllButChannels(op);
  const Ref mean = op.Reduce("ReduceMean", op[0], axes);
  const Ref centered = op.Op("Sub", {op[0], mean});
  const Ref variance = MeanOfProduct(op, centered, centered, axes);
  const Ref factor = op.Op("Mul", {PerChannel(op, 1), InverseDeviation(op, variance)});
  return {op.Op("Add", {op.Op("Mul", {centered, factor}), PerChannel(op, 2)}), op.Reshape(mean, {WholeShape(op, 1)}),
          op.Reshape(variance, {WholeShape(op, 1)})};
}

std::vector<Ref> ExpandTrainingBatchNormGrad(Expansion &op) {
  const Ref axes = AllButChannels(op);
  const Ref centered = op.Op("Sub", {op[0], PerChannel(op, 2)});
  return NormalizationGradients(op, centered, PerChannel(op, 3), PerChannel(op, 1), axes, axes);
}

std::vector<Ref> ExpandLayerNormalizationGrad(Expansion &op) {
  const int64_t first = op.Rank(0) - op.Rank(1);
  const Ref axes = op.Axes(first, op.Rank(0));
  const Ref centered = op.Op("Sub", {op[0], op.Reduce("ReduceMean", op[0], axes)});
  return NormalizationGradients(op, centered, MeanOfProduct(op, centered, centered, axes), op[1], axes,
                                op.Axes(0, first));
}

std::vector<Ref> ExpandSoftmaxInputGrad(Expansion &op) {
  const Ref axes = op.Ints(op.Attr<std::vector<int64_t>>("axis"));
  if (op.Flag("logarithm")) {
    return {op.Op("Sub", {op[1], op.Op("Mul", {op.Op("Exp", {op[0]}), op.Reduce("ReduceSum", op[1], axes)})})};
  }
  return {op.Op("Mul", {op[0], op.Op("Sub", {op[1], op.Reduce("ReduceSum", op.Op("Mul", {op[0], op[1]}), axes)})})};
}

}  // namespace mindspore::ops
