// The gradients and the optimizers in MindSpore's training graphs. Those of windowed ops are with their forward ops.

#include <array>
#include <numbers>

#include "formats/mindir/reader/op_call.h"

namespace mindspore::mindir::reader {
namespace {

/// A value that takes part in formulas. Numbers and the right operand take the dtype of the left one.
struct Formula {
  const OpCall &op;
  Node node;

  Formula With(std::string_view name, const Formula &other) const {
    return {op, op.Op(name, {node, op.Cast(other.node, OpCall::DType(node))})};
  }
  Formula Of(double value) const { return {op, op.NumberLike(value, node)}; }
  Formula Map(std::string_view name) const { return {op, op.Op(name, {node})}; }
  Formula operator+(const Formula &other) const { return With("Add", other); }
  Formula operator-(const Formula &other) const { return With("Sub", other); }
  Formula operator*(const Formula &other) const { return With("Mul", other); }
  Formula operator/(const Formula &other) const { return With("onnx.Div", other); }
  Formula operator*(double factor) const { return factor == 1 ? *this : *this * Of(factor); }
  Formula Complement() const { return Of(1) - *this; }
  Formula Where(const Formula &yes, const Formula &no) const { return {op, op.Op("Where", {node, yes.node, no.node})}; }
};

Formula At(const OpCall &op, int i) { return {op, op[i]}; }

AttrMap Epsilon(double value) { return {{"epsilon", MakeValue(static_cast<float>(value))}}; }

Node SumByChannel(OpCall &op, const Node &x, int64_t channel) {
  Integers axes;
  for (int64_t axis = 0; axis < OpCall::Rank(x); ++axis) {
    if (axis != OpCall::Axis(x, channel)) axes.push_back(axis);
  }
  return op.Op("ReduceSum", {x, OpCall::List(axes)}, {{"skip_mode", MakeValue(true)}});
}

Result BatchNormGrad(OpCall &op) {
  if (IsChannelsLast(op, 8)) throw Unsupported("in the format NHWC");
  const AttrMap attrs = Epsilon(op.Real({7, "epsilon"}, 1e-5));
  const Node scale = op.Cast(op[2], OpCall::DType(op[1]));
  if (op.Flag({6, "is_training"})) {
    // What MindSpore saves for the gradient differs between devices, so the statistics are computed again.
    const AnfNodePtrList forward = op.Ops("TrainingBatchNorm", 3, {op[1], scale, scale}, attrs);
    const AnfNodePtrList all = op.Ops("TrainingBatchNormGrad", 3, {op[1], scale, forward[1], forward[2], op[0]}, attrs);
    return AnfNodePtrList{all[0], op.Cast(all[1], OpCall::DType(op[2])), op.Cast(all[2], OpCall::DType(op[2]))};
  }
  const auto filled = [&](double value) { return op.Expand(op.NumberLike(value, op[2]), op.Shape(op[2])); };
  const Node standard = op.Op("onnx.BatchNormalization", {op[1], filled(1), filled(0), op[3], op[4]}, attrs);
  const auto total = [&](const Node &x) { return op.Cast(SumByChannel(op, x, 1), OpCall::DType(op[2])); };
  return AnfNodePtrList{op.Op("onnx.BatchNormalization", {op[0], op[2], filled(0), filled(0), op[4]}, attrs),
                        total(op.Op("Mul", {op[0], standard})), total(op[0])};
}

Result LayerNormGrad(OpCall &op) {
  const int64_t axis = OpCall::Axis(op[0], op.Int({5, "begin_norm_axis"}, 1));
  if (OpCall::Axis(op[0], op.Int({6, "begin_params_axis"}, 1)) != axis) throw Unsupported("with two different axes");
  AttrMap attrs = Epsilon(op.Real("epsilon", 1e-12));
  attrs["axis"] = MakeValue(axis);
  return op.Ops("LayerNormalizationGrad", 3, {op[0], op[4], op[1]}, attrs);
}

template <bool kLogarithm>
Result SoftmaxGrad(OpCall &op) {
  return op.Op("SoftmaxInputGrad", {op[kLogarithm ? 0 : 1], op[kLogarithm ? 1 : 0]},
               {{"axis", MakeValue(op.Ints({2, "axis"}, Integers{-1}))}, {"logarithm", MakeValue(kLogarithm)}});
}

Result ReluGrad(OpCall &op) {
  const Formula dy = At(op, 0);
  return At(op, 1).With("Greater", dy.Of(0)).Where(dy, dy.Of(0)).node;
}

Result GeluGrad(OpCall &op) {
  constexpr double kCubic = 0.044715;
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Formula x = At(op, 1);
  const Formula one = x.Of(1);
  const Formula gate = (x * (one + x * x * kCubic) * kScale).Map("Tanh");
  const Formula bend = (gate * gate).Complement() * x * (one + x * x * (3 * kCubic)) * kScale;
  return (At(op, 0) * (one + gate + bend) * 0.5).node;
}

Result GatherElementsGrad(OpCall &op) {
  return op.Op("onnx.ScatterElements", {op.Expand(op.NumberLike(0, op[3]), op.Shape(op[0])), op[2], op[3]},
               {{"axis", MakeValue(op.Int(1))}, {"reduction", MakeValue("add")}});
}

/// Operand `i`, a setting with one element, with rank 0 and the dtype of the weight.
Formula Setting(OpCall &op, int i) { return {op, op.Reshape(op.Cast(op[i], OpCall::DType(op[0])), OpCall::List({}))}; }

Node Descend(OpCall &op, const Formula &step) {
  const Node weight = (At(op, 0) - step).node;
  op.Write(0, weight);
  return weight;
}

Result ApplyMomentum(OpCall &op) {
  const Formula gradient = At(op, 3) * op.Real("gradient_scale", 1);
  const Formula moment = At(op, 1) * Setting(op, 4) + gradient;
  op.Write(1, moment.node);
  return Descend(op, (op.Flag("use_nesterov") ? gradient + moment * Setting(op, 4) : moment) * Setting(op, 2));
}

Result Sgd(OpCall &op) {
  const double decay = op.Real("weight_decay", 0);
  const Formula gradient = decay == 0 ? At(op, 1) : At(op, 1) + At(op, 0) * decay;
  const Formula momentum = Setting(op, 4);
  const Formula zero = momentum.Of(0);
  const Formula is_first = At(op, 5).With("Greater", zero);
  const Formula moment = is_first.Where(gradient, At(op, 3) * momentum + gradient * (1 - op.Real("dampening", 0)));
  const Formula used = momentum.With("Greater", zero);
  const Formula step = used.Where(op.Flag("nesterov") ? gradient + moment * momentum : moment, gradient);
  op.Write(3, used.Where(moment, At(op, 3)).node);
  op.Write(5, used.Where(zero, At(op, 5)).node);
  return Descend(op, step * Setting(op, 2));
}

/// Updates the moments in operands 1 and 2, and gives them.
std::array<Formula, 2> BlendedMoments(OpCall &op, const Formula &gradient, int first_beta) {
  const auto blend = [&](int i, const Formula &value) {
    const Formula beta = Setting(op, first_beta + i - 1);
    const Formula moment = At(op, i) * beta + value * beta.Complement();
    op.Write(i, moment.node);
    return moment;
  };
  return {blend(1, gradient), blend(2, gradient * gradient)};
}

Result Adam(OpCall &op) {
  const auto [mean, square] = BlendedMoments(op, At(op, 9), 6);
  const Formula rate = Setting(op, 5) * Setting(op, 4).Complement().Map("Sqrt") / Setting(op, 3).Complement();
  const Formula direction =
    op.Flag("use_nesterov") ? mean * Setting(op, 6) + At(op, 9) * Setting(op, 6).Complement() : mean;
  return AnfNodePtrList{Descend(op, direction / (square.Map("Sqrt") + Setting(op, 8)) * rate), mean.node, square.node};
}

Result AdamWeightDecay(OpCall &op) {
  const auto [mean, square] = BlendedMoments(op, At(op, 8), 4);
  const Formula direction = mean / (square.Map("Sqrt") + Setting(op, 6)) + At(op, 0) * Setting(op, 7);
  return AnfNodePtrList{Descend(op, direction * Setting(op, 3)), mean.node, square.node};
}

constexpr auto kTrainingMappings = std::to_array<Mapping>({
  {"BiasAddGrad", [](OpCall &op) -> Result { return SumByChannel(op, op[0], IsChannelsLast(op, 1) ? -1 : 1); }},
  {"BatchNormGrad", BatchNormGrad},
  {"LayerNormGrad", LayerNormGrad},
  {"SoftmaxBackward", SoftmaxGrad<false>},
  {"LogSoftmaxGrad", SoftmaxGrad<true>},
  {"ReluGrad ReLUGrad", ReluGrad},
  {"GeLUGrad", GeluGrad},
  {"SigmoidGrad", [](OpCall &op) -> Result { return (At(op, 1) * At(op, 0) * At(op, 0).Complement()).node; }},
  {"TanhGrad", [](OpCall &op) -> Result { return (At(op, 1) * (At(op, 0) * At(op, 0)).Complement()).node; }},
  {"SqrtGrad", [](OpCall &op) -> Result { return (At(op, 1) / At(op, 0) * 0.5).node; }},
  {"RsqrtGrad", [](OpCall &op) -> Result { return (At(op, 1) * At(op, 0) * At(op, 0) * At(op, 0) * -0.5).node; }},
  {"AbsGrad", [](OpCall &op) -> Result { return (At(op, 1) * At(op, 0).Map("Sign")).node; }},
  {"GatherDGradV2", GatherElementsGrad},

  {"ApplyMomentum", ApplyMomentum},
  {"SGD", Sgd},
  {"Adam", Adam},
  {"AdamWeightDecay", AdamWeightDecay},
});

}  // namespace

std::span<const Mapping> TrainingMappings() { return kTrainingMappings; }

}  // namespace mindspore::mindir::reader
