// Expansions of ONNX Runtime's fused ops.

#include <algorithm>
#include <array>

#include "ops/expansions/microsoft.h"
#include "utils/text.h"

namespace mindspore::ops {
namespace {

/// The operands before `end`, without those at the end that are left out.
std::vector<Ref> Leading(const Expansion &op, size_t end) {
  std::vector<Ref> operands;
  for (size_t i = 0; i < end && op.Has(i); ++i) operands.push_back(op[i]);
  return operands;
}

/// Applies the attribute `activation`, which is the name of an ONNX operator, with its attributes in order.
Ref Activated(Expansion &op, Ref x, const std::vector<float> &parameters) {
  struct Activation {
    std::string_view name;
    std::string_view op;
    std::array<std::string_view, 2> attrs;
  };
  static constexpr auto kActivations = std::to_array<Activation>({
    {"Celu", "CeLU", {"alpha"}},
    {"Clip", "onnx.Clip", {"float_min", "float_max"}},
    {"Elu", "Elu", {"alpha"}},
    {"HardSigmoid", "onnx.HardSigmoid", {"alpha", "beta"}},
    {"HardSwish", "HSwish"},
    {"LeakyRelu", "LeakyRelu", {"negative_slope"}},
    {"Relu", "ReLU"},
    {"Selu", "SeLU", {"alpha", "gamma"}},
    {"Sigmoid", "Sigmoid"},
    {"Softplus", "Softplus"},
    {"Softsign", "Softsign"},
    {"Tanh", "Tanh"},
    {"ThresholdedRelu", "onnx.ThresholdedRelu", {"alpha"}},
  });
  const std::string_view name = op.op().HasAttr("activation") ? op.op().StringAttr("activation") : "";
  if (name.empty()) return x;
  const auto *found = std::ranges::find(kActivations, name, &Activation::name);
  if (found == kActivations.end()) throw ValueError(fmt::format("cannot compute the activation {}", Escaped(name)));
  const size_t needed = found->attrs.size() - std::ranges::count(found->attrs, "");
  if (parameters.size() < needed) {
    throw ValueError(fmt::format("the activation {} needs {}", name, Counted(needed, "parameter")));
  }
  AttrMap attrs;
  for (size_t i = 0; i < needed; ++i) attrs.emplace(found->attrs[i], MakeValue(parameters[i]));
  return op.Op(found->op, {x}, attrs);
}

/// The result of layer normalisation, and if `with_statistics` the mean and the inverse deviation as well.
std::vector<Ref> LayerNormalized(Expansion &op, const std::vector<Ref> &operands, bool with_statistics) {
  AttrMap attrs = SharedAttrs(op.op(), "onnx.LayerNormalization");
  attrs.erase("stash_type");
  if (!with_statistics) return {op.Op("onnx.LayerNormalization", operands, attrs)};
  attrs.emplace(kResultCount, MakeValue<int64_t>(3));
  const Ref all = op.Op("onnx.LayerNormalization", operands, attrs);
  return {op.Item(all, 0), op.Item(all, 1), op.Item(all, 2)};
}

/// The dtype in which statistics are computed: that of operand 0, unless `stash_type` asks for more.
TypeId StashedDType(const Expansion &op) {
  return op.Attr<TypeId>("stash_type") == kNumberTypeFloat64 ? kNumberTypeFloat64 : op.DType(0);
}

Ref TrailingAxes(Expansion &op, int64_t first) { return op.Axes(first < 0 ? first + op.Rank(0) : first, op.Rank(0)); }

Ref InverseRootMeanSquare(Expansion &op, Ref x, TypeId dtype, int64_t axis) {
  const Ref square = op.Reduce("ReduceMean", op.Op("Mul", {x, x}), TrailingAxes(op, axis));
  return op.Op("Reciprocal", {op.Op("Sqrt", {op.Op("Add", {square, op.Number(op.Attr<float>("epsilon"), dtype)})})});
}

}  // namespace

std::vector<Ref> ExpandFastGelu(Expansion &op) { return {op.Op("GeLU", {Shorthand(op).Plus(op[0], 1)})}; }

std::vector<Ref> ExpandBiasGelu(Expansion &op) { return {op.Op("onnx.Gelu", {Shorthand(op).Plus(op[0], 1)})}; }

std::vector<Ref> ExpandBiasSplitGelu(Expansion &op) {
  const Ref halves = op.Op("onnx.Split", {Shorthand(op).Plus(op[0], 1)},
                           {{"axis", MakeValue<int64_t>(-1)}, {std::string(kResultCount), MakeValue<int64_t>(2)}});
  return {op.Op("Mul", {op.Item(halves, 0), op.Op("onnx.Gelu", {op.Item(halves, 1)})})};
}

std::vector<Ref> ExpandScaledSiLU(Expansion &op) {
  const Ref scale =
    op.Has(1) ? op.Cast(op.Op("Reshape", {op[1], op.Ints({})}), op.DType(0)) : op.Number(op.Attr<float>("alpha"));
  return {op.Op("onnx.Swish", {op.Op("Mul", {op[0], scale})})};
}

std::vector<Ref> ExpandGemmFastGelu(Expansion &op) {
  return {op.Op("GeLU", {Shorthand(op).Plus(op.Op("onnx.MatMul", {op[0], op[1]}), 2)})};
}

std::vector<Ref> ExpandFusedMatMul(Expansion &op) {
  const auto arranged = [&](size_t i) { return Permuted(op, op[i], FusedMatMulAxes(op.op(), i, op.Rank(i))); };
  const Ref product = op.Op("onnx.MatMul", {arranged(0), arranged(1)});
  const auto alpha = op.Attr<float>("alpha");
  return {alpha == 1 ? product : op.Op("Mul", {product, op.Number(alpha)})};
}

std::vector<Ref> ExpandFusedGemm(Expansion &op) {
  std::vector<float> parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (op.op().HasAttr(name)) parameters.push_back(op.Attr<float>(name));
  }
  return {Activated(op, op.Op("onnx.Gemm", Leading(op, 3), SharedAttrs(op.op(), "onnx.Gemm")), parameters)};
}

