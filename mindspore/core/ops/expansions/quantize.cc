#include <absl/functional/function_ref.h>

#include <cmath>

#include "abstract/abstract_value.h"
#include "ops/backward.h"
#include "ops/expansion.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

constexpr TypeId kSingle = kNumberTypeFloat32;
constexpr TypeSet kSignedCodes = {kNumberTypeInt2, kNumberTypeInt4, kNumberTypeInt8, kNumberTypeInt16};
constexpr TypeSet kIntegerCodes =
  kSignedCodes | TypeSet{kNumberTypeUInt2, kNumberTypeUInt4, kNumberTypeUInt8, kNumberTypeUInt16};

Ref AsScalar(Expansion &op, Ref value) { return op.Op("Reshape", {value, op.Ints({})}); }

/// Operand `i`, a scale or a zero point, in `dtype` and shaped to broadcast against operand 0.
Ref Spread(Expansion &op, size_t i, TypeId dtype) {
  const Ref value = op.Cast(op[i], dtype);
  const int64_t rank = op.Rank(0);
  const auto stated = op.Attr<int64_t>("axis");
  if (op.Rank(i) == 0 || stated < -rank || stated >= rank) return AsScalar(op, value);
  const int64_t axis = stated < 0 ? stated + rank : stated;
  const auto block = op.Attr<int64_t>("block_size");
  if (block == 0 || op.Rank(i) != rank) return op.Op("onnx.Unsqueeze", {value, op.Axes(1, rank - axis)});
  const auto integer = [&](int64_t number) { return AsScalar(op, op.Ints({number})); };
  const Ref positions = op.Op("onnx.Range", {integer(0), AsScalar(op, op.Sizes(op[0], axis, axis + 1)), integer(1)});
  return op.Op("Gather", {value, op.Op("onnx.Div", {positions, integer(block)}), integer(axis)});
}

/// The code of `dtype` that is `steps` away from the zero point. Both are float32.
Ref Coded(Expansion &op, Ref steps, std::optional<Ref> zero_point, TypeId dtype) {
  const auto shifted = [&](Ref value) { return zero_point ? op.Op("Add", {value, *zero_point}) : value; };
  if (!kIntegerCodes.contains(dtype)) {
    const bool saturate = !op.op().HasAttr("saturate") || op.Flag("saturate");
    return op.Op("Cast", {shifted(steps), op.builder().Constant(TypeIdToType(dtype))},
                 {{"saturate", MakeValue(saturate)}});
  }
  const double levels = std::ldexp(1.0, static_cast<int>(DTypeBits(dtype)));
  const double lowest = kSignedCodes.contains(dtype) ? -levels / 2 : 0;
  const Ref code = shifted(op.Op("Round", {steps}));
  const Ref least = op.Number(lowest, kSingle);
  // NaN gets the lowest code, as in the tuned kernels and in ONNX Runtime.
  const Ref raised = op.Op("Where", {op.Op("Greater", {code, least}), code, least});
  return op.Cast(op.Op("Minimum", {raised, op.Number(lowest + levels - 1, kSingle)}), dtype);
}

/// `sums`, in units of `scale`, quantised by operands 6 and 7.
Ref Requantized(Expansion &op, Ref sums, Ref scale) {
  const Ref unit = AsScalar(op, op.Cast(op[6], kSingle));
  const Ref steps = op.Op("Mul", {op.Cast(sums, kSingle), op.Op("onnx.Div", {scale, unit})});
  return op.Op("onnx.QuantizeLinear", {steps, op.Number(1, kSingle), AsScalar(op, op[7])});
}

/// The number of elements in the axes of operand `i` from `first` to before `end`, if that is a known number.
std::optional<int64_t> FixedCount(const Expansion &op, size_t i, int64_t first, int64_t end) {
  const AbstractBasePtr type = op.builder().TypeOf(op[i]);
  if (type == nullptr) return std::nullopt;
  const Dim count = Product(type->as<abstract::AbstractTensor>()->dims().subspan(first, end - first));
  return count.is_static() ? std::optional(count.value()) : std::nullopt;
}

