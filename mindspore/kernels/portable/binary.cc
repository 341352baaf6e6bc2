#include <cstring>
#include <utility>

#include "kernels/copy.h"
#include "kernels/elementwise.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

template <typename T, typename Function>
void ZipRow(const Row &row, const RowParameters & /*parameters*/) {
  using Result = std::conditional_t<std::same_as<std::invoke_result_t<Function, T, T>, bool>, bool, T>;
  const Row local = row;  // Stores through a byte type could otherwise change it.
  for (int64_t i = 0; i < local.length; ++i) {
    local.at<Result>(0, i) = static_cast<Result>(Function()(local.at<T>(1, i), local.at<T>(2, i)));
  }
}

template <typename Function>
RowFunction NumberRow(const Call &call, Function /*function*/) {
  RowFunction row = nullptr;
  VisitNumber(call.In(0).dtype(), [&]<typename T> { row = ZipRow<T, Function>; });
  return row;
}

template <typename Function>
RowFunction IntegerRow(const Call &call, Function /*function*/) {
  RowFunction row = nullptr;
  VisitInteger(call.In(0).dtype(), [&]<typename T> { row = ZipRow<T, Function>; });
  return row;
}

template <typename Function>
KernelDef OnNumbers(std::string op, Function function) {
  return ElementwiseKernel(std::move(op), kNumberTypes,
                           [function](const Call &call) { return NumberRow(call, function); });
}

template <typename Function>
KernelDef OnFloats(std::string op, Function /*function*/) {
  return ElementwiseKernel(std::move(op), kWideFloatTypes, [](const Call &call) {
    return call.In(0).dtype() == kNumberTypeFloat64 ? ZipRow<double, Function> : ZipRow<float, Function>;
  });
}

template <typename Function>
KernelDef OnIntegers(std::string op, Function function) {
  return ElementwiseKernel(std::move(op), kIntegerTypes,
                           [function](const Call &call) { return IntegerRow(call, function); });
}

template <typename Function>
KernelDef OnBools(std::string op, Function /*function*/) {
  return ElementwiseKernel(std::move(op), kBoolType, [](const Call &) { return ZipRow<uint8_t, Function>; });
}

/// Whether dividing by `y` negates. The processor traps on that for the most negative integer.
template <typename T>
bool IsMinusOne(T y) {
  return std::signed_integral<T> && y == static_cast<T>(-1);
}

constexpr auto kDivide = []<typename T>(T x, T y) { return IsMinusOne(y) ? Minus<T>(0, x) : static_cast<T>(x / y); };

constexpr auto kTruncatedRemainder = []<typename T>(T x, T y) -> T {
  if constexpr (std::floating_point<T>) {
    return std::fmod(x, y);
  } else {
    return IsMinusOne(y) ? 0 : x % y;
  }
};

constexpr auto kFlooredRemainder = []<typename T>(T x, T y) -> T {
  const T remainder = kTruncatedRemainder(x, y);
  if (remainder == 0) return y > 0 ? 0 : -T{0};
  return (remainder > 0) != (y > 0) ? remainder + y : remainder;
};

constexpr auto kFloorDivide = []<typename T>(T x, T y) -> T {
  if constexpr (std::floating_point<T>) {
    // The quotient may have been rounded up to a whole number, which the exact remainder shows.
    const T whole = std::floor(x / y);
    const T remainder = std::fma(-whole, y, x);
    return std::isfinite(whole) && (y > 0 ? remainder < 0 : remainder > 0) ? whole - 1 : whole;
  } else {
    return kDivide(x, y) - static_cast<T>(kTruncatedRemainder(x, y) != kFlooredRemainder(x, y));
  }
};

RowFunction ChooseQuotient(const Call &call) { return NumberRow(call, kDivide); }

RowFunction ChooseFlooredQuotient(const Call &call) { return NumberRow(call, kFloorDivide); }