std::vector<Ref> ExpandFusedConv(Expansion &op) {
  const Ref sum = Shorthand(op).Plus(op.Op("onnx.Conv", Leading(op, 3), SharedAttrs(op.op(), "onnx.Conv")), 3);
  const bool has_parameters = op.op().HasAttr("activation_params");
  return {Activated(op, sum, has_parameters ? op.Attr<std::vector<float>>("activation_params") : std::vector<float>())};
}

std::vector<Ref> ExpandNhwcConv(Expansion &op) {
  std::vector<Ref> operands = Leading(op, 3);
  for (const size_t i : {0, 1}) operands[i] = Shorthand(op).MoveChannels(op[i], op.Rank(i), true);
  return {
    Shorthand(op).MoveChannels(op.Op("onnx.Conv", operands, SharedAttrs(op.op(), "onnx.Conv")), op.Rank(0), false)};
}

std::vector<Ref> ExpandEarlyLayerNormalization(Expansion &op) {
  const TypeId dtype = op.DType(0) == op.DType(1) ? StashedDType(op) : kNumberTypeFloat64;
  std::vector<Ref> operands = Leading(op, 3);
  for (Ref &operand : operands) operand = op.Cast(operand, dtype);
  const bool with_statistics = op.op().result_count() > 1;
  // The standard operator would give its statistics in float32.
  const bool wide = with_statistics && op.Attr<TypeId>("stash_type") == kNumberTypeFloat64;
  std::vector<Ref> results = LayerNormalized(op, operands, with_statistics && !wide);
  if (wide) {
    const auto axis = op.Attr<int64_t>("axis");
    const Ref mean = op.Reduce("ReduceMean", operands[0], TrailingAxes(op, axis));
    results.insert(results.end(), {mean, InverseRootMeanSquare(op, op.Op("Sub", {operands[0], mean}), dtype, axis)});
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = op.Cast(results[i], i == 0 ? op.DType(1) : op.Attr<TypeId>("stash_type"));
  }
  return results;
}

std::vector<Ref> ExpandSimplifiedLayerNormalization(Expansion &op) {
  const TypeId dtype = StashedDType(op);
  const Ref x = dtype == op.DType(0) ? op[0] : op.Cast(op[0], dtype);
  const Ref inverse = InverseRootMeanSquare(op, x, dtype, op.Attr<int64_t>("axis"));
  return {op.Op("Mul", {op.Cast(op.Op("Mul", {x, inverse}), op.DType(1)), op[1]}),
          op.Cast(inverse, op.Attr<TypeId>("stash_type"))};
}

