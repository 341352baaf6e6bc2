// MindSpore's ops that work on each element, or on each pair of elements after broadcasting.

#include <array>
#include <numbers>

#include "formats/mindir/reader/op_call.h"
#include "ops/registry.h"

namespace mindspore::mindir::reader {
namespace {

Result Unary(OpCall &op) { return op.Op(op.target(), {op[0]}); }

Result OfFloat(OpCall &op) { return op.Op(op.target(), {op.AsFloat(op[0])}); }

Result Rounding(OpCall &op) {
  if (op.Int(1, 0) != 0) throw Unsupported("with decimals");
  return OpCall::IsFloat(op[0]) ? Unary(op) : op[0];
}

Node Truncated(OpCall &op, const Node &x) {
  return OpCall::IsFloat(x) ? op.Op("Mul", {op.Op("Sign", {x}), op.Op("Floor", {op.Op("Abs", {x})})}) : x;
}

Node Times(OpCall &op, const Node &x, double factor) { return op.Op("Mul", {x, op.NumberLike(factor, x)}); }

Node WithAlpha(OpCall &op, std::string_view name, double alpha) {
  return op.Op(name, {op[0]}, {{"alpha", MakeValue(static_cast<float>(alpha))}});
}

template <bool kMoves>
Result Shrink(OpCall &op) {
  const auto bound = static_cast<float>(op.Real({1, "lambd"}, 0.5));
  return op.Op("onnx.Shrink", {op[0]}, {{"lambd", MakeValue(bound)}, {"bias", MakeValue(kMoves ? bound : 0.0F)}});
}

Result Clamp(OpCall &op) {
  Terms terms = {op.Get(0)};
  for (const int i : {1, 2}) terms.push_back(op.Get(op.Has(i) ? i : 0));
  const AnfNodePtrList nodes = op.Promoted(terms);
  const Node raised = op.Has(1) ? op.Op("Maximum", {nodes[0], nodes[1]}) : nodes[0];
  return op.Has(2) ? op.Op("Minimum", {raised, nodes[2]}) : raised;
}

Result Softplus(OpCall &op) {
  const double beta = op.Real(1, 1);
  const Node scaled = Times(op, op[0], beta);
  const Node is_linear = op.Op("Greater", {scaled, op.NumberLike(op.Real(2, 20), scaled)});
  return op.Op("Where", {is_linear, op[0], Times(op, op.Op("Softplus", {scaled}), 1 / beta)});
}

Result IsFinite(OpCall &op) {
  const Node x = op.AsFloat(op[0]);
  return op.Op("LogicalNot", {op.Op("LogicalOr", {op.Op("IsNan", {x}), op.Op("IsInf", {x})})});
}

AnfNodePtrList Pair(OpCall &op) { return op.Promoted({op.Get(0), op.Get(1)}); }

/// Bools count as 0 and 1, and a result is true where it is not 0.
Node Arithmetic(OpCall &op, std::string_view name, const AnfNodePtrList &pair) {
  if (OpCall::DType(pair[0]) != kNumberTypeBool) return op.Op(name, pair);
  const Node result = op.Op(name, {op.Cast(pair[0], kNumberTypeInt32), op.Cast(pair[1], kNumberTypeInt32)});
  return op.Cast(result, kNumberTypeBool);
}

Result Binary(OpCall &op) { return Arithmetic(op, op.target(), Pair(op)); }

/// The second operand is first multiplied by the third.
Result Scaled(OpCall &op) {
  AnfNodePtrList pair = Pair(op);
  if (op.Has(2) && KnownReals(*op.Get(2)) != std::vector{1.0}) {
    pair[1] = op.Op("Mul", {pair[1], op.Cast(op[2], OpCall::DType(pair[1]))});
  }
  return Arithmetic(op, op.target(), pair);
}

Result Logical(OpCall &op) {
  return op.Op(op.target(), {op.Cast(op[0], kNumberTypeBool), op.Cast(op[1], kNumberTypeBool)});
}

Node TrueDivision(OpCall &op) {
  const AnfNodePtrList pair = Pair(op);
  return op.Op("onnx.Div", {op.AsFloat(pair[0]), op.AsFloat(pair[1])});
}

/// Integers gave integers in older releases, and give float32 now.
Result Div(OpCall &op) {
  return kIntegerTypes.contains(op.RecordedDType(0, kNumberTypeFloat32)) ? op.Op("onnx.Div", Pair(op))
                                                                         : TrueDivision(op);
}

Result TruncateDiv(OpCall &op) { return Truncated(op, op.Op("onnx.Div", Pair(op))); }

Result DivMod(OpCall &op) {
  const std::string_view mode = op.Choice(2, {"round", "trunc", "floor"}, "none");
  return mode == "floor" ? op.Op("FloorDiv", Pair(op)) : mode == "trunc" ? TruncateDiv(op) : TrueDivision(op);
}

Result DivNoNan(OpCall &op) {
  const AnfNodePtrList pair = Pair(op);
  const Node zero = op.NumberLike(0, pair[0]);
  return op.Op("Where", {op.Op("Equal", {pair[1], zero}), zero, op.Op("onnx.Div", pair)});
}

Result Xlogy(OpCall &op) {
  const AnfNodePtrList pair = Pair(op);
  const Node x = op.AsFloat(pair[0]);
  const Node product = op.Op("Mul", {x, op.Op("Log", {op.AsFloat(pair[1])})});
  return op.Op("Where", {op.Op("Equal", {x, op.NumberLike(0, x)}), x, product});
}

Result Select(OpCall &op) {
  const AnfNodePtrList pair = op.Promoted({op.Get(1), op.Get(2)});
  return op.Op("Where", {op.Cast(op[0], kNumberTypeBool), pair[0], pair[1]});
}

Result Lerp(OpCall &op) {
  const Node weight = op.Cast(op[2], OpCall::DType(op[0]));
  return op.Op("Add", {op[0], op.Op("Mul", {weight, op.Op("Sub", {op[1], op[0]})})});
}

/// `x + value * (a op b)`.
Result AddCombined(OpCall &op) {
  const Node value = op.Cast(op[3], OpCall::DType(op[0]));
  return op.Op("Add", {op[0], op.Op("Mul", {value, op.Op(op.target(), {op[1], op[2]})})});
}

Result OfFloats(OpCall &op) {
  const AnfNodePtrList pair = Pair(op);
  return op.Op(op.target(), {op.AsFloat(pair[0]), op.AsFloat(pair[1])});
}

constexpr auto kElementwiseMappings = std::to_array<Mapping>({
  {"BitwiseNot", Unary, "Invert"},
  {"Inv", OfFloat, "Reciprocal"},
  {"Gelu", OfFloat, "GeLU"},
  {"AsinExt", OfFloat, "Asin"},
  {"AcosExt", OfFloat, "ACos"},
  {"AtanExt", OfFloat, "Atan"},
  {"AsinhExt", OfFloat, "Asinh"},
  {"AcoshExt", OfFloat, "Acosh"},
  {"MishExt", OfFloat, "Mish"},
  {"SeLUExt", OfFloat, "SeLU"},
  {"SiLU", OfFloat, "onnx.Swish"},
  {"Floor Ceil Round", Rounding},
  {"Rint", Rounding, "Round"},
  {"Trunc", [](OpCall &op) -> Result { return Truncated(op, op[0]); }},
  {"Frac", [](OpCall &op) -> Result { return op.Op("Sub", {op[0], Truncated(op, op[0])}); }},
  {"Rsqrt", [](OpCall &op) -> Result { return op.Op("Reciprocal", {op.Op("Sqrt", {op.AsFloat(op[0])})}); }},
  {"Log2", [](OpCall &op) -> Result { return Times(op, OfFloat(op).term->node, std::numbers::log2e); }, "Log"},
  {"Log10", [](OpCall &op) -> Result { return Times(op, OfFloat(op).term->node, std::numbers::log10e); }, "Log"},
  {"Exp2", [](OpCall &op) -> Result { return op.Op("Exp", {Times(op, op.AsFloat(op[0]), std::numbers::ln2)}); }},
  {"IsFinite", IsFinite},
  {"LogicalNot", [](OpCall &op) -> Result { return op.Op("LogicalNot", {op.Cast(op[0], kNumberTypeBool)}); }},

  {"ReLU6",
   [](OpCall &op) -> Result {
     return op.Op("onnx.Clip", {op[0], op.NumberLike(0, op[0]), op.NumberLike(6, op[0])},
                  {{"on_bounds", MakeValue("keeps_upper")}});
   }},
  {"HSigmoid", [](OpCall &op) -> Result { return WithAlpha(op, "onnx.HardSigmoid", 1.0 / 6); }},
  {"FastGeLU", [](OpCall &op) -> Result { return WithAlpha(op, "onnx.Swish", 1.702); }},
  {"Elu EluExt", [](OpCall &op) -> Result { return WithAlpha(op, "Elu", op.Real({1, "alpha"}, 1)); }},
  {"CeLU", [](OpCall &op) -> Result { return WithAlpha(op, "CeLU", op.Real({1, "alpha"}, 1)); }},
  {"LeakyReLUExt",
   [](OpCall &op) -> Result {
     return op.Op("LeakyRelu", {op[0]}, {{"negative_slope", MakeValue(static_cast<float>(op.Real(1, 0.01)))}});
   }},
  {"GeluExt",
   [](OpCall &op) -> Result {
     return op.Op("onnx.Gelu", {op[0]}, {{"approximate", MakeValue(op.Choice(1, {"none", "tanh"}, "none"))}});
   }},
  {"PReLU", [](OpCall &op) -> Result { return op.Op("PReLU", {op[0], op[1]}); }},
  {"HShrink", Shrink<false>},
  {"SoftShrink", Shrink<true>},
  {"SoftplusExt", Softplus},
  {"ClampScalar ClampTensor Hardtanh", Clamp},
  {"Threshold",
   [](OpCall &op) -> Result {
     const TypeId dtype = OpCall::DType(op[0]);
     return op.Op("Where", {op.Op("LessEqual", {op[0], op.Cast(op[1], dtype)}), op.Cast(op[2], dtype), op[0]});
   }},

  {"TensorAdd AddV2", Binary, "Add"},
  {"AddExt AddScalar", Scaled, "Add"},
  {"SubExt SubScalar", Scaled, "Sub"},
  {"Muls", Binary, "Mul"},
  {"PowTensorScalar PowScalarTensor", Binary, "Pow"},
  {"FloorDivScalar", Binary, "FloorDiv"},
  {"RealDiv", Binary, "onnx.Div"},
  {"Div", Div},
  {"Divs", [](OpCall &op) -> Result { return TrueDivision(op); }},
  {"TruncateDiv", TruncateDiv},
  {"DivMod DivMods", DivMod},
  {"DivNoNan", DivNoNan},
  {"FloorMod RemainderTensorTensor RemainderTensorScalar RemainderScalarTensor", Binary, "onnx.Mod"},
  {"Mod TruncateMod FmodTensor FmodScalar",
   [](OpCall &op) -> Result { return op.Op("onnx.Mod", Pair(op), {{"fmod", MakeValue(true)}}); }},
  {"Xlogy XLogYScalarOther XLogYScalarSelf", Xlogy},
  {"EqScalar", Binary, "Equal"},
  {"LessScalar", Binary, "Less"},
  {"GreaterEqualScalar", Binary, "GreaterEqual"},
  {"NotEqual", [](OpCall &op) -> Result { return op.Op("LogicalNot", {op.Op("Equal", Pair(op))}); }},
  {"LogicalAnd LogicalOr LogicalXor", Logical},
  {"BitwiseAndTensor BitwiseAndScalar", Binary, "BitwiseAnd"},
  {"BitwiseOrTensor BitwiseOrScalar", Binary, "BitwiseOr"},
  {"BitwiseXorTensor BitwiseXorScalar", Binary, "BitwiseXor"},
  {"LeftShift",
   [](OpCall &op) -> Result { return op.Op("onnx.BitShift", Pair(op), {{"direction", MakeValue("LEFT")}}); }},
  {"RightShift",
   [](OpCall &op) -> Result { return op.Op("onnx.BitShift", Pair(op), {{"direction", MakeValue("RIGHT")}}); }},
  {"AddN", [](OpCall &op) -> Result { return op.Op("AddN", op.Promoted(op.Items(0))); }},
  {"Select SelectV2", Select},
  {"MaskedFill MaskedFillScalar MaskedFillTensor",
   [](OpCall &op) -> Result { return op.Op("Where", {op[1], op.Cast(op[2], OpCall::DType(op[0])), op[0]}); }},
  {"Lerp LerpScalar", Lerp},
  {"Addcmul AddcmulExt", AddCombined, "Mul"},
  {"Addcdiv AddcdivExt", AddCombined, "onnx.Div"},
});

}  // namespace

std::span<const Mapping> ElementwiseMappings() { return kElementwiseMappings; }

std::span<const Mapping> DeclaredMappings() {
  static const auto kMappings = [] {
    std::vector<Mapping> mappings;
    for (const ops::OpDef &op : ops::DeclaredOps()) {
      const bool is_unary = op.operands.size() == 1;
      if (op.mindir == ops::MindirForm::kSame) mappings.push_back({op.name, is_unary ? Unary : Binary});
      if (op.mindir == ops::MindirForm::kFloat) mappings.push_back({op.name, is_unary ? OfFloat : OfFloats});
    }
    return mappings;
  }();
  return kMappings;
}

}  // namespace mindspore::mindir::reader
