// Functions that ONNX Runtime has only in float32, in terms of those that it has in float64 too.

#include <numbers>

#include "formats/onnx/writer/rewrites.h"

namespace mindspore::onnx::writer {
namespace {

/// A float64 tensor in a formula.
struct Wide {
  Site *op;
  Ref value;

  Wide Of(std::string_view function) const { return {op, op->Op(function, {value})}; }
  Wide With(std::string_view name, Wide other) const { return {op, op->Op(name, {value, other.value})}; }
  Wide Number(double number) const { return {op, op->Number(number, kNumberTypeFloat64)}; }
  Wide Attr(std::string_view name) const { return Number(op->Attr<float>(name)); }
  Wide As(TypeId dtype) const { return {op, op->Cast(value, dtype)}; }

  Wide operator+(Wide other) const { return With("Add", other); }
  Wide operator-(Wide other) const { return With("Sub", other); }
  Wide operator*(Wide other) const { return With("Mul", other); }
  Wide operator/(Wide other) const { return With("onnx.Div", other); }
  Wide operator+(double number) const { return *this + Number(number); }
  Wide operator*(double number) const { return *this * Number(number); }
  /// `above` where this exceeds `bound`, and else `otherwise`.
  Wide IfAbove(double bound, Wide above, Wide otherwise) const {
    return {op, op->Op("Where", {With("Greater", Number(bound)).value, above.value, otherwise.value})};
  }
};

/// Beyond this, adding 1 to a square changes nothing.
constexpr double kSwallowsOne = 1e9;

Wide WideSinh(Wide x) {
  const Wide half = x * 0.5;
  const Wide cosh = (half.Of("Exp") + half.Of("Neg").Of("Exp")) * 0.5;
  return half.Of("Tanh") * cosh * cosh * 2;
}

Wide WideCosh(Wide x) {
  // The halved exponent keeps the last finite results from overflowing.
  const Wide root = (x.Of("Abs") * 0.5).Of("Exp");
  return root * 0.5 * root + x.Number(0.5) / (root * root);
}

Wide WideAsinh(Wide x) {
  const Wide size = x.Of("Abs");
  const Wide near = (size + size * size / ((size * size + 1).Of("Sqrt") + 1)).Of("Log1p");
  return x.Of("Sign") * size.IfAbove(kSwallowsOne, size.Of("Log") + std::numbers::ln2, near);
}

Wide WideAcosh(Wide x) {
  const Wide excess = x + -1;
  const Wide near = (excess + excess.Of("Sqrt") * (x + 1).Of("Sqrt")).Of("Log1p");
  return x.IfAbove(kSwallowsOne, x.Of("Log") + std::numbers::ln2, near);
}

Wide WideAtanh(Wide x) { return (x.Of("Log1p") - x.Of("Neg").Of("Log1p")) * 0.5; }

Wide WideAtan(Wide x) {
  // float32 only gives a first guess. The angle that it misses is so small that it equals its tangent.
  constexpr double kFlat = 1e30;
  const Wide slope = x.Of("Abs").IfAbove(kFlat, x.Of("Sign") * kFlat, x);
  const Wide guess = slope.As(kNumberTypeFloat32).Of("Atan").As(kNumberTypeFloat64);
  const Wide sin = guess.Of("Sin");
  const Wide cos = guess.Of("Cos");
  return guess + (slope * cos - sin) / (cos + slope * sin);
}

Wide WideAsin(Wide x) { return WideAtan(x / ((x.Number(1) - x) * (x + 1)).Of("Sqrt")); }
Wide WideAcos(Wide x) { return WideAtan(((x.Number(1) - x) / (x + 1)).Of("Sqrt")) * 2; }
Wide WideTan(Wide x) { return x.Of("Sin") / x.Of("Cos"); }

Wide WideSoftplus(Wide x) { return x.IfAbove(0, x, x.Number(0)) + x.Of("Abs").Of("Neg").Of("Exp").Of("Log1p"); }
Wide WideSoftsign(Wide x) { return x / (x.Of("Abs") + 1); }
Wide WideMish(Wide x) { return x * WideSoftplus(x).Of("Tanh"); }
Wide WideElu(Wide x) { return x.IfAbove(0, x, x.Of("Expm1") * x.Attr("alpha")); }
Wide WideSelu(Wide x) { return WideElu(x) * x.Attr("gamma"); }
Wide WideCelu(Wide x) { return x.IfAbove(0, x, (x / x.Attr("alpha")).Of("Expm1") * x.Attr("alpha")); }
Wide WideLeakyRelu(Wide x) { return x.IfAbove(0, x, x * x.Attr("negative_slope")); }
Wide WideThresholdedRelu(Wide x) { return x.IfAbove(x.op->Attr<float>("alpha"), x, x.Number(0)); }

Wide WideShrink(Wide x) {
  const double limit = x.op->Attr<float>("lambd");
  return x.Of("Neg").IfAbove(limit, x + x.Attr("bias"), x.IfAbove(limit, x - x.Attr("bias"), x.Number(0)));
}

Wide Saturated(Wide x) { return x.With("Maximum", x.Number(0)).With("Minimum", x.Number(1)); }
Wide WideHardSigmoid(Wide x) { return Saturated(x * x.Attr("alpha") + x.Attr("beta")); }
Wide WideHardSwish(Wide x) { return x * Saturated(x / x.Number(6) + 0.5); }

template <Wide (*kFormula)(Wide)>
Rewritten ByFormula(Site &op) {
  return kFormula({&op, op[0]}).value;
}

/// The standard has these operators take their statistics in float32.
Rewritten WithWideStatistics(Site &op) {
  op.Dims(0);  // Refuses an unknown rank.
  Refs results = op.op().def().expand(op);
  results.resize(op.op().result_count());
  return op.op().gives_tuple() ? op.out.Tuple(std::move(results)) : results[0];
}

}  // namespace

Rewrite Float64RewriteOf(const ops::OpDef &def) {
  static const absl::flat_hash_map<std::string_view, Rewrite> kByName = {
    {"ACos", ByFormula<WideAcos>},
    {"Acosh", ByFormula<WideAcosh>},
    {"Asin", ByFormula<WideAsin>},
    {"Asinh", ByFormula<WideAsinh>},
    {"Atan", ByFormula<WideAtan>},
    {"Atanh", ByFormula<WideAtanh>},
    {"CeLU", ByFormula<WideCelu>},
    {"Cosh", ByFormula<WideCosh>},
    {"Elu", ByFormula<WideElu>},
    {"HSwish", ByFormula<WideHardSwish>},
    {"LeakyRelu", ByFormula<WideLeakyRelu>},
    {"Mish", ByFormula<WideMish>},
    {"SeLU", ByFormula<WideSelu>},
    {"Sinh", ByFormula<WideSinh>},
    {"Softplus", ByFormula<WideSoftplus>},
    {"Softsign", ByFormula<WideSoftsign>},
    {"Tan", ByFormula<WideTan>},
    {"onnx.HardSigmoid", ByFormula<WideHardSigmoid>},
    {"onnx.LayerNormalization", WithWideStatistics},
    {"onnx.RMSNormalization", WithWideStatistics},
    {"onnx.Shrink", ByFormula<WideShrink>},
    {"onnx.ThresholdedRelu", ByFormula<WideThresholdedRelu>},
  };
  const auto found = kByName.find(def.name);
  return found != kByName.end() ? found->second : nullptr;
}

}  // namespace mindspore::onnx::writer