std::vector<Ref> ExpandSkipLayerNormalization(Expansion &op) {
  const Shorthand n(op);
  const Ref sum = n.Plus(n.Plus(op[0], 1), 4);
  std::vector<Ref> operands = {sum, op[2]};
  if (op.Has(3)) operands.push_back(op[3]);
  std::vector<Ref> results = LayerNormalized(op, operands, op.op().result_count() > 1);
  results.push_back(sum);
  return results;
}

std::vector<Ref> ExpandSkipSimplifiedLayerNormalization(Expansion &op) {
  const Shorthand n(op);
  const Ref sum = n.Plus(n.Plus(op[0], 1), 3);
  const Ref inverse = InverseRootMeanSquare(op, sum, op.DType(0), -1);
  const Ref statistic = op.Cast(inverse, kNumberTypeFloat32);
  // Nothing is subtracted, so the mean counts as zero.
  const Ref mean = n.Zeros(n.Shape(statistic), kNumberTypeFloat32);
  return {op.Op("Mul", {op.Op("Mul", {sum, inverse}), op[2]}), mean, statistic, sum};
}

std::vector<Ref> ExpandEmbedLayerNormalization(Expansion &op) {
  enum Operand : uint8_t { kIds, kSegmentIds, kWords, kPositions, kSegments, kGamma, kBeta, kMask };
  const Shorthand n(op);
  // The quantised op has a scale and a zero point for each table, and only the rows that are read are decoded.
  const auto real = [&](Ref part, const std::string &name) {
    const size_t scale = n.Named(name + "_scale");
    if (!op.Has(scale)) return part;
    const Ref zero_point = n.Optional(n.Named(name + "_zero_point"));
    return op.Op("onnx.DequantizeLinear", {part, op[scale], zero_point});
  };
  const Ref first_axis = op.builder().Constant(MakeValue<int64_t>(0));
  const auto rows = [&](size_t table, size_t ids) { return op.Op("Gather", {op[table], op[ids], first_axis}); };
  const size_t given = n.Named("position_ids");
  const Ref positions = op.Has(given) ? rows(kPositions, given) : n.First(op[kPositions], 0, n.Size(op[kIds], 1));
  Ref sum = n.Add(real(rows(kWords, kIds), "word"), real(positions, "position"));
  if (op.Has(kSegments)) sum = n.Add(sum, real(rows(kSegments, kSegmentIds), "segment"));
  const Ref counted = op.Has(kMask) ? op.Cast(op.Op("Equal", {op[kMask], op.Number(1)}), kNumberTypeInt32)
                                    : op.Op("Mul", {op[kIds], op.Number(0)});
  return {LayerNormalized(op, {sum, real(op[kGamma], "gamma"), real(op[kBeta], "beta")}, false)[0], n.Sum(counted, 1),
          sum};
}

std::vector<Ref> ExpandGroupNorm(Expansion &op) {
  const bool last = op.Flag("channels_last");
  const auto plus_spread = [&](Ref x, size_t i) {
    if (!op.Has(i) || op.Rank(i) == 4) return Shorthand(op).Plus(x, i);
    const int64_t first = op.Rank(i) - (last ? 1 : 0);
    return op.Op("Add", {x, op.Op("onnx.Unsqueeze", {op[i], op.Axes(first, first + 2)})});
  };
  const Ref sum = plus_spread(plus_spread(op[0], 3), 4);
  Ref y = op.Op(
    "onnx.GroupNormalization",
    {last ? Shorthand(op).MoveChannels(sum, 4, true) : sum, op.Cast(op[1], op.DType(0)), op.Cast(op[2], op.DType(0))},
    {{"num_groups", op.Attr<ValuePtr>("groups")}, {"epsilon", op.Attr<ValuePtr>("epsilon")}});
  if (last) y = Shorthand(op).MoveChannels(y, 4, false);
  return {op.Flag("activation") ? op.Op("onnx.Swish", {y}) : y, sum};
}

}  // namespace mindspore::ops