/// `combine(x, weights)` as int32, where each result sums `terms` products of their whole numbers from -255 to 255.
///
/// The tuned kernels are for float32, which is exact up to 2**24. So `x` goes through them in digits that are small
/// enough, and through the portable ones in float64 if that would take too many.
Ref ExactSums(Expansion &op, Ref x, Ref weights, std::optional<int64_t> terms,
              absl::FunctionRef<Ref(Ref, Ref)> combine) {
  constexpr double kLargestExact = 1 << 24;
  const int bits = terms ? std::ilogb(kLargestExact / 255 / std::max(static_cast<double>(*terms), 1.0)) : 0;
  if (bits < 2) {
    return op.Cast(combine(op.Cast(x, kNumberTypeFloat64), op.Cast(weights, kNumberTypeFloat64)), kNumberTypeInt32);
  }
  const auto sums = [&](Ref digit) { return op.Cast(combine(digit, weights), kNumberTypeInt32); };
  const double base = std::ldexp(1.0, bits);
  std::vector<Ref> lower;
  for (int done = bits; done < 8; done += bits) {
    const Ref rest = op.Op("Floor", {op.Op("Mul", {x, op.Number(1 / base, kSingle)})});
    lower.push_back(sums(op.Op("Sub", {x, op.Op("Mul", {rest, op.Number(base, kSingle)})})));
    x = rest;
  }
  Ref total = sums(x);
  for (; !lower.empty(); lower.pop_back()) {
    total = op.Op("Add", {op.Op("Mul", {total, op.Number(base, kNumberTypeInt32)}), lower.back()});
  }
  return total;
}

/// A product of quantised operands. A vector counts as one row or column until `Trimmed`.
class QuantizedProduct {
 public:
  /// The left operand is number 0.
  QuantizedProduct(Expansion &op, size_t right) : op_(op), right_(right) {}

  Ref Sums(size_t left_zero_point, size_t right_zero_point) {
    const auto centered = [&](size_t i, size_t zero_point) {
      Ref matrices = op_.Cast(op_[i], kSingle);
      if (op_.Rank(i) == 1) matrices = op_.Op("onnx.Unsqueeze", {matrices, op_.Ints({i == 0 ? 0 : 1})});
      return op_.Has(zero_point) ? op_.Op("Sub", {matrices, PerLine(zero_point, i)}) : matrices;
    };
    const Ref left = centered(0, left_zero_point);
    const Ref right = centered(right_, right_zero_point);
    const auto multiply = [&](Ref a, Ref b) { return op_.Op("onnx.MatMul", {a, b}); };
    if (!kIntegerTypes.contains(op_.DType(0)) || !kIntegerTypes.contains(op_.DType(right_))) {
      return multiply(left, right);
    }
    const int64_t inner = std::max<int64_t>(op_.Rank(right_) - 2, 0);
    return ExactSums(op_, left, right, FixedCount(op_, right_, inner, inner + 1), multiply);
  }

  /// Operand `i`, which describes operand `of`, shaped to broadcast against that and against the sums.
  Ref PerLine(size_t i, size_t of) {
    const Ref value = op_.Cast(op_[i], kSingle);
    if (op_.Rank(of) == 1) return AsScalar(op_, value);
    return of == 0 && op_.Rank(i) == 1 ? op_.Op("onnx.Unsqueeze", {value, op_.Ints({1})}) : value;
  }

  Ref Trimmed(Ref product) {
    if (op_.Rank(0) == 1) product = op_.Op("onnx.Squeeze", {product, op_.Ints({-2})});
    return op_.Rank(right_) == 1 ? op_.Op("onnx.Squeeze", {product, op_.Ints({-1})}) : product;
  }

 private:
  Expansion &op_;
  size_t right_;
};

/// Operand `i`, with one entry or one for each output channel, followed by `trailing` axes of size 1.
Ref CastPerChannel(Expansion &op, size_t i, TypeId dtype, int64_t trailing) {
  const Ref value = op.Cast(op[i], dtype);
  return op.Rank(i) == 0 ? value : op.Op("onnx.Unsqueeze", {value, op.Axes(1, 1 + trailing)});
}

/// The sums of a convolution of operands 0 and `weight`, as int32.
Ref ConvolvedSums(Expansion &op, size_t x_zero_point, size_t weight, size_t weight_zero_point) {
  Ref x = op.Cast(op[0], kSingle);
  Ref kernels = op.Cast(op[weight], kSingle);
  if (op.Has(x_zero_point)) x = op.Op("Sub", {x, AsScalar(op, op.Cast(op[x_zero_point], kSingle))});
  if (op.Has(weight_zero_point)) {
    kernels = op.Op("Sub", {kernels, CastPerChannel(op, weight_zero_point, kSingle, op.Rank(0) - 1)});
  }
  const auto convolve = [&](Ref a, Ref b) { return op.Op("onnx.Conv", {a, b}, AttrsOf(op.op())); };
  return ExactSums(op, x, kernels, FixedCount(op, weight, 1, op.Rank(weight)), convolve);
}

}  // namespace

