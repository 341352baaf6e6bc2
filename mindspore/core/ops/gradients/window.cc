// Gradients of convolution and pooling.

#include <limits>

#include "ops/expansions/notation.h"
#include "ops/expansions/window_frame.h"
#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

void GiveBias(Backward &op) {
  if (op.Needs(2)) op.Give(2, op.Op("ReduceSum", {op.Grad(), op.Op("Concat", {op.Ints({0}), op.Axes(2, op.Rank(0))})}));
}

AttrMap MaxPoolAttrs(const Backward &op) {
  return WindowAttrs(op, {"kernel_shape", "strides", "dilations", "pads", "auto_pad", "ceil_mode"});
}

/// Whether window `i` of an adaptive pooling covers position `j` of the axis, as a matrix.
Ref Coverage(Backward &op, int64_t axis) {
  const auto size_of = [&](Ref x) { return op.Reshape(op.Sizes(x, axis, axis + 1), {op.Ints({})}); };
  const auto integer = [&](double value) { return op.Number(value, kNumberTypeInt64); };
  const Ref size = size_of(op[0]);
  const Ref count = size_of(op.Result());
  const auto up_to = [&](Ref end) { return op.Op("onnx.Range", {integer(0), end, integer(1)}); };
  const Ref start = op.Mul(op.Op("onnx.Unsqueeze", {up_to(count), op.Ints({1})}), size);
  const Ref position = op.Mul(up_to(size), count);
  return op.Op("LogicalAnd",
               {op.Op("Less", {start, op.Add(position, count)}), op.Op("Less", {position, op.Add(start, size)})});
}

/// Passes `dy` to the first largest element of `x` in each window along one of the last two axes.
Ref ToMaxima(Backward &op, Ref x, Ref dy, int64_t axis) {
  const bool is_last = axis == op.Rank(0) - 1;
  const Ref covered = is_last ? Coverage(op, axis) : op.Op("onnx.Unsqueeze", {Coverage(op, axis), op.Ints({2})});
  const Ref candidates = op.Where(covered, op.Op("onnx.Unsqueeze", {x, op.Ints({axis})}),
                                  op.Number(-std::numeric_limits<double>::infinity()));
  const Ref best = op.Op("onnx.ArgMax", {candidates}, {{"axis", MakeValue(axis + 1)}, {"keepdims", MakeValue(false)}});
  return op.Op("onnx.ScatterElements", {op.ZerosLike(x, op.DType(0)), best, dy},
               {{"axis", MakeValue(axis)}, {"reduction", MakeValue("add")}});
}

}  // namespace

void GradientOfConv(Backward &op) {
  if (op.Needs(0)) op.Give(0, op.Op("ConvInputGrad", {op[0], op[1], op.Grad()}, op.Attrs()));
  if (op.Needs(1)) op.Give(1, op.Op("ConvWeightGrad", {op[0], op[1], op.Grad()}, op.Attrs()));
  GiveBias(op);
}

void GradientOfConvTranspose(Backward &op) {
  const Ref framed = WindowFrame(op, op.Result(), op[0], op.Sizes(op[1], 2, op.Rank(1))).Framed(op.Grad());
  const AttrMap attrs = WindowAttrs(op, {"strides", "dilations", "group"});
  if (op.Needs(0)) op.Give(0, op.ReshapeLike(op.Op("onnx.Conv", {framed, op[1]}, attrs), op[0]));
  if (op.Needs(1)) op.Give(1, op.Op("ConvWeightGrad", {framed, op[1], op[0]}, attrs));
  GiveBias(op);
}

void GradientOfConvInputGrad(Backward &op) {
  if (op.Needs(1)) op.Give(1, op.Op("ConvWeightGrad", {op.Grad(), op[1], op[2]}, op.Attrs()));
  if (op.Needs(2)) op.Give(2, op.Op("onnx.Conv", {op.Grad(), op[1]}, op.Attrs()));
}

void GradientOfConvWeightGrad(Backward &op) {
  if (op.Needs(0)) op.Give(0, op.Op("ConvInputGrad", {op[0], op.Grad(), op[2]}, op.Attrs()));
  if (op.Needs(2)) op.Give(2, op.Op("onnx.Conv", {op[0], op.Grad()}, op.Attrs()));
}

void GradientOfMaxPool(Backward &op) { op.Give(0, op.Op("MaxPoolInputGrad", {op[0], op.Grad()}, MaxPoolAttrs(op))); }

void GradientOfAveragePool(Backward &op) { op.Give(0, op.Op("AveragePoolInputGrad", {op[0], op.Grad()}, op.Attrs())); }

void GradientOfAveragePoolInputGrad(Backward &op) { op.Give(1, op.Op("onnx.AveragePool", {op.Grad()}, op.Attrs())); }

void GradientOfLpPool(Backward &op) {
  const Ref exponent = op.Number(static_cast<double>(op.Attr<int64_t>("p") - 1));
  const Ref norm = op.Where(op.Op("Equal", {op.Result(), op.Number(0)}), op.Number(1), op.Result());
  const WindowFrame frame(op, op[0], op.Result(), op.Ints(op.Attr<std::vector<int64_t>>("kernel_shape")));
  const Ref spread = frame.Spread(op.Div(op.Grad(), op.Op("Pow", {norm, exponent})));
  op.Give(0, op.Mul(op.Mul(op.Op("Sign", {op[0]}), op.Op("Pow", {op.Op("Abs", {op[0]}), exponent})), spread));
}

void GradientOfAdaptiveAvgPool(Backward &op) {
  const auto shares = [&](int64_t axis) {
    const Ref covered = op.Cast(Coverage(op, axis), op.DType(0));
    return op.Div(covered, op.Reduce("ReduceSum", covered, op.Ints({1})));
  };
  const Ref rows = op.Op("Transpose", {shares(op.Rank(0) - 2), op.Ints({1, 0})});
  op.Give(0, op.Op("onnx.MatMul", {rows, op.Op("onnx.MatMul", {op.Grad(), shares(op.Rank(0) - 1)})}));
}

void GradientOfAdaptiveMaxPool(Backward &op) {
  const std::vector<int64_t> only_columns = {-1, op.op().IntsAttr("output_size")[1]};
  const Ref narrowed = op.Op("AdaptiveMaxPool2D", {op[0]}, {{"output_size", MakeValue(only_columns)}});
  op.Give(0, ToMaxima(op, op[0], ToMaxima(op, narrowed, op.Grad(), op.Rank(0) - 2), op.Rank(0) - 1));
}

void GradientOfMaxRoiPool(Backward &op) {
  // The index -1 of an empty cell names one more element, which is cut off.
  const Notation n(op);
  const Ref zeros = n.Zeros(op.Add(n.Product(op.ShapeOf(op[0])), n.Int(1)), op.DType(0));
  const Ref sums =
    op.Op("onnx.ScatterElements", {zeros, n.Flat(op.Result(1)), n.Flat(op.Grad())}, {{"reduction", MakeValue("add")}});
  op.Give(0, op.ReshapeLike(n.Slice(sums, 0, 0, -1), op[0]));
}

}  // namespace mindspore::ops