RowFunction ChooseRemainder(const Call &call) {
  return call.Flag("fmod") ? NumberRow(call, kTruncatedRemainder) : NumberRow(call, kFlooredRemainder);
}

void RunRows(const Call &call, const Array &y, RowFunction row) {
  ForEachRow({&call.Out(), &call.In(0), &y}, call.splitter(), [row](const Row &part) { row(part, {}); });
}

/// Rows may run on other threads, which cannot throw, so the divisors are looked at first.
template <RowFunction (*kChoose)(const Call &)>
void DivideIntegers(const Call &call) {
  VisitInteger(call.In(1).dtype(), [&]<typename T> {
    ForEachRow({&call.In(1)}, nullptr, [](const Row &row) {
      for (int64_t i = 0; i < row.length; ++i) {
        if (row.at<T>(0, i) == 0) throw ValueError("an integer is divided by zero");
      }
    });
  });
  RunRows(call, call.In(1), kChoose(call));
}

template <typename T, typename Exponent>
T IntegerPower(T base, Exponent exponent) {
  if (std::cmp_less(exponent, 0)) return base == 1 || IsMinusOne(base) ? (exponent % 2 == 0 ? 1 : base) : 0;
  T power = 1;
  for (; exponent != 0; exponent /= 2, base = Times(base, base)) power = exponent % 2 != 0 ? Times(power, base) : power;
  return power;
}

double RealPower(double x, double y) { return y == 2 ? x * x : y == 3 ? x * x * x : std::pow(x, y); }

template <typename T, typename Exponent>
void PowerRow(const Row &row, const RowParameters & /*parameters*/) {
  for (int64_t i = 0; i < row.length; ++i) {
    const T x = row.at<T>(1, i);
    const Exponent y = row.at<Exponent>(2, i);
    if constexpr (std::floating_point<Exponent>) {
      row.at<T>(0, i) = Convert<T>(RealPower(static_cast<double>(x), y));
    } else if constexpr (std::integral<T>) {
      row.at<T>(0, i) = IntegerPower(x, y);
    } else {
      // A double would lose the last bit of a large exponent, which decides the sign.
      const double size = RealPower(std::abs(x), static_cast<double>(y));
      row.at<T>(0, i) = static_cast<T>(y % 2 != 0 ? std::copysign(size, x) : size);
    }
  }
}

/// The exponent has a dtype of its own. It is widened first, so that there are few combinations.
void Power(const Call &call) {
  const bool whole = kIntegerTypes.contains(call.In(1).dtype());
  const TypeId integer = call.In(1).dtype() == kNumberTypeUInt64 ? kNumberTypeUInt64 : kNumberTypeInt64;
  const Array exponent = call.environment->Scratch(whole ? integer : kNumberTypeFloat64, call.In(1).shape());
  Copy(call.In(1), exponent);
  VisitNumber(call.In(0).dtype(), [&]<typename T> {
    const RowFunction by_integer = integer == kNumberTypeInt64 ? PowerRow<T, int64_t> : PowerRow<T, uint64_t>;
    RunRows(call, exponent, whole ? by_integer : PowerRow<T, double>);
  });
}

RowFunction ChooseShift(const Call &call) {
  // A negative amount becomes a huge one, and shifts everything out.
  if (call.op().StringAttr("direction") == "LEFT") {
    return IntegerRow(call, []<typename T>(T x, T by) {
      return static_cast<uint64_t>(by) >= 8 * sizeof(T) ? 0 : static_cast<Wrapping<T>>(x) << by;
    });
  }
  return IntegerRow(call, []<typename T>(T x, T by) {
    constexpr uint64_t kLastBit = 8 * sizeof(T) - 1;
    return static_cast<uint64_t>(by) > kLastBit ? x >> kLastBit >> 1 : x >> by;
  });
}