std::vector<Ref> ExpandFakeQuantPerChannel(Expansion &op) {
  const int64_t levels = (int64_t{1} << op.Attr<int64_t>("num_bits")) - (op.Flag("narrow_range") ? 1 : 0);
  const Ref zero = op.Number(0);
  const Ref last = op.Number(static_cast<double>(levels - 1));
  const Ref step = op.Op("onnx.Div", {op.Op("Sub", {op[2], op[1]}), last});
  // An empty range has the step 0, which makes every result 0 as long as nothing is divided by it.
  const Ref divisor = op.Op("Where", {op.Op("Equal", {step, zero}), op.Number(1), step});
  // Levels count from 0, and ties round up.
  const auto nearest_level = [&](Ref distance) {
    const Ref level = op.Op("Floor", {op.Op("Add", {op.Op("onnx.Div", {distance, divisor}), op.Number(0.5)})});
    return op.Op("Minimum", {op.Op("Maximum", {level, zero}), last});
  };
  const Ref level_of_zero = nearest_level(op.Op("Neg", {op[1]}));
  const Ref level = nearest_level(op.Op("Add", {op[0], op.Op("Mul", {level_of_zero, step})}));
  return {op.Op("Mul", {op.Op("Sub", {level, level_of_zero}), step})};
}

std::vector<Ref> ExpandQuantizeLinear(Expansion &op) {
  const TypeId of_scale = kFloatTypes.contains(op.DType(1)) ? op.DType(1) : kSingle;
  const TypeId precision = op.op().HasAttr("precision") ? op.Attr<TypeId>("precision") : of_scale;
  const Ref steps = op.Cast(op.Op("onnx.Div", {op.Cast(op[0], precision), Spread(op, 1, precision)}), kSingle);
  if (op.Has(2)) return {Coded(op, steps, Spread(op, 2, kSingle), op.DType(2))};
  const TypeId dtype = op.op().HasAttr("output_dtype") ? op.Attr<TypeId>("output_dtype") : kNumberTypeUInt8;
  return {Coded(op, steps, std::nullopt, dtype)};
}

std::vector<Ref> ExpandDequantizeLinear(Expansion &op) {
  Ref steps = op.Cast(op[0], kSingle);
  if (op.Has(2)) steps = op.Op("Sub", {steps, Spread(op, 2, kSingle)});
  const TypeId of_scale = kFloatTypes.contains(op.DType(1)) ? op.DType(1) : kSingle;
  return {op.Cast(op.Op("Mul", {steps, Spread(op, 1, kSingle)}),
                  op.op().HasAttr("output_dtype") ? op.Attr<TypeId>("output_dtype") : of_scale)};
}

std::vector<Ref> ExpandDynamicQuantizeLinear(Expansion &op) {
  const Ref zero = op.Number(0);
  const auto extreme = [&](std::string_view reduction, std::string_view choice) {
    return op.Op(choice, {AsScalar(op, op.Reduce(reduction, op[0], op.Axes(0, op.Rank(0)))), zero});
  };
  const Ref lowest = extreme("ReduceMin", "Minimum");
  const Ref span = op.Op("Sub", {extreme("ReduceMax", "Maximum"), lowest});
  const Ref scale =
    op.Op("Where", {op.Op("Equal", {span, zero}), op.Number(1), op.Op("onnx.Div", {span, op.Number(255)})});
  const Ref zero_point = Coded(op, op.Op("onnx.Div", {op.Op("Neg", {lowest}), scale}), std::nullopt, kNumberTypeUInt8);
  const Ref codes = Coded(op, op.Op("onnx.Div", {op[0], scale}), op.Cast(zero_point, kSingle), kNumberTypeUInt8);
  return {codes, scale, zero_point};
}

std::vector<Ref> ExpandMatMulInteger(Expansion &op) {
  QuantizedProduct product(op, 1);
  return {product.Trimmed(product.Sums(2, 3))};
}

std::vector<Ref> ExpandQLinearMatMul(Expansion &op) {
  QuantizedProduct product(op, 3);
  const Ref scale = op.Op("Mul", {product.PerLine(1, 0), product.PerLine(4, 3)});
  if (kIntegerTypes.contains(op.DType(0)) && kIntegerTypes.contains(op.DType(3)) &&
      std::min(op.Rank(0), op.Rank(3)) > 1) {
    return {Requantized(op, op.Op("onnx.MatMulInteger", {op[0], op[3], op[2], op[5]}), scale)};
  }
  return {product.Trimmed(Requantized(op, product.Sums(2, 5), scale))};
}

std::vector<Ref> ExpandConvInteger(Expansion &op) { return {ConvolvedSums(op, 2, 1, 3)}; }

std::vector<Ref> ExpandQLinearConv(Expansion &op) {
  const int64_t spatial = op.Rank(0) - 2;
  Ref sums = op.Op("onnx.ConvInteger", {op[0], op[3], op[2], op[5]}, AttrsOf(op.op()));
  if (op.Has(8)) sums = op.Op("Add", {sums, CastPerChannel(op, 8, kNumberTypeInt32, spatial)});
  return {Requantized(op, sums, op.Op("Mul", {AsScalar(op, op[1]), CastPerChannel(op, 4, kSingle, spatial)}))};
}

}  // namespace mindspore::ops
