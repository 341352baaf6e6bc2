#include <numbers>

#include "kernels/copy.h"
#include "kernels/elementwise.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "kernels/small_types.h"
#include "kernels/strings.h"

namespace mindspore::kernels {
namespace {

/// `Function` takes the element, and as many of the op's float attributes as it wants.
template <typename T, typename Function>
void MapRow(const Row &row, const RowParameters &parameters) {
  for (int64_t i = 0; i < row.length; ++i) {
    const T x = row.at<T>(1, i);
    if constexpr (std::invocable<Function, T>) {
      row.at<std::conditional_t<std::same_as<decltype(Function()(x)), bool>, bool, T>>(0, i) = Function()(x);
    } else {
      row.at<T>(0, i) = Convert<T>(Function()(x, parameters[0], parameters[1]));
    }
  }
}

template <typename Function>
RowFunction FloatRow(const Call &call, Function /*function*/) {
  return call.In(0).dtype() == kNumberTypeFloat32 ? MapRow<float, Function> : MapRow<double, Function>;
}

template <typename Function>
KernelDef OnFloats(std::string op, Function function) {
  return ElementwiseKernel(std::move(op), kWideFloatTypes,
                           [function](const Call &call) { return FloatRow(call, function); });
}

template <typename Function>
KernelDef OnNumbers(std::string op, Function /*function*/, TypeSet dtypes = kNumberTypes) {
  return ElementwiseKernel(std::move(op), dtypes, [](const Call &call) {
    RowFunction row = nullptr;
    VisitNumber(call.In(0).dtype(), [&]<typename T> { row = MapRow<T, Function>; });
    return row;
  });
}

template <typename T>
T Sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

template <typename T>
T Softplus(T x) {
  return Larger<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

template <typename T>
T Ramp(T x, T slope, T offset) {
  return Smaller<T>(Larger<T>(slope * x + offset, 0), 1);
}

RowFunction ChooseGelu(const Call &call) {
  if (call.op().StringAttr("approximate") == "none") {
    return FloatRow(call, []<typename T>(T x) { return x * (std::erfc(-x / std::numbers::sqrt2_v<T>) / 2); });
  }
  return FloatRow(call, []<typename T>(T x) {
    return x * Sigmoid<T>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x));
  });
}

RowFunction ChooseIsInf(const Call &call) {
  const bool negative = call.Flag("detect_negative");
  const bool positive = call.Flag("detect_positive");
  if (negative && positive) return FloatRow(call, [](auto x) { return std::isinf(x); });
  if (negative) return FloatRow(call, [](auto x) { return std::isinf(x) && x < 0; });
  if (positive) return FloatRow(call, [](auto x) { return std::isinf(x) && x > 0; });
  return FloatRow(call, [](auto /*x*/) { return false; });
}

void Cast(const Call &call) {
  if (!kSmallTypes.contains(call.Out().dtype())) return Copy(call.In(0), call.Out(), call.splitter());
  using enum Narrowing::Rounding;
  const std::string_view mode = call.op().StringAttr("round_mode");
  const Narrowing narrowing{call.Flag("saturate"), mode == "up" ? kUp : mode == "down" ? kDown : kNearest};
  Array from = call.In(0);
  if (from.dtype() == kObjectTypeString) {
    from = call.environment->Scratch(kNumberTypeFloat32, from.shape());
    Copy(call.In(0), from);
  }
  ConvertSmall(from, call.Out(), call.splitter(), narrowing);
}

KernelDef CastKernel(std::string op) {
  const auto make = [](Call call) {
    const TypeId from = call.In(0).dtype();
    if (const TypeId to = call.Out().dtype(); to != kTypeUnknown && !CanConvert(from, to)) {
      throw TypeError(fmt::format("there is no kernel that converts {} to {}", DTypeName(from), DTypeName(to)));
    }
    return StridedKernel(Cast)(std::move(call));
  };
  return {.op = std::move(op),
          .dtypes = kNativeTypes | kHalfTypes | kSmallTypes | kStringType,
          .make = make,
          .layout = Layout::kLikeInput};
}

/// A long double holds every 64-bit integer.
constexpr auto kShrink = []<typename T>(T element, float bias, float lambd) {
  const std::conditional_t<std::integral<T>, long double, double> x = element;
  return x < -lambd ? x + bias : x > lambd ? x - bias : 0;
};

}  // namespace

