// Expansions of ONNX Runtime's ops on quantised tensors, into ONNX's.

#include <absl/functional/function_ref.h>

#include "ops/expansions/microsoft.h"

namespace mindspore::ops {
namespace {

/// The operands of QuantizeLinear or its inverse: `x`, and operand `scale` and the next as scalars.
std::vector<Ref> WithParameters(Expansion &op, Ref x, size_t scale, TypeId codes) {
  const Notation n(op);
  return {x, n.Scalar(op[scale]), op.Has(scale + 1) ? n.Scalar(op[scale + 1]) : op.Number(0, codes)};
}

/// Operand `i`, which its scale and its zero point follow, as floats.
Ref RealOperand(Expansion &op, size_t i) {
  return op.Op("onnx.DequantizeLinear", WithParameters(op, op[i], i + 1, op.DType(i)));
}

/// `y`, quantised by the operands `y_scale` and `y_zero_point` to the dtype of operand `like`.
Ref QuantizedResult(Expansion &op, Ref y, size_t like = 0) {
  return op.Op("onnx.QuantizeLinear", WithParameters(op, y, Shorthand(op).Named("y_scale"), op.DType(like)));
}

/// `steps`, rounded and moved by the operand `y_zero_point`.
Ref RoundedResult(Expansion &op, Ref steps) {
  const Shorthand n(op);
  return op.Op("onnx.QuantizeLinear", {steps, op.Number(1, kNumberTypeFloat32), n.Scalar(op[n.Named("y_zero_point")])});
}

/// Lets `apply` see the channels of `x`, which is like operand 0, in the second place.
Ref OnChannelsFirst(Expansion &op, Ref x, absl::FunctionRef<Ref(Ref)> apply) {
  const Shorthand n(op);
  if (!op.Flag("channels_last")) return apply(x);
  return n.MoveChannels(apply(n.MoveChannels(x, op.Rank(0), true)), op.Rank(0), false);
}

AttrMap PoolAttrs(const Expansion &op, std::string_view inner) {
  AttrMap attrs = SharedAttrs(op.op(), inner);
  // For ONNX Runtime, VALID only means that there is no padding, so ceil_mode still counts.
  if (op.op().StringAttr("auto_pad") == "VALID") {
    for (const char *name : {"auto_pad", "pads"}) attrs.erase(name);
  }
  return attrs;
}

/// `sums * scale`, plus the operand `bias`, which may start with axes of size 1.
Ref ScaledAndBiased(Expansion &op, Ref sums, Ref scale) {
  const Shorthand n(op);
  const bool has_columns = op.Rank(1) > 1;
  const Ref y = n.Mul(sums, has_columns ? scale : n.Scalar(scale));
  const size_t bias = n.Named("bias");
  return op.Has(bias) ? n.Add(y, has_columns ? n.Flat(op[bias]) : n.Scalar(op[bias])) : y;
}

Ref AlongAxis(Expansion &op, std::string_view inner) {
  std::vector<Ref> operands = {op[0], op[1]};
  if (op.Has(2)) operands.push_back(op[2]);
  return op.Op(inner, operands, SharedAttrs(op.op(), inner));
}

}  // namespace

Ref ProductOfCodes(Expansion &op, Ref a, Ref b, std::string_view a_zero_point, std::string_view b_zero_point) {
  const Shorthand n(op);
  return op.Op("onnx.MatMulInteger", {a, b, n.Optional(n.Named(a_zero_point)), n.Optional(n.Named(b_zero_point))});
}

std::vector<Ref> ExpandQuantizeAlongAxis(Expansion &op) { return {AlongAxis(op, "onnx.QuantizeLinear")}; }

std::vector<Ref> ExpandDequantizeAlongAxis(Expansion &op) { return {AlongAxis(op, "onnx.DequantizeLinear")}; }

std::vector<Ref> ExpandQLinearSigmoid(Expansion &op) {
  return {QuantizedResult(op, op.Op("Sigmoid", {RealOperand(op, 0)}))};
}

std::vector<Ref> ExpandQLinearLeakyRelu(Expansion &op) {
  const AttrMap attrs = {{"negative_slope", op.Attr<ValuePtr>("alpha")}};
  return {QuantizedResult(op, op.Op("LeakyRelu", {RealOperand(op, 0)}, attrs))};
}

std::vector<Ref> ExpandQLinearSoftmax(Expansion &op) {
  const Shorthand n(op);
  const AttrMap attrs = {{"axis", op.Attr<ValuePtr>("axis")}, {"flatten", MakeValue(op.Attr<int64_t>("opset") < 13)}};
  // ONNX Runtime divides 1 into a whole number of steps.
  const Ref steps = op.Op("Floor", {op.Op("Reciprocal", {n.Scalar(op[3])})});
  return {RoundedResult(op, n.Mul(op.Op("onnx.Softmax", {RealOperand(op, 0)}, attrs), steps))};
}

std::vector<Ref> ExpandQLinearReduceMean(Expansion &op) {
  const auto axes = op.Attr<std::vector<int64_t>>("axes");
  const Ref mean = op.Op("ReduceMean", {RealOperand(op, 0), axes.empty() ? op.Axes(0, op.Rank(0)) : op.Ints(axes)},
                         {{"keep_dims", op.Attr<ValuePtr>("keepdims")}});
  return {QuantizedResult(op, mean)};
}

std::vector<Ref> ExpandQLinearAveragePool(Expansion &op) {
  const Shorthand n(op);
  const auto pool = [&](Ref x) {
    AttrMap attrs = PoolAttrs(op, "onnx.AveragePool");
    if (!op.Flag("ceil_mode") || !op.Flag("count_include_pad")) return op.Op("onnx.AveragePool", {x}, attrs);
    // Unlike in ONNX, even the part of a window that lies beyond the padding counts.
    attrs.erase("count_include_pad");
    double area = 1;
    for (const int64_t size : op.op().IntsAttr("kernel_shape")) area *= static_cast<double>(size);
    const Ref shares = n.Expand(op.Number(1 / area, kNumberTypeFloat32), {op.Ints({1, 1}), op.Sizes(x, 2, op.Rank(0))});
    const Ref means = op.Op("onnx.AveragePool", {x}, attrs);
    attrs.emplace("p", MakeValue<int64_t>(1));
    return n.Mul(means, op.Op("onnx.LpPool", {shares}, attrs));
  };
  return {QuantizedResult(op, OnChannelsFirst(op, RealOperand(op, 0), pool))};
}

std::vector<Ref> ExpandQLinearGlobalAveragePool(Expansion &op) {
  const int64_t first = op.Flag("channels_last") ? 1 : 2;
  return {QuantizedResult(op, op.Reduce("ReduceMean", RealOperand(op, 0), op.Axes(first, first + op.Rank(0) - 2)))};
}

std::vector<Ref> ExpandNhwcMaxPool(Expansion &op) {
  return {OnChannelsFirst(op, op[0], [&](Ref x) { return op.Op("onnx.MaxPool", {x}, PoolAttrs(op, "onnx.MaxPool")); })};
}

std::vector<Ref> ExpandQLinearAdd(Expansion &op) {
  return {QuantizedResult(op, op.Op("Add", {RealOperand(op, 0), RealOperand(op, 3)}))};
}

std::vector<Ref> ExpandQLinearMul(Expansion &op) {
  return {QuantizedResult(op, op.Op("Mul", {RealOperand(op, 0), RealOperand(op, 3)}))};
}

std::vector<Ref> ExpandQLinearWhere(Expansion &op) {
  return {QuantizedResult(op, op.Op("Where", {op[0], RealOperand(op, 1), RealOperand(op, 4)}), 1)};
}

std::vector<Ref> ExpandQLinearConcat(Expansion &op) {
  std::vector<Ref> parts;
  for (size_t i = 2; i < op.size(); i += 3) parts.push_back(QuantizedResult(op, RealOperand(op, i), 1));
  return {Shorthand(op).Join(parts, op.Attr<int64_t>("axis"))};
}

std::vector<Ref> ExpandQLinearConvInLayout(Expansion &op) {
  return {OnChannelsFirst(op, op[0], [&](Ref x) {
    std::vector<Ref> operands = {x};
    for (size_t i = 1; op.Has(i); ++i) operands.push_back(op[i]);
    return op.Op("onnx.QLinearConv", operands, SharedAttrs(op.op(), "onnx.QLinearConv"));
  })};
}

std::vector<Ref> ExpandQGemm(Expansion &op) {
  enum Operand : uint8_t { kA, kAScale, kB = 3, kBScale, kC = 6, kYScale, kYZeroPoint };
  const Shorthand n(op);
  const auto arranged = [&](size_t i, std::string_view flag) {
    return op.Flag(flag) ? n.Transpose(op[i], {1, 0}) : op[i];
  };
  const Ref sums =
    ProductOfCodes(op, arranged(kA, "transpose_a"), arranged(kB, "transpose_b"), "a_zero_point", "b_zero_point");
  Ref scale = n.Mul(n.Mul(op.Number(op.Attr<float>("alpha"), kNumberTypeFloat32), n.Scalar(op[kAScale])), op[kBScale]);
  if (op.Has(kYScale)) scale = n.Div(scale, n.Scalar(op[kYScale]));
  const Ref y = n.Mul(n.Float32(n.Plus(sums, kC)), scale);
  return {op.Has(kYZeroPoint) ? RoundedResult(op, y) : y};
}

std::vector<Ref> ExpandMatMulIntegerToFloat(Expansion &op) {
  const Ref sums = op.Cast(ProductOfCodes(op, op[0], op[1], "a_zero_point", "b_zero_point"), op.DType(2));
  return {ScaledAndBiased(op, sums, op.Op("Mul", {op[2], op[3]}))};
}

std::vector<Ref> ExpandDynamicQuantizeMatMul(Expansion &op) {
  const Shorthand n(op);
  const Ref a = op.Op("onnx.DynamicQuantizeLinear", {op[0]});
  const Ref sums = op.Op("onnx.MatMulInteger", {op.Item(a, 0), op[1], op.Item(a, 2), n.Optional(3)});
  return {ScaledAndBiased(op, n.Float32(sums), n.Mul(op.Item(a, 1), op[2]))};
}

std::vector<Ref> ExpandMatMulInteger16(Expansion &op) {
  const bool is_unsigned = op.DType(0) == kNumberTypeUInt16 && op.DType(1) == kNumberTypeUInt16;
  const TypeId wide = is_unsigned ? kNumberTypeUInt32 : kNumberTypeInt32;
  return {op.Op("onnx.MatMul", {op.Cast(op[0], wide), op.Cast(op[1], wide)})};
}

std::vector<Ref> ExpandDynamicQuantizeLstm(Expansion &op) {
  constexpr size_t kFirstScale = 8;
  const Shorthand n(op);
  const Ref x = op.Op("onnx.DynamicQuantizeLinear", {op[0]});
  std::vector<Ref> operands = {op.Op("onnx.DequantizeLinear", {op.Item(x, 0), op.Item(x, 1), op.Item(x, 2)})};
  for (const size_t i : {1, 2}) {
    // There is one for each direction, or for each of its rows.
    const auto parameter = [&](size_t at) {
      return n.Float32(n.Unsqueeze(op[at], op.Rank(at) == 1 ? std::vector<int64_t>{1, 2} : std::vector<int64_t>{2}));
    };
    const size_t scale = kFirstScale + 2 * (i - 1);
    operands.push_back(n.Mul(n.Sub(n.Float32(n.Transpose(op[i], {0, 2, 1})), parameter(scale + 1)), parameter(scale)));
  }
  for (size_t i = 3; i < kFirstScale; ++i) operands.push_back(n.Optional(i));
  AttrMap attrs = SharedAttrs(op.op(), "onnx.LSTM");
  attrs.emplace(kResultCount, MakeValue<int64_t>(3));
  const Ref all = op.Op("onnx.LSTM", operands, attrs);
  return {op.Item(all, 0), op.Item(all, 1), op.Item(all, 2)};
}

}  // namespace mindspore::ops