template <size_t kBytes>
void SelectRow(const Row &row, const RowParameters & /*parameters*/) {
  const Row local = row;
  for (int64_t i = 0; i < local.length; ++i) {
    const size_t chosen = local.at<uint8_t>(1, i) != 0 ? 2 : 3;
    std::memmove(local.start[0] + i * local.step[0] * int64_t{kBytes},
                 local.start[chosen] + i * local.step[chosen] * int64_t{kBytes}, kBytes);
  }
}

RowFunction ChooseSelect(const Call &call) {
  constexpr std::array<RowFunction, 5> kRows = {SelectRow<1>, SelectRow<2>, SelectRow<4>, SelectRow<8>, SelectRow<16>};
  return kRows.at(std::countr_zero(static_cast<uint64_t>(call.In(1).item_size())));
}

}  // namespace

KernelDefs BinaryKernels() {
  const auto strided = [](std::string op, TypeSet dtypes, KernelFunction run) {
    return KernelDef{std::move(op), std::string(kPortable), dtypes, StridedKernel(run), Layout::kLikeInput, true};
  };
  return {
    IF_KEPT(OnNumbers, "Add", [](auto x, auto y) { return Plus(x, y); }),
    IF_KEPT(OnNumbers, "Sub", [](auto x, auto y) { return Minus(x, y); }),
    IF_KEPT(OnNumbers, "Mul", [](auto x, auto y) { return Times(x, y); }),
    IF_KEPT(OnNumbers, "Maximum", [](auto x, auto y) { return Larger(x, y); }),
    IF_KEPT(OnNumbers, "Minimum", [](auto x, auto y) { return Smaller(x, y); }),
    // Its expansion multiplies a zero by the slope for the gradient's sake, which an infinite slope would make NaN.
    IF_KEPT(OnNumbers, "onnx.PRelu", [](auto x, auto slope) { return x < 0 ? Times(x, slope) : x; }),
    IF_KEPT(ElementwiseKernel, "onnx.Div", kWideFloatTypes, ChooseQuotient),
    IF_KEPT(ElementwiseKernel, "FloorDiv", kWideFloatTypes, ChooseFlooredQuotient),
    IF_KEPT(ElementwiseKernel, "onnx.Mod", kWideFloatTypes, ChooseRemainder),
    IF_KEPT(strided, "onnx.Div", kIntegerTypes, DivideIntegers<ChooseQuotient>),
    IF_KEPT(strided, "FloorDiv", kIntegerTypes, DivideIntegers<ChooseFlooredQuotient>),
    IF_KEPT(strided, "onnx.Mod", kIntegerTypes, DivideIntegers<ChooseRemainder>),
    IF_KEPT(strided, "Pow", kNumberTypes, Power),
    IF_KEPT(OnFloats, "Atan2", [](auto x, auto y) { return std::atan2(x, y); }),
    IF_KEPT(OnNumbers, "Less", std::less()),
    IF_KEPT(OnNumbers, "LessEqual", std::less_equal()),
    IF_KEPT(OnNumbers, "Greater", std::greater()),
    IF_KEPT(OnNumbers, "GreaterEqual", std::greater_equal()),
    IF_KEPT(OnNumbers, "Equal", std::equal_to()),
    IF_KEPT(OnBools, "Equal", [](bool x, bool y) { return x == y; }),
    IF_KEPT(OnBools, "LogicalAnd", std::logical_and()),
    IF_KEPT(OnBools, "LogicalOr", std::logical_or()),
    IF_KEPT(OnBools, "LogicalXor", [](bool x, bool y) { return x != y; }),
    IF_KEPT(OnIntegers, "BitwiseAnd", std::bit_and()),
    IF_KEPT(OnIntegers, "BitwiseOr", std::bit_or()),
    IF_KEPT(OnIntegers, "BitwiseXor", std::bit_xor()),
    IF_KEPT(ElementwiseKernel, "onnx.BitShift", kIntegerTypes, ChooseShift),
    IF_KEPT(ElementwiseKernel, "Where", TypeSet::All(), ChooseSelect),
  };
}

}  // namespace mindspore::kernels
