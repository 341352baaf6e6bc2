// Rewrites of element-wise ops and reductions.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/onnx/writer/dtype_support.h"
#include "formats/onnx/writer/rewrites.h"
#include "ops/registry.h"

namespace mindspore::onnx::writer {
namespace {

bool IsFloat(const Site &op) { return kFloatTypes.contains(op.DType(0)); }

/// The dtype in which a formula of several steps is computed.
TypeId Precise(TypeId dtype) { return dtype == kNumberTypeFloat64 ? dtype : kNumberTypeFloat32; }

Rewritten Cast(Site &op) {
  if (op.DType(0) == op.Result().dtype()) return op[0];
  // The attributes bear only on dtypes that came with them.
  if (op.opset() < 19) op.changed.attrs.erase("saturate");
  if (op.opset() < 24) op.changed.attrs.erase("round_mode");
  return std::nullopt;
}

Rewritten CastLike(Site &op) {
  return op.Op("Cast", {op[0], op.out.Constant(TypeIdToType(op.DType(1)))}, op.changed.attrs);
}

Rewritten Cos(Site &op) {
  op.changed.attrs.clear();
  return std::nullopt;
}

/// That of an integer is truncated, and in float64 reaches 1 at 6.
Rewritten Erf(Site &op) {
  if (IsFloat(op)) return std::nullopt;
  const Ref x = op.Cast(op[0], kNumberTypeFloat64);
  const Ref is_whole = op.Op("GreaterEqual", {op.Op("Abs", {x}), op.Number(6, kNumberTypeFloat64)});
  return op.Cast(op.Op("Mul", {op.Op("Sign", {x}), op.Cast(is_whole, kNumberTypeFloat64)}), op.DType(0));
}

/// `erfc(x)` is `2*x/pi` times the integral of `exp(-x*x - t*t) / (x*x + t*t)` over all positive `t`. The midpoint rule
/// gives that to the last digit, once the poles near the axis are accounted for.
Rewritten Erfc(Site &op) {
  constexpr double kWidth = 0.5;
  constexpr double kUnderflows = 30;
  const TypeId dtype = Precise(op.DType(0));
  const auto number = [&](double value) { return op.Number(value, dtype); };
  const auto above = [&](Ref value, double bound, double instead, Ref otherwise) {
    return op.Op("Where", {op.Op("Greater", {value, number(bound)}), number(instead), otherwise});
  };
  const Ref x = op.Cast(op[0], dtype);
  const Ref is_negative = op.Op("Less", {x, number(0)});
  const Ref magnitude = op.Op("Where", {is_negative, op.Op("Neg", {x}), x});
  const Ref size = above(magnitude, kUnderflows, kUnderflows, magnitude);
  const Ref square = op.Op("Mul", {size, size});
  Ref sum = number(0);
  for (int k = dtype == kNumberTypeFloat64 ? 12 : 8; k >= 0; --k) {
    const double t = (k + 0.5) * kWidth;
    const Ref weight = number(2 * kWidth * std::numbers::inv_pi * std::exp(-t * t));
    sum = op.Op("Add", {sum, op.Op("onnx.Div", {weight, op.Op("Add", {square, number(t * t)})})});
  }
  const Ref decay = op.Op("Exp", {op.Op("Mul", {size, number(-2 * std::numbers::pi / kWidth)})});
  const Ref poles = op.Op("onnx.Div", {op.Op("Add", {decay, decay}), op.Op("Add", {decay, number(1)})});
  const Ref integral = op.Op("Mul", {op.Op("Mul", {size, sum}), op.Op("Exp", {op.Op("Neg", {square})})});
  const Ref tail = op.Op("Add", {integral, above(size, std::numbers::pi / kWidth, 0, poles)});
  return op.Cast(op.Op("Where", {is_negative, op.Op("Sub", {number(2), tail}), tail}), op.DType(0));
}

Rewritten Atan2(Site &op) {
  const TypeId dtype = Precise(op.DType(0));
  const Ref y = op.Cast(op[0], dtype);
  const Ref x = op.Cast(op[1], dtype);
  // It holds for -0.0 too.
  const auto is_negative = [&](Ref value) {
    return op.Op("Less", {op.Op("Add", {value, op.Op("Reciprocal", {value})}), op.Number(0, dtype)});
  };
  const Ref up = op.Op("Abs", {y});
  const Ref across = op.Op("Abs", {x});
  const Ref slope =
    op.Op("Where", {op.Op("Equal", {up, across}), op.Op("Sign", {up}), op.Op("onnx.Div", {up, across})});
  const Ref acute = op.Op("Atan", {slope});
  const Ref angle = op.Op("Where", {is_negative(x), op.Op("Sub", {op.Number(std::numbers::pi, dtype), acute}), acute});
  const Ref sign = op.Op("Where", {is_negative(y), op.Number(-1, dtype), op.Number(1, dtype)});
  return op.Cast(op.Op("Mul", {angle, sign}), op.DType(0));
}

Rewritten Relu(Site &op) {
  return op.DType(0) == kNumberTypeInt64 ? op.Op("Maximum", {op[0], op.Number(0)}) : Rewritten();
}

Rewritten LeakyRelu(Site &op) {
  op.changed.attrs.erase("mean_slope_at_zero");
  return std::nullopt;
}

Rewritten Expm1(Site &op) {
  if (op.opset() >= 29) return std::nullopt;
  // Unlike e**x - 1, this keeps its digits near zero.
  const TypeId dtype = Precise(op.DType(0));
  const Ref x = op.Cast(op[0], dtype);
  const Ref ratio = op.Op("Tanh", {op.Op("Mul", {x, op.Number(0.5, dtype)})});
  return op.Cast(op.Op("Mul", {ratio, op.Op("Add", {op.Op("Exp", {x}), op.Number(1, dtype)})}), op.DType(0));
}

Rewritten Log1p(Site &op) {
  if (op.opset() >= 29) return std::nullopt;
  // The logarithm is scaled by the share of x that the sum kept.
  const TypeId dtype = Precise(op.DType(0));
  const Ref x = op.Cast(op[0], dtype);
  const Ref one = op.Number(1, dtype);
  const Ref sum = op.Op("Add", {x, one});
  const Ref kept = op.Op("Sub", {sum, one});
  const Ref factor = op.Op("Where", {op.Op("Equal", {kept, x}), one, op.Op("onnx.Div", {x, kept})});
  const Ref scaled = op.Op("Mul", {op.Op("Log", {sum}), factor});
  return op.Cast(op.Op("Where", {op.Op("Equal", {sum, one}), x, scaled}), op.DType(0));
}

Rewritten Gelu(Site &op) {
  if (op.opset() >= 20 && op.DType(0) != kNumberTypeFloat64) return std::nullopt;
  const TypeId dtype = Precise(op.DType(0));
  const Ref x = op.Cast(op[0], dtype);
  const auto times = [&](Ref value, double factor) { return op.Op("Mul", {value, op.Number(factor, dtype)}); };
  constexpr double kCubic = 0.044715;
  const Ref sign = op.op().StringAttr("approximate") == "none"
                     ? op.Op("Erf", {op.Op("onnx.Div", {x, op.Number(std::numbers::sqrt2, dtype)})})
                     : op.Op("Tanh", {times(op.Op("Add", {x, times(op.Op("Mul", {op.Op("Mul", {x, x}), x}), kCubic)}),
                                            std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  return op.Cast(times(op.Op("Mul", {x, op.Op("Add", {sign, op.Number(1, dtype)})}), 0.5), op.DType(0));
}

Rewritten Mish(Site &op) {
  return op.opset() >= 18 ? Rewritten() : op.Op("Mul", {op[0], op.Op("Tanh", {op.Op("Softplus", {op[0]})})});
}

/// ONNX has it since opset 24, but ONNX Runtime does not.
Rewritten Swish(Site &op) {
  const auto alpha = op.Attr<float>("alpha");
  return op.Op("Mul", {op[0], op.Op("Sigmoid", {alpha == 1 ? op[0] : op.Op("Mul", {op[0], op.Number(alpha)})})});
}

Rewritten Clip(Site &op) {
  op.changed.attrs.erase("on_bounds");
  op.changed.operands.resize(3, kAbsent);
  for (const auto &[i, attr] : {std::pair(1, "float_min"), std::pair(2, "float_max")}) {
    if (op.Has(i)) op.changed.operands[i] = op.out.Scalar(op[i]);
    if (!op.Has(i) && op.op().HasAttr(attr)) op.changed.operands[i] = op.Number(op.Attr<float>(attr));
    op.changed.attrs.erase(attr);
  }
  return std::nullopt;
}

Rewritten Pow(Site &op) {
  constexpr TypeSet kExponents = {kNumberTypeFloat32, kNumberTypeFloat64, kNumberTypeInt32, kNumberTypeInt64};
  const std::optional<TypeId> carrier = ExactCarrier(op.DType(1), kExponents);
  if (op.DType(1) != op.DType(0) && !kExponents.contains(op.DType(1)) && carrier) {
    op.changed.operands[1] = op.Cast(op[1], *carrier);
  }
  return std::nullopt;
}

/// A quotient that was rounded up to a whole number leaves a remainder of nearly the divisor.
Ref FlooredFloatQuotient(Site &op) {
  const TypeId dtype = Precise(op.DType(0));
  const Ref x = op.Cast(op[0], dtype);
  const Ref y = op.Cast(op[1], dtype);
  const Ref quotient = op.Op("onnx.Div", {x, y});
  const Ref whole = op.Op("Floor", {quotient});
  const Ref fraction = op.Op("onnx.Div", {op.Op("onnx.Mod", {x, y}), y});
  const Ref is_too_high =
    op.Op("LogicalAnd", {op.Op("Equal", {whole, quotient}), op.Op("Greater", {fraction, op.Number(0.5, dtype)})});
  return op.Cast(op.Op("Sub", {whole, op.Cast(is_too_high, dtype)}), op.DType(0));
}

Rewritten FloorDiv(Site &op) {
  const auto divided = [&](Ref x) { return op.Op("onnx.Div", {x, op[1]}); };
  if (IsFloat(op)) return FlooredFloatQuotient(op);
  if (kUnsignedTypes.contains(op.DType(0))) return divided(op[0]);
  const Ref remainder = op.Op("onnx.Mod", {op[0], op[1]});
  // Sizes are int64, and in this form a reader finds their formulas again. It overflows only next to the least integer.
  if (op.out.TensorTypeOf(op[0]).contents() != nullptr) return divided(op.Op("Sub", {op[0], remainder}));
  const Ref truncated = divided(op[0]);
  const Ref is_floor = op.Op("Equal", {op.Op("Sub", {op[0], op.Op("Mul", {truncated, op[1]})}), remainder});
  return op.Op("Sub", {truncated, op.Cast(op.Op("LogicalNot", {is_floor}), op.DType(0))});
}

Rewritten Mod(Site &op) {
  if (!IsFloat(op) || op.Flag("fmod")) return std::nullopt;
  const Ref rest = op.Op("onnx.Mod", {op[0], op[1]}, {{"fmod", MakeValue(true)}});
  const Ref opposed = op.Op("Less", {op.Op("Mul", {op.Op("Sign", {rest}), op.Op("Sign", {op[1]})}), op.Number(0)});
  return op.Op("Where", {opposed, op.Op("Add", {rest, op[1]}), rest});
}

Ref AllOnes(Site &op) { return op.Cast(op.Int(-1), op.DType(0)); }

Rewritten Invert(Site &op) { return op.opset() >= 18 ? Rewritten() : op.Op("Sub", {AllOnes(op), op[0]}); }

Ref Shifted(Site &op, Ref x, Ref count, const char *direction) {
  return op.Op("onnx.BitShift", {op.Cast(x, kNumberTypeUInt64), op.Cast(count, kNumberTypeUInt64)},
               {{"direction", MakeValue(direction)}});
}

Rewritten BitShift(Site &op) {
  if (op.opset() >= 28 || kUnsignedTypes.contains(op.DType(0))) return std::nullopt;
  if (op.op().StringAttr("direction") == "LEFT") return op.Cast(Shifted(op, op[0], op[1], "LEFT"), op.DType(0));
  // Ones come in from the left of a negative number, which are zeros in its complement.
  const Ref negative = op.Op("Less", {op[0], op.Number(0)});
  const auto flipped = [&](Ref x) { return op.Op("Where", {negative, op.Op("Invert", {x}), x}); };
  return flipped(op.Cast(Shifted(op, flipped(op[0]), op[1], "RIGHT"), op.DType(0)));
}

/// Opset 17 has no bitwise operators, so the bits get an axis of their own. A matrix product adds them up exactly.
Rewritten BitwiseAnd(Site &op) {
  if (op.opset() >= 18) return std::nullopt;
  const Integers places = Between(0, static_cast<int64_t>(DTypeBits(op.DType(0))));
  const auto bits = [&](Ref x) {
    const Ref shifted = Shifted(op, op.Unsqueezed(x, {-1}), op.Ints(places), "RIGHT");
    return op.Op("onnx.Mod", {shifted, op.Number(2, kNumberTypeUInt64)});
  };
  const Ref powers = Shifted(op, op.Int(1), op.Ints(places), "LEFT");
  const Ref sums = op.Op("onnx.MatMul", {op.Op("Mul", {bits(op[0]), bits(op[1])}), op.Unsqueezed(powers, {1})});
  return op.Cast(op.Op("onnx.Squeeze", {sums, op.Ints({-1})}), op.DType(0));
}

/// A sum counts the common bits twice, where `x | y` has them once and `x ^ y` not at all.
template <int kExcess>
Rewritten SumLessCommonBits(Site &op) {
  if (op.opset() >= 18) return std::nullopt;
  const Ref excess = op.Op("Mul", {op.Op("BitwiseAnd", {op[0], op[1]}), op.Number(kExcess)});
  return op.Op("Sub", {op.Op("Add", {op[0], op[1]}), excess});
}

Rewritten Reduce(Site &op) {
  const std::optional<Integers> axes = op.Has(1) ? op.out.Known(op[1]) : Integers();
  if (op.Has(1)) op.changed.operands[1] = op.out.List(op.Int64(op[1]));
  if (!axes) return std::nullopt;
  if (!axes->empty() || !op.Flag("skip_mode")) {
    op.changed.attrs.erase("skip_mode");
    op.changed.operands.resize(axes->empty() ? 1 : 2);
    return std::nullopt;
  }
  // Over no axes, ReduceL1 and its like still apply their function. An axis of size 1 says so at every opset.
  if (op.op().def().expand == nullptr) return op[0];
  return op.Op(op.op().def().name, {op.Unsqueezed(op[0], {0}), op.Ints({0})});
}

Rewritten CumSum(Site &op) {
  op.changed.operands[1] = op.out.Scalar(op[1]);
  return std::nullopt;
}

/// Each result is the product of a masked copy of its row, which takes memory in the square of the row's length.
Rewritten CumProd(Site &op) {
  if (op.opset() >= 26) return CumSum(op);
  const int64_t axis = op.Axis(op.ConstantInts(1)[0]);
  const int64_t trailing = std::ssize(op.Dims(0)) - axis - 1;
  const Ref places = op.Count(op.Size(op[0], axis));
  const Ref factor = op.Unsqueezed(places, Between(1, trailing + 1));
  const Ref result = op.Unsqueezed(places, Between(1, trailing + 2));
  const Ref counts = op.Op(op.Flag("exclusive") ? "Less" : "LessEqual",
                           op.Flag("reverse") ? Refs{result, factor} : Refs{factor, result});
  return op.Op("ReduceProd",
               {op.Op("Where", {counts, op.Unsqueezed(op[0], {axis}), op.Number(1)}), op.Ints({axis + 1})});
}

Rewritten TopK(Site &op) {
  const Refs results = op.out[op.Op("onnx.TopK", {op[0], op.Int64(op[1])})].parts;
  return op.out.Tuple({results[0], op.Cast(results[1], kNumberTypeInt32)});
}

Rewritten OnnxTopK(Site &op) {
  op.changed.operands[1] = op.out.List(op[1]);
  return std::nullopt;
}

/// An operand of a pairwise measure, with its sub-arrays on the last axis.
Ref SubArrays(Site &op, size_t i, TypeId dtype) {
  const int64_t rank = std::ssize(op.Dims(i));
  const bool whole = !op.op().HasAttr("axes") || (!op.Flag("all_pairs") && rank < std::ssize(op.Dims(1 - i)));
  const auto is_kept = [&](int64_t axis) {
    const auto names_it = [&](int64_t listed) { return listed == axis || listed == axis - rank; };
    return !whole && std::ranges::none_of(op.op().IntsAttr("axes"), names_it);
  };
  Integers order = Between(0, rank);
  const int64_t kept = std::ranges::stable_partition(order, is_kept).begin() - order.begin();
  const Ref sorted = op.Op("Transpose", {op.Cast(op[i], dtype), op.Ints(order)});
  const Ref rows = op.Op("onnx.Flatten", {sorted}, {{"axis", MakeValue(kept)}});
  if (op.Flag("all_pairs")) return op.Unsqueezed(rows, {i == 0 ? 1 : 0});
  return op.Reshape(rows, {op.Sizes(sorted, 0, kept), op.Sizes(rows, 1, 2)});
}

/// As in the kernels, the sums are taken in float64.
Rewritten Pairwise(Site &op) {
  const std::string &name = op.op().def().name;
  const Ref x = SubArrays(op, 0, kNumberTypeFloat64);
  const Ref y = SubArrays(op, 1, kNumberTypeFloat64);
  const Ref one = op.Number(1, kNumberTypeFloat64);
  const auto sum = [&](Ref terms) { return op.Op("ReduceSum", {op.Cast(terms, kNumberTypeFloat64), op.Ints({-1})}); };
  const auto norm = [&](Ref terms) { return op.Op("Sqrt", {sum(op.Op("Square", {terms}))}); };
  const auto gap = [&] { return op.Op("Abs", {op.Op("Sub", {x, y})}); };
  const auto measure = [&] {
    if (name == "Dot") return sum(op.Op("Mul", {x, y}));
    if (name == "ManhattanDistance") return sum(gap());
    if (name == "EuclideanDistance") return norm(gap());
    if (name == "JaccardDistance") {
      return op.Op("Sub", {one, op.Op("onnx.Div", {sum(op.Op("Minimum", {x, y})), sum(op.Op("Maximum", {x, y}))})});
    }
    if (name.starts_with("Cosine")) {
      const Ref cosine = op.Op("onnx.Div", {sum(op.Op("Mul", {x, y})), op.Op("Mul", {norm(x), norm(y)})});
      return name == "CosineDistance" ? op.Op("Sub", {one, cosine}) : cosine;
    }
    const Ref equal = op.Op("Equal", {x, y});
    if (name == "SimpleHammingDistance") {
      const Ref count = op.Cast(op.Size(x, std::ssize(op.out.TensorTypeOf(x).dims()) - 1), kNumberTypeFloat64);
      return op.Op("onnx.Div", {sum(op.Op("LogicalNot", {equal})), count});
    }
    const Ref scale = op.Op("onnx.Max", {one, op.Op("Abs", {x}), op.Op("Abs", {y})});
    const Ref slack = op.Op("Mul", {scale, op.Number(std::abs(op.Attr<float>("eps")), kNumberTypeFloat64)});
    const Ref near =
      op.Op("LogicalAnd", {op.Op("LessEqual", {gap(), slack}), op.Op("LogicalNot", {op.Op("IsInf", {scale})})});
    return sum(op.Op("LogicalNot", {op.Op("LogicalOr", {equal, near})}));
  };
  return op.Cast(measure(), op.Result().dtype());
}

}  // namespace

Rewrites ArithmeticRewrites() {
  Rewrites rewrites = {
    {"Atan2", Atan2},
    {"BitwiseAnd", BitwiseAnd},
    {"BitwiseOr", SumLessCommonBits<1>},
    {"BitwiseXor", SumLessCommonBits<2>},
    {"Cast", Cast},
    {"Cos", Cos},
    {"CumProd", CumProd},
    {"CumSum", CumSum},
    {"Erf", Erf},
    {"Erfc", Erfc},
    {"Expm1", Expm1},
    {"FloorDiv", FloorDiv},
    {"Invert", Invert},
    {"LeakyRelu", LeakyRelu},
    {"Log1p", Log1p},
    {"Maximum", [](Site &op) -> Rewritten { return op.Op("onnx.Max", op.changed.operands); }},
    {"Minimum", [](Site &op) -> Rewritten { return op.Op("onnx.Min", op.changed.operands); }},
    {"Mish", Mish},
    {"Pow", Pow},
    {"ReLU", Relu},
    {"TopK", TopK},
    {"onnx.BitShift", BitShift},
    {"onnx.CastLike", CastLike},
    {"onnx.Clip", Clip},
    {"onnx.Gelu", Gelu},
    {"onnx.Mod", Mod},
    {"onnx.Swish", Swish},
    {"onnx.TopK", OnnxTopK},
  };
  for (const std::string_view name : ops::NamesOfKind(ops::OpKind::kReduce)) rewrites.emplace_back(name, Reduce);
  for (const std::string_view name : ops::NamesOfKind(ops::OpKind::kPairwise)) rewrites.emplace_back(name, Pairwise);
  return rewrites;
}

}  // namespace mindspore::onnx::writer