KernelDefs UnaryKernels() {
  return {
    IF_KEPT(OnFloats, "Exp", [](auto x) { return std::exp(x); }),
    IF_KEPT(OnFloats, "Expm1", [](auto x) { return std::expm1(x); }),
    IF_KEPT(OnFloats, "Log", [](auto x) { return std::log(x); }),
    IF_KEPT(OnFloats, "Log1p", [](auto x) { return std::log1p(x); }),
    IF_KEPT(OnFloats, "Sqrt", [](auto x) { return std::sqrt(x); }),
    IF_KEPT(OnFloats, "Reciprocal", [](auto x) { return 1 / x; }),
    IF_KEPT(OnNumbers, "Erf", []<typename T>(T x) { return Convert<T>(std::erf(x)); }),
    IF_KEPT(OnFloats, "Erfc", [](auto x) { return std::erfc(x); }),
    IF_KEPT(OnFloats, "Sin", [](auto x) { return std::sin(x); }),
    IF_KEPT(OnFloats, "Cos", [](auto x) { return std::cos(x); }),
    IF_KEPT(OnFloats, "Tan", [](auto x) { return std::tan(x); }),
    IF_KEPT(OnFloats, "Asin", [](auto x) { return std::asin(x); }),
    IF_KEPT(OnFloats, "ACos", [](auto x) { return std::acos(x); }),
    IF_KEPT(OnFloats, "Atan", [](auto x) { return std::atan(x); }),
    IF_KEPT(OnFloats, "Sinh", [](auto x) { return std::sinh(x); }),
    IF_KEPT(OnFloats, "Cosh", [](auto x) { return std::cosh(x); }),
    IF_KEPT(OnFloats, "Tanh", [](auto x) { return std::tanh(x); }),
    IF_KEPT(OnFloats, "Asinh", [](auto x) { return std::asinh(x); }),
    IF_KEPT(OnFloats, "Acosh", [](auto x) { return std::acosh(x); }),
    IF_KEPT(OnFloats, "Atanh", [](auto x) { return std::atanh(x); }),
    IF_KEPT(OnFloats, "Floor", [](auto x) { return std::floor(x); }),
    IF_KEPT(OnFloats, "Ceil", [](auto x) { return std::ceil(x); }),
    IF_KEPT(OnFloats, "Round", [](auto x) { return std::nearbyint(x); }),
    IF_KEPT(OnFloats, "IsNan", [](auto x) { return std::isnan(x); }),
    IF_KEPT(ElementwiseKernel, "IsInf", kWideFloatTypes, ChooseIsInf),
    IF_KEPT(OnNumbers, "Abs", []<typename T>(T x) { return x <= 0 ? Minus<T>(0, x) : x; }),
    IF_KEPT(OnNumbers, "Neg", []<typename T>(T x) { return Times<T>(x, static_cast<T>(-1)); }),
    IF_KEPT(OnNumbers, "Sign", []<typename T>(T x) { return x == 0 || IsNan(x) ? x : static_cast<T>(x > 0 ? 1 : -1); }),
    IF_KEPT(
      OnNumbers, "Invert", []<typename T>(T x) { return Minus<T>(static_cast<T>(-1), x); }, kIntegerTypes),
    IF_KEPT(ElementwiseKernel, "LogicalNot", kBoolType,
            [](const Call &) { return MapRow<uint8_t, std::logical_not<>>; }),
    IF_KEPT(CastKernel, "Cast"),
    IF_KEPT(CastKernel, "onnx.CastLike"),

    IF_KEPT(OnFloats, "Sigmoid", [](auto x) { return Sigmoid(x); }),
    IF_KEPT(OnNumbers, "ReLU", []<typename T>(T x) { return Larger<T>(x, 0); }),
    IF_KEPT(OnFloats, "LeakyRelu", [](auto x, float slope, float) { return x < 0 ? slope * x : x; }),
    IF_KEPT(OnFloats, "Elu", [](auto x, float alpha, float) { return x < 0 ? alpha * std::expm1(x) : x; }),
    IF_KEPT(OnFloats, "CeLU", [](auto x, float alpha, float) { return x < 0 ? alpha * std::expm1(x / alpha) : x; }),
    IF_KEPT(OnFloats, "SeLU",
            [](auto x, float alpha, float gamma) { return gamma * (x < 0 ? alpha * std::expm1(x) : x); }),
    IF_KEPT(OnFloats, "Softplus", [](auto x) { return Softplus(x); }),
    IF_KEPT(OnFloats, "Softsign", [](auto x) { return x / (1 + std::abs(x)); }),
    IF_KEPT(OnFloats, "Mish", [](auto x) { return x * std::tanh(Softplus(x)); }),
    IF_KEPT(OnFloats, "HSwish", []<typename T>(T x) { return x * Ramp<T>(x, T{1} / 6, 0.5); }),
    IF_KEPT(OnFloats, "onnx.HardSigmoid",
            []<typename T>(T x, float alpha, float beta) { return Ramp<T>(x, alpha, beta); }),
    IF_KEPT(ElementwiseKernel, "onnx.Gelu", kWideFloatTypes, ChooseGelu),
    IF_KEPT(OnFloats, "onnx.Swish", [](auto x, float alpha, float) { return x * Sigmoid(alpha * x); }),
    IF_KEPT(OnFloats, "onnx.ThresholdedRelu", [](auto x, float alpha, float) { return x > alpha ? x : 0; }),
    IF_KEPT(OnNumbers, "onnx.Shrink", kShrink),
  };
}

}  // namespace mindspore::kernels
