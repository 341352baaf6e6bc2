#include "runtime/cuda/formulas.h"

namespace mindspore::runtime::cuda {
namespace {

constexpr TypeSet kNumbers = kFloatTypes | kIntegerTypes;
constexpr TypeSet kBool = kernels::kBoolType;

std::string_view ChooseGelu(const ops::BoundOp &op) {
  return op.StringAttr("approximate") == "none"
           ? "Gelu<{is_half}>({x})"
           : "{x} * Sigmoid({T}(1.5957691216057307) * ({x} + {T}(0.044715) * {x} * {x} * {x}))";
}

std::string_view ChooseIsInf(const ops::BoundOp &op) {
  constexpr auto kTexts =
    std::to_array<std::string_view>({"false", "{x} == -Infinity()", "{x} == Infinity()", "IsInfinite({x})"});
  const auto flag = [&](std::string_view name) { return op.HasAttr(name) && op.Attr<bool>(name) ? 1 : 0; };
  return kTexts.at(flag("detect_negative") + 2 * flag("detect_positive"));
}

std::string_view ChooseRemainder(const ops::BoundOp &op) {
  return op.Attr<bool>("fmod") ? "TruncatedRemainder({x}, {y})" : "FlooredRemainder({x}, {y})";
}

std::string_view ChooseShift(const ops::BoundOp &op) {
  return op.StringAttr("direction") == "LEFT" ? "ShiftLeft({x}, {y})" : "ShiftRight({x}, {y})";
}

constexpr auto kFormulas = std::to_array<Formula>({
  {"Exp", kFloatTypes, "exp({x})"},
  {"Expm1", kFloatTypes, "expm1({x})"},
  {"Log", kFloatTypes, "log({x})"},
  {"Log1p", kFloatTypes, "log1p({x})"},
  {"Sqrt", kFloatTypes, "sqrt({x})"},
  {"Reciprocal", kFloatTypes, "1 / {x}"},
  {"Erf", kFloatTypes, "erf({x})"},
  {"Erfc", kFloatTypes, "erfc({x})"},
  {"Sin", kFloatTypes, "sin({x})"},
  {"Cos", kFloatTypes, "cos({x})"},
  {"Tan", kFloatTypes, "tan({x})"},
  {"Asin", kFloatTypes, "asin({x})"},
  {"ACos", kFloatTypes, "acos({x})"},
  {"Atan", kFloatTypes, "atan({x})"},
  {"Sinh", kFloatTypes, "sinh({x})"},
  {"Cosh", kFloatTypes, "cosh({x})"},
  {"Tanh", kFloatTypes, "tanh({x})"},
  {"Asinh", kFloatTypes, "asinh({x})"},
  {"Acosh", kFloatTypes, "acosh({x})"},
  {"Atanh", kFloatTypes, "atanh({x})"},
  {"Floor", kFloatTypes, "floor({x})"},
  {"Ceil", kFloatTypes, "ceil({x})"},
  {"Round", kFloatTypes, "rint({x})"},
  {"IsNan", kFloatTypes, "{x} != {x}"},
  {"IsInf", kFloatTypes, "", ChooseIsInf},
  {"Abs", kNumbers, "{x} <= 0 ? Minus<{T}>(0, {x}) : {x}"},
  {"Neg", kNumbers, "Times({x}, {T}(-1))"},
  {"Sign", kNumbers, "{x} == 0 || {x} != {x} ? {x} : {T}({x} > 0 ? 1 : -1)"},
  {"Invert", kIntegerTypes, "~{x}"},
  {"LogicalNot", kBool, "!{x}"},
  {"Cast", kComputedTypes, "{x}"},

  {"Sigmoid", kFloatTypes, "Sigmoid({x})"},
  {"ReLU", kNumbers, "Larger<{T}>({x}, 0)"},
  {"LeakyRelu", kFloatTypes, "{x} < 0 ? {p} * {x} : {x}"},
  {"Elu", kFloatTypes, "{x} < 0 ? {p} * expm1({x}) : {x}"},
  {"CeLU", kFloatTypes, "{x} < 0 ? {p} * expm1({x} / {p}) : {x}"},
  {"SeLU", kFloatTypes, "{q} * ({x} < 0 ? {p} * expm1({x}) : {x})"},
  {"Softplus", kFloatTypes, "Softplus({x})"},
  {"Softsign", kFloatTypes, "{x} / (1 + fabs({x}))"},
  {"Mish", kFloatTypes, "{x} * tanh(Softplus({x}))"},
  {"HSwish", kFloatTypes, "{x} * Ramp<{T}>({x}, {T}(1) / 6, 0.5)"},
  {"onnx.HardSigmoid", kFloatTypes, "Ramp<{T}>({x}, {p}, {q})"},
  {"onnx.Gelu", kFloatTypes, "", ChooseGelu},
  {"onnx.Swish", kFloatTypes, "{x} * Sigmoid({p} * {x})"},
  {"onnx.ThresholdedRelu", kFloatTypes, "{x} > {p} ? {x} : 0"},
  {"onnx.Shrink", kFloatTypes, "{x} < -{q} ? {x} + {p} : {x} > {q} ? {x} - {p} : 0"},

  {"Add", kNumbers, "Plus({x}, {y})"},
  {"Sub", kNumbers, "Minus({x}, {y})"},
  {"Mul", kNumbers, "Times({x}, {y})"},
  {"Maximum", kNumbers, "Larger({x}, {y})"},
  {"Minimum", kNumbers, "Smaller({x}, {y})"},
  {"onnx.PRelu", kNumbers, "{x} < 0 ? Times({x}, {y}) : {x}"},
  {"onnx.Div", kNumbers, "Divide({x}, {y})"},
  {"FloorDiv", kNumbers, "FloorDivide({x}, {y})"},
  {"onnx.Mod", kNumbers, "", ChooseRemainder},
  {"Pow", kNumbers, "Power({x}, {y})"},
  {"Atan2", kFloatTypes, "atan2({x}, {y})"},
  {"Less", kNumbers, "{x} < {y}"},
  {"LessEqual", kNumbers, "{x} <= {y}"},
  {"Greater", kNumbers, "{x} > {y}"},
  {"GreaterEqual", kNumbers, "{x} >= {y}"},
  {"Equal", kComputedTypes, "{x} == {y}"},
  {"LogicalAnd", kBool, "{x} && {y}"},
  {"LogicalOr", kBool, "{x} || {y}"},
  {"LogicalXor", kBool, "{x} != {y}"},
  {"BitwiseAnd", kIntegerTypes, "{x} & {y}"},
  {"BitwiseOr", kIntegerTypes, "{x} | {y}"},
  {"BitwiseXor", kIntegerTypes, "{x} ^ {y}"},
  {"onnx.BitShift", kIntegerTypes, "", ChooseShift},
  {"Where", kComputedTypes, "{x} ? {y} : {z}"},
});

const Formula *FormulaOf(const fused::Chain::Instruction &instruction) {
  const auto *found = std::ranges::find(kFormulas, instruction.op->def().name, &Formula::op);
  return found != kFormulas.end() && found->dtypes.contains(instruction.operands[0].dtype) ? found : nullptr;
}

std::string Expression(const fused::Chain::Instruction &instruction, std::array<std::string, 3> operands) {
  const ops::BoundOp &op = *instruction.op;
  std::vector<std::string> parameters;
  for (const ops::AttrDef &attr : op.def().attrs) {
    if (attr.kind == ops::AttrDef::Kind::kFloat) parameters.push_back(Literal(op.Attr<float>(attr.name)));
  }
  parameters.resize(2);
  if (MayFault(instruction)) operands[1] = fmt::format("Divisor(numbers, {})", operands[1]);
  const Formula &formula = *FormulaOf(instruction);
  const std::string_view type = TypeName(WideType(instruction.operands[0].dtype));
  return fmt::format(fmt::runtime(formula.choose != nullptr ? formula.choose(op) : formula.text),
                     fmt::arg("x", operands[0]), fmt::arg("y", operands[1]), fmt::arg("z", operands[2]),
                     fmt::arg("p", parameters[0]), fmt::arg("q", parameters[1]), fmt::arg("T", type),
                     fmt::arg("is_half", kernels::kHalfTypes.contains(instruction.dtype)));
}

}  // namespace

std::span<const Formula> Formulas() { return kFormulas; }

bool MayFault(const fused::Chain::Instruction &instruction) {
  const std::string &op = instruction.op->def().name;
  return kIntegerTypes.contains(instruction.dtype) && (op == "onnx.Div" || op == "FloorDiv" || op == "onnx.Mod");
}

bool CanSpell(const fused::Chain &chain) {
  return std::ranges::all_of(chain.instructions, [](const fused::Chain::Instruction &instruction) {
    const auto is_computed = [](const fused::Chain::Operand &operand) {
      return kComputedTypes.contains(operand.dtype);
    };
    return !instruction.operands.empty() && FormulaOf(instruction) != nullptr && !MayFault(instruction) &&
           kComputedTypes.contains(instruction.dtype) && std::ranges::all_of(instruction.operands, is_computed);
  });
}

std::string Spell(const fused::Chain &chain, std::span<const std::string> leaves, std::string_view result,
                  Rounding rounding) {
  std::string statements;
  std::vector<std::string> names;
  for (const fused::Chain::Instruction &instruction : chain.instructions) {
    std::array<std::string, 3> operands;
    for (size_t i = 0; const fused::Chain::Operand &operand : instruction.operands)
      operands.at(i++) = operand.is_result ? names[operand.index] : leaves[operand.index];
    const bool rounds = rounding == Rounding::kEachOp || instruction.op->def().name == "Cast";
    names.push_back(fmt::format("{}_{}", result, names.size()));
    statements += fmt::format("const auto {} = Rounded<{}>({});\n", names.back(),
                              TypeName(rounds ? instruction.dtype : WideType(instruction.dtype)),
                              Expression(instruction, std::move(operands)));
  }
  return statements + fmt::format("const auto {} = {};\n", result, names.empty() ? leaves[0] : names.back());
}

std::string Literal(float number) { return fmt::format("FloatOfBits({:#x})", std::bit_cast<uint32_t>(number)); }

std::vector<TypeId> LeafTypes(const fused::Chain &chain, size_t count) {
  std::vector<TypeId> dtypes(count, kPlace);
  for (const fused::Chain::Instruction &instruction : chain.instructions) {
    for (const fused::Chain::Operand &operand : instruction.operands) {
      if (!operand.is_result) dtypes.at(operand.index) = operand.dtype;
    }
  }
  return dtypes;
}

}  // namespace mindspore::runtime::cuda
