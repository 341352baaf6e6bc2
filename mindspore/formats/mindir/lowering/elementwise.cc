// Rules for the ops that map or pair elements.

#include <limits>
#include <numbers>

#include "formats/mindir/lowering/builder.h"
#include "ops/registry.h"

namespace mindspore::mindir::lowering {
namespace {

Val Same(Builder &b, const Call &call) { return b.Emit(call.op.def().name, call.operands, call.type); }

Val As(std::string_view name, Builder &b, const Call &call) { return b.Emit(name, call.operands, call.type); }

/// For an op that MindSpore has only for other dtypes.
Val Through(TypeId dtype, Builder &b, const Call &call) {
  Vals operands;
  for (const Val &operand : call.operands) operands.push_back(b.Cast(operand, dtype));
  return b.Cast(b.Op(call.op.def().name, operands), call.Result().dtype());
}

Val IfPositive(Builder &b, const Call &call, const Val &otherwise) {
  return b.Where(b.Op("Greater", {call[0], call.Like(0)}), call[0], otherwise);
}

Val Elu(Builder &b, const Call &call) {
  return IfPositive(b, call, b.Mul(b.Op("Expm1", {call[0]}), call.Real("alpha")));
}

Val CeLU(Builder &b, const Call &call) {
  return IfPositive(b, call, b.Mul(b.Op("Expm1", {b.Div(call[0], call.Real("alpha"))}), call.Real("alpha")));
}

Val Gelu(Builder &b, const Call &call) {
  if (call.Text("approximate") == "tanh") {
    constexpr double kCubic = 0.044715;
    const Val cubic = b.Mul(call[0], b.Add(b.Mul(b.Mul(call[0], call[0]), call.Like(kCubic)), call.Like(1)));
    return b.Mul(call[0],
                 b.Op("Sigmoid", {b.Mul(cubic, call.Like(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi))}));
  }
  const Val erf = b.Op("Erf", {b.Mul(call[0], call.Like(1 / std::numbers::sqrt2))});
  return b.Mul(b.Mul(call[0], call.Like(0.5)), b.Add(erf, call.Like(1)));
}

Val HardSigmoid(Builder &b, const Call &call) {
  return b.Min(b.Max(b.Add(b.Mul(call[0], call.Real("alpha")), call.Real("beta")), call.Like(0)), call.Like(1));
}

Val Shrink(Builder &b, const Call &call) {
  if (call[0].dtype() == kNumberTypeInt64) throw Unsupported("MindSpore would round int64 to float64");
  const Val x = kFloatTypes.contains(call[0].dtype()) ? call[0] : b.Cast(call[0], kNumberTypeFloat64);
  const Val bias = Number(call.op.Attr<float>("bias"), x.dtype());
  const Val limit = Number(call.op.Attr<float>("lambd"), x.dtype());
  const Val upper = b.Where(b.Op("Greater", {x, limit}), b.Sub(x, bias), Number(0, x.dtype()));
  return b.Cast(b.Where(b.Op("Less", {x, b.Op("Neg", {limit})}), b.Add(x, bias), upper), call[0].dtype());
}

Val IsInf(Builder &b, const Call &call) {
  const bool positive = call.Flag("detect_positive");
  if (positive && call.Flag("detect_negative")) return Same(b, call);
  if (!positive && !call.Flag("detect_negative")) return b.Op("Less", {call[0], call[0]});
  return b.Op("Equal", {call[0], call.Like(positive ? kInfinity : -kInfinity)});
}

// MindSpore takes the next three by their definitions, which lose all digits near zero.

Val Expm1(Builder &b, const Call &call) {
  return b.Mul(b.Op("Tanh", {b.Mul(call[0], call.Like(0.5))}), b.Add(b.Op("Exp", {call[0]}), call.Like(1)));
}

/// The logarithm is scaled by the share of x that the sum kept.
Val Log1p(Builder &b, const Call &call) {
  const Val one = call.Like(1);
  const Val sum = b.Add(call[0], one);
  const Val kept = b.Sub(sum, one);
  const Val factor = b.Where(b.Op("Equal", {kept, call[0]}), one, b.Div(call[0], kept));
  return b.Where(b.Op("Equal", {sum, one}), call[0], b.Mul(b.Op("Log", {sum}), factor));
}

Val Softplus(Builder &b, const Call &call) {
  return b.Add(b.Op("ReLU", {call[0]}), b.Op("Log1p", {b.Op("Exp", {b.Op("Neg", {b.Op("Abs", {call[0]})})})}));
}

Val Sign(Builder &b, const Call &call) {
  if (call[0].is_float()) return b.Where(b.Op("IsNan", {call[0]}), call[0], Same(b, call));
  return DTypeBits(call[0].dtype()) < 32 ? Through(kNumberTypeInt32, b, call) : Same(b, call);
}

Val Dropout(Builder &b, const Call &call) {
  const bool trains = call.Has(2) && call[2].ints() != Ints{0};
  if (!trains && !call.op.gives_tuple()) return call[0];
  Val result = call[0];
  Val mask = b.Op("onnx.Expand", {Number(1, kNumberTypeBool), b.Sizes(call[0])});
  if (trains) {
    const Val zero = Number(0, kNumberTypeFloat32);
    const Val stated = call.Has(1) ? b.Cast(b.AsScalar(call[1]), kNumberTypeFloat32) : Number(0.5, kNumberTypeFloat32);
    const Val ratio = b.Where(b.AsScalar(call[2]), stated, zero);
    mask = b.Op("GreaterEqual", {b.Op("UniformReal", {b.Sizes(call[0])}), ratio});
    result = b.Where(mask, b.Div(result, b.Sub(call.Like(1), b.Cast(ratio, result.dtype()))), call.Like(0));
  }
  return call.op.gives_tuple() ? b.MakeTuple({result, b.Cast(mask, call.Result(1).dtype())}) : result;
}

}  // namespace

void AddElementwiseRules(Rules &rules) {
  rules["Erf"] = [](Builder &b, const Call &call) {
    return kFloatTypes.contains(call[0].dtype()) ? Same(b, call) : Through(kNumberTypeFloat64, b, call);
  };
  // In float32, MindSpore's is 1 from 5 on.
  rules["Tanh"] = [](Builder &b, const Call &call) {
    return call[0].dtype() == kNumberTypeFloat64 ? Same(b, call) : Through(kNumberTypeFloat64, b, call);
  };
  // MindSpore's own gives 0 for NaN.
  rules["ReLU"] = [](Builder &b, const Call &call) { return b.Max(call.Like(0), call[0]); };
  rules["Mish"] = [](Builder &b, const Call &call) {
    return b.Mul(call[0], b.Op("Tanh", {b.Op("Softplus", {call[0]})}));
  };
  rules["HSwish"] = [](Builder &b, const Call &call) {
    return b.Mul(call[0],
                 b.Min(b.Max(b.Add(b.Div(call[0], call.Like(6)), call.Like(0.5)), call.Like(0)), call.Like(1)));
  };
  rules["Round"] = [](Builder &b, const Call &call) { return As("Rint", b, call); };
  rules["LogicalXor"] = [](Builder &b, const Call &call) { return As("NotEqual", b, call); };
  rules["Where"] = [](Builder &b, const Call &call) { return As("Select", b, call); };
  rules["LeakyRelu"] = [](Builder &b, const Call &call) {
    return IfPositive(b, call, b.Mul(call[0], call.Real("negative_slope")));
  };
  rules["SeLU"] = [](Builder &b, const Call &call) { return b.Mul(Elu(b, call), call.Real("gamma")); };
  rules["onnx.Swish"] = [](Builder &b, const Call &call) {
    const Val scaled = call.op.Attr<float>("alpha") == 1 ? call[0] : b.Mul(call[0], call.Real("alpha"));
    return b.Mul(call[0], b.Op("Sigmoid", {scaled}));
  };
  rules["onnx.ThresholdedRelu"] = [](Builder &b, const Call &call) {
    return b.Where(b.Op("Greater", {call[0], call.Real("alpha")}), call[0], call.Like(0));
  };
  rules.insert({{"CeLU", CeLU},
                {"Elu", Elu},
                {"IsInf", IsInf},
                {"Expm1", Expm1},
                {"Log1p", Log1p},
                {"Sign", Sign},
                {"Softplus", Softplus},
                {"onnx.Dropout", Dropout},
                {"onnx.Gelu", Gelu},
                {"onnx.HardSigmoid", HardSigmoid},
                {"onnx.Shrink", Shrink}});
  for (const ops::OpDef &op : ops::DeclaredOps()) {
    if (op.mindir != ops::MindirForm::kNone && op.expand == nullptr) rules.try_emplace(op.name, Same);
  }
}

}  // namespace mindspore::mindir::lowering
