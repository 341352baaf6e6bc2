#include "runtime/cpu/vector_rows.h"

#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/vector_rows.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

using kernels::Row;
using kernels::RowParameters;

HWY_INLINE V KeepingNan(V x, V result) { return hn::IfThenElse(hn::Eq(x, x), result, x); }

/// Highway's Exp is defined up to 104, by when it has overflowed.
HWY_INLINE V Exponential(V x) { return KeepingNan(x, hn::Exp(kD, hn::Min(x, All(100)))); }

template <typename... Rest>
HWY_INLINE V Polynomial(V x, float constant, Rest... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return All(constant);
  } else {
    return hn::MulAdd(x, Polynomial(x, higher...), All(constant));
  }
}

/// For `x <= 0`. What vanishes is not computed, since it would pass through subnormal numbers, which are slow.
HWY_INLINE V Decay(V x) {
  const auto vanishes = hn::Lt(x, All(-104));
#if PRIMIR_AVX512
  // One instruction scales by any power of two. The logarithm of 2 comes in two parts, of which the first multiplies
  // exactly.
  const V power = hn::Round(hn::Mul(x, All(std::numbers::log2e_v<float>)));
  const V rest = hn::MulAdd(power, All(2.12194440e-4F), hn::MulAdd(power, All(-0.693359375F), x));
  const V series = Polynomial(rest, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  return V{_mm512_maskz_scalef_ps(hn::Not(vanishes).raw, series.raw, power.raw)};
#else
  return KeepingNan(x, hn::IfThenZeroElse(vanishes, hn::Exp(kD, hn::IfThenZeroElse(vanishes, x))));
#endif
}

/// Near zero the Taylor series, and elsewhere formula 7.1.26 of Abramowitz and Stegun, whose error is 1.5e-7.
HWY_INLINE V ErrorFunction(V x) {
  const V size = hn::Abs(x);
  const V square = hn::Mul(x, x);
  const V near = hn::Mul(
    x, Polynomial(square, 1.128379167F, -0.376126389F, 0.112837917F, -0.026866171F, 0.005223978F, -0.000854833F));
  const V t = hn::Div(All(1), hn::MulAdd(size, All(0.3275911F), All(1)));
  const V tail = hn::Mul(t, Polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F));
  const V far = hn::NegMulAdd(tail, Decay(hn::Max(hn::Neg(square), All(-25))), All(1));
  return KeepingNan(x, hn::IfThenElse(hn::Lt(size, All(0.5F)), near, hn::CopySignToAbs(far, x)));
}

HWY_INLINE V Ramp(V x, float slope, float offset) {
  return AtMost(AtLeast(hn::MulAdd(x, All(slope), All(offset)), All(0)), All(1));
}

HWY_INLINE V ExpOf(V x, RowParameters /*unused*/) { return Exponential(x); }
HWY_INLINE V ErfOf(V x, RowParameters /*unused*/) { return ErrorFunction(x); }
HWY_INLINE V TanhOf(V x, RowParameters /*unused*/) { return KeepingNan(x, hn::Tanh(kD, x)); }
HWY_INLINE V SqrtOf(V x, RowParameters /*unused*/) { return hn::Sqrt(x); }
HWY_INLINE V AbsOf(V x, RowParameters /*unused*/) { return hn::Abs(x); }
HWY_INLINE V NegOf(V x, RowParameters /*unused*/) { return hn::Neg(x); }
HWY_INLINE V ReciprocalOf(V x, RowParameters /*unused*/) { return hn::Div(All(1), x); }
HWY_INLINE V SquareOf(V x, RowParameters /*unused*/) { return hn::Mul(x, x); }
HWY_INLINE V CubeOf(V x, RowParameters /*unused*/) { return hn::Mul(hn::Mul(x, x), x); }
HWY_INLINE V ReluOf(V x, RowParameters /*unused*/) { return AtLeast(x, All(0)); }
HWY_INLINE V HardSwishOf(V x, RowParameters /*unused*/) { return hn::Mul(x, Ramp(x, 1.0F / 6, 0.5F)); }
HWY_INLINE V HardSigmoidOf(V x, RowParameters p) { return Ramp(x, p[0], p[1]); }
HWY_INLINE V LeakyReluOf(V x, RowParameters p) { return hn::IfThenElse(hn::Lt(x, All(0)), hn::Mul(x, All(p[0])), x); }

HWY_INLINE V SigmoidOf(V x, RowParameters /*unused*/) {
  const V decay = Decay(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, All(0)), decay, All(1)), hn::Add(All(1), decay));
}

/// `1 + erf` would cancel for a negative `x`, so this computes the normal distribution's tail itself. The polynomial is
/// a least-squares fit for as far as float32 holds that tail, with a relative error below 2e-7.
HWY_INLINE V GeluOf(V x, RowParameters /*unused*/) {
  const V t = hn::Div(All(1), hn::MulAdd(hn::Abs(x), All(0.25F), All(1)));
  const V fit = Polynomial(t, 0.099794969F, 0.0985549614F, 0.103506126F, 0.0337540284F, 0.200068295F, -0.203672469F,
                           0.294549286F, -0.152170762F, 0.0256155301F);
  const V tail = hn::Mul(hn::Mul(t, fit), Decay(hn::Mul(hn::Mul(x, All(-0.5F)), x)));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, All(0)), tail, hn::Sub(All(1), tail)));
}

HWY_INLINE V SwishOf(V x, RowParameters p) { return hn::Mul(x, SigmoidOf(hn::Mul(x, All(p[0])), p)); }

/// `(1 + tanh(u))/2` is the sigmoid of `2*u`.
HWY_INLINE V TanhGeluOf(V x, RowParameters p) {
  return hn::Mul(x, SigmoidOf(hn::Mul(x, Polynomial(hn::Mul(x, x), 1.595769122F, 0.071354816F)), p));
}

HWY_INLINE V Plus(V x, V y) { return hn::Add(x, y); }
HWY_INLINE V Minus(V x, V y) { return hn::Sub(x, y); }
HWY_INLINE V Times(V x, V y) { return hn::Mul(x, y); }
HWY_INLINE V Over(V x, V y) { return hn::Div(x, y); }
HWY_INLINE V Larger(V x, V y) { return KeepingNan(y, AtLeast(x, y)); }
HWY_INLINE V Smaller(V x, V y) { return KeepingNan(y, AtMost(x, y)); }

template <V (*kFunction)(V, RowParameters)>
void MapRow(const Row &row, const RowParameters &given) {
  const RowParameters parameters = given;
  float *out = row.data<float>(0);
  const float *in = row.data<float>(1);
  const int64_t length = row.length;
  int64_t i = 0;
  if (row.step[0] == 1 && row.step[1] == 1) {
    for (; i + Width() <= length; i += Width()) hn::StoreU(kFunction(hn::LoadU(kD, in + i), parameters), kD, out + i);
  }
  for (; i < length; i += Width()) {
    const int64_t count = std::min(Width(), length - i);
    StoreSome(kFunction(LoadSome(in + i * row.step[1], row.step[1], count), parameters), out + i * row.step[0],
              row.step[0], count);
  }
}

template <V (*kFunction)(V, V)>
void ZipRow(const Row &row, const RowParameters & /*unused*/) {
  float *out = row.data<float>(0);
  const float *x = row.data<float>(1);
  const float *y = row.data<float>(2);
  const int64_t length = row.length;
  const int64_t whole = row.step[0] == 1 ? length - length % Width() : 0;
  int64_t i = 0;
  if (row.step[1] == 1 && row.step[2] == 1) {
    for (; i < whole; i += Width()) hn::StoreU(kFunction(hn::LoadU(kD, x + i), hn::LoadU(kD, y + i)), kD, out + i);
  } else if (row.step[1] == 1 && row.step[2] == 0) {
    for (const V fixed = All(*y); i < whole; i += Width())
      hn::StoreU(kFunction(hn::LoadU(kD, x + i), fixed), kD, out + i);
  } else if (row.step[1] == 0 && row.step[2] == 1) {
    for (const V fixed = All(*x); i < whole; i += Width())
      hn::StoreU(kFunction(fixed, hn::LoadU(kD, y + i)), kD, out + i);
  }
  for (; i < length; i += Width()) {
    const int64_t count = std::min(Width(), length - i);
    const V result =
      kFunction(LoadSome(x + i * row.step[1], row.step[1], count), LoadSome(y + i * row.step[2], row.step[2], count));
    StoreSome(result, out + i * row.step[0], row.step[0], count);
  }
}

void PowerRow(const Row &row, const RowParameters &parameters) {
  const float exponent = row.step[2] == 0 || row.length == 1 ? *row.data<float>(2) : 0;
  if (exponent == 2) return MapRow<SquareOf>(row, parameters);
  if (exponent == 3) return MapRow<CubeOf>(row, parameters);
  for (int64_t i = 0; i < row.length; ++i) row.at<float>(0, i) = std::pow(row.at<float>(1, i), row.at<float>(2, i));
}

void SelectRow(const Row &given, const RowParameters & /*unused*/) {
  const Row row = given;
  const hn::RebindToUnsigned<Floats> wide;
  const hn::Rebind<uint8_t, Floats> bytes;
  int64_t i = 0;
  for (; row.step[1] == 1 && i + Width() <= row.length; i += Width()) {
    const auto fails = hn::Eq(hn::PromoteTo(wide, hn::LoadU(bytes, row.data<uint8_t>(1) + i)), hn::Zero(wide));
    const auto operand = [&](size_t array) PRIMIR_INLINE_LAMBDA {
      return LoadSome(&row.at<float>(array, i), row.step[array], Width());
    };
    StoreSome(hn::IfThenElse(hn::RebindMask(kD, fails), operand(3), operand(2)), &row.at<float>(0, i), row.step[0],
              Width());
  }
  for (; i < row.length; ++i) row.at<float>(0, i) = row.at<float>(row.at<uint8_t>(1, i) != 0 ? 2 : 3, i);
}

template <V (*kChoose)(V, V)>
void TakeExtremes(const Row &row) {
  if (row.step[1] != 0)
    return ZipRow<kChoose>(
      {{row.start[1], row.start[1], row.start[0]}, {row.step[1], row.step[1], row.step[0]}, row.length}, {});
  const float *x = row.data<float>(0);
  V even = All(*row.data<float>(1)), odd = even;
  int64_t i = 0;
  for (; row.step[0] == 1 && i + 2 * Width() <= row.length; i += 2 * Width()) {
    even = kChoose(even, hn::LoadU(kD, x + i));
    odd = kChoose(odd, hn::LoadU(kD, x + i + Width()));
  }
  for (; i < row.length; i += Width())
    even = kChoose(even, LoadSome(x + i * row.step[0], row.step[0], std::min(Width(), row.length - i), *x));
  HWY_ALIGN float lanes[kLanes];
  hn::Store(kChoose(even, odd), kD, lanes);
  V extreme = All(lanes[0]);
  for (int64_t lane = 1; lane < std::min(Width(), row.length); ++lane) extreme = kChoose(extreme, All(lanes[lane]));
  *row.data<float>(1) = hn::GetLane(extreme);
}

HWY_INLINE double SumOf(const float *x, int64_t length) {
  Wide even = hn::Zero(kWide), odd = even;
  int64_t i = 0;
  for (; i + 2 * WideWidth() <= length; i += 2 * WideWidth()) {
    even = hn::Add(even, LoadWide(x + i, WideWidth()));
    odd = hn::Add(odd, LoadWide(x + i + WideWidth(), WideWidth()));
  }
  double total = i == 0 ? 0 : WideTotal(hn::Add(even, odd));
  for (; i < length; ++i) total += x[i];
  return total;
}

void AddUp(const Row &row) {
  const float *x = row.data<float>(0);
  auto *totals = row.data<double>(1);
  const int64_t length = row.length;
  int64_t i = 0;
  if (row.step[0] == 1 && row.step[1] == 0) {
    *totals += SumOf(x, length);
    return;
  }
  if (row.step[0] == 1 && row.step[1] == 1) {
    for (; i + WideWidth() <= length; i += WideWidth()) AddTo(totals + i, LoadWide(x + i, WideWidth()), WideWidth());
  }
  for (; i < length; ++i) row.at<double>(1, i) += row.at<float>(0, i);
}

constexpr float kNothing = -std::numeric_limits<float>::infinity();

/// In every lane.
HWY_INLINE V MaximumOf(const float *x, int64_t length) {
  V even = All(kNothing), odd = even;
  int64_t i = 0;
  for (; i + 2 * Width() <= length; i += 2 * Width()) {
    even = hn::Max(even, hn::LoadU(kD, x + i));
    odd = hn::Max(odd, hn::LoadU(kD, x + i + Width()));
  }
  for (; i < length; i += Width()) even = hn::Max(even, LoadSome(x + i, 1, std::min(Width(), length - i), kNothing));
  return hn::MaxOfLanes(kD, hn::Max(even, odd));
}

void Exponentials(float *rows, int64_t count, int64_t length, float *factors) {
  // The rows do not wait for each other if all maxima come first.
  for (int64_t row = 0; row < count; ++row) factors[row] = hn::GetLane(MaximumOf(rows + row * length, length));
  for (int64_t row = 0; row < count; ++row) {
    float *x = rows + row * length;
    const V most = All(factors[row]);
    factors[row] = 1 / static_cast<float>(SumOfTerms(length, [&](int64_t i, int64_t used) PRIMIR_INLINE_LAMBDA {
                     const V power = Decay(hn::Sub(LoadSome(x + i, 1, used, kNothing), most));
                     StoreSome(power, x + i, 1, used);
                     return power;
                   }));
  }
}

void Softmax(const float *x, float *y, int64_t length, bool logarithm) {
  const V most = MaximumOf(x, length);
  // Each maximum adds exactly 1 to the sum. Counting those apart saves the digits of probabilities close to 1.
  int64_t maxima = 0;
  const double others = SumOfTerms(length, [&](int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    const V shifted = hn::Sub(LoadSome(x + i, 1, count, kNothing), most);
    const V power = Decay(shifted);
    const auto is_maximum = hn::Eq(shifted, All(0));
    maxima += static_cast<int64_t>(hn::CountTrue(kD, is_maximum));
    StoreSome(logarithm ? shifted : power, y + i, 1, count);
    return hn::IfThenZeroElse(is_maximum, power);
  });
  const auto beyond_one = static_cast<float>(others + static_cast<double>(maxima - 1));
  const V scale = All(logarithm ? 1 : 1 / (1 + beyond_one));
  const V offset = All(logarithm ? -std::log1p(beyond_one) : 0);
  for (int64_t i = 0; i < length; i += Width()) {
    const int64_t count = std::min(Width(), length - i);
    StoreSome(hn::MulAdd(LoadSome(y + i, 1, count), scale, offset), y + i, 1, count);
  }
}

struct Statistics {
  float mean;
  /// What rounding the mean to float32 has left over.
  float rest;
  /// One over the deviation.
  float inverse;
};

/// Unless it `centres`, the mean counts as zero.
HWY_INLINE Statistics StatisticsOf(const float *x, int64_t length, float epsilon, bool centres = true) {
  // Distances from one of the elements are small enough for the variance to take a single pass.
  const float origin = centres ? x[0] : 0;
  Wide sums[2] = {hn::Zero(kWide), hn::Zero(kWide)};
  Wide squares[2] = {hn::Zero(kWide), hn::Zero(kWide)};
  const auto take = [&](int chain, int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    const Wide distance = hn::Sub(LoadWide(x + i, count, origin), hn::Set(kWide, origin));
    sums[chain] = hn::Add(sums[chain], distance);
    squares[chain] = hn::MulAdd(distance, distance, squares[chain]);
  };
  int64_t i = 0;
  for (; i + 2 * WideWidth() <= length; i += 2 * WideWidth()) {
    take(0, i, WideWidth());
    take(1, i + WideWidth(), WideWidth());
  }
  for (; i < length; i += WideWidth()) take(0, i, std::min(WideWidth(), length - i));
  const auto count = static_cast<double>(length);
  const double offset = centres ? WideTotal(hn::Add(sums[0], sums[1])) / count : 0;
  const double variance = WideTotal(hn::Add(squares[0], squares[1])) / count - offset * offset;
  const auto mean = static_cast<float>(origin + offset);
  return {mean, static_cast<float>(origin + offset - mean), static_cast<float>(1 / std::sqrt(variance + epsilon))};
}

HWY_INLINE V Standard(const float *x, int64_t count, const Statistics &of) {
  return hn::Mul(hn::Sub(hn::Sub(LoadSome(x, 1, count, of.mean), All(of.mean)), All(of.rest)), All(of.inverse));
}

template <bool kCentres>
void Normalise(const float *x, const float *scale, const float *bias, float *y, int64_t length, float epsilon) {
  const Statistics statistics = StatisticsOf(x, length, epsilon, kCentres);
  for (int64_t i = 0; i < length; i += Width()) {
    const int64_t count = std::min(Width(), length - i);
    // Only -0 leaves every number as it is.
    StoreSome(hn::MulAdd(Standard(x + i, count, statistics), scale != nullptr ? LoadSome(scale + i, 1, count) : All(1),
                         bias != nullptr ? LoadSome(bias + i, 1, count) : All(-0.0F)),
              y + i, 1, count);
  }
}

void Rotate(const float *x, const float *cosines, const float *sines, float *y, int64_t half) {
  for (int64_t i = 0; i < half; i += Width()) {
    const int64_t count = std::min(Width(), half - i);
    const V first = LoadSome(x + i, 1, count);
    const V second = LoadSome(x + half + i, 1, count);
    const V kept_first = hn::Mul(first, LoadSome(cosines + i, 1, count));
    const V kept_second = hn::Mul(second, LoadSome(cosines + half + i, 1, count));
    StoreSome(hn::NegMulAdd(second, LoadSome(sines + i, 1, count), kept_first), y + i, 1, count);
    StoreSome(hn::MulAdd(first, LoadSome(sines + half + i, 1, count), kept_second), y + half + i, 1, count);
  }
}

void SoftmaxGradient(const float *y, const float *dy, float *dx, int64_t length, bool logarithm) {
  const V total = All(static_cast<float>(SumOfTerms(length, [&](int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    return hn::Mul(LoadSome(dy + i, 1, count), logarithm ? All(1) : LoadSome(y + i, 1, count));
  })));
  for (int64_t i = 0; i < length; i += Width()) {
    const int64_t count = std::min(Width(), length - i);
    const V result = LoadSome(y + i, 1, count);
    const V given = LoadSome(dy + i, 1, count);
    StoreSome(logarithm ? hn::NegMulAdd(Decay(result), total, given) : hn::Mul(result, hn::Sub(given, total)), dx + i,
              1, count);
  }
}

void LayerNormGradient(const float *x, const float *scale, const float *dy, float *dx, float *sums, int64_t length,
                       float epsilon) {
  const Statistics statistics = StatisticsOf(x, length, epsilon);
  const auto scaled = [&](int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    return hn::Mul(LoadSome(dy + i, 1, count), LoadSome(scale + i, 1, count));
  };
  const auto scaled_along = [&](int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    return hn::Mul(scaled(i, count), Standard(x + i, count, statistics));
  };
  const V level = All(static_cast<float>(SumOfTerms(length, scaled) / static_cast<double>(length)));
  const V along = All(static_cast<float>(SumOfTerms(length, scaled_along) / static_cast<double>(length)));
  for (int64_t i = 0; i < length; i += Width()) {
    const int64_t count = std::min(Width(), length - i);
    const V standard = Standard(x + i, count, statistics);
    const V given = LoadSome(dy + i, 1, count);
    const V across = hn::NegMulAdd(standard, along, hn::Sub(scaled(i, count), level));
    StoreSome(hn::MulAdd(given, standard, LoadSome(sums + i, 1, count)), sums + i, 1, count);
    StoreSome(hn::Add(given, LoadSome(sums + length + i, 1, count)), sums + length + i, 1, count);
    StoreSome(hn::Mul(across, All(statistics.inverse)), dx + i, 1, count);
  }
}

}  // namespace

void FillVectorRows(VectorRows *rows) {
  rows->elementwise = {{"Exp", MapRow<ExpOf>},          {"Erf", MapRow<ErfOf>},
                       {"Tanh", MapRow<TanhOf>},        {"Sqrt", MapRow<SqrtOf>},
                       {"Neg", MapRow<NegOf>},          {"Reciprocal", MapRow<ReciprocalOf>},
                       {"ReLU", MapRow<ReluOf>},        {"LeakyRelu", MapRow<LeakyReluOf>},
                       {"Sigmoid", MapRow<SigmoidOf>},  {"onnx.Swish", MapRow<SwishOf>},
                       {"HSwish", MapRow<HardSwishOf>}, {"onnx.HardSigmoid", MapRow<HardSigmoidOf>},
                       {"Add", ZipRow<Plus>},           {"Sub", ZipRow<Minus>},
                       {"Mul", ZipRow<Times>},          {"onnx.Div", ZipRow<Over>},
                       {"Maximum", ZipRow<Larger>},     {"Minimum", ZipRow<Smaller>},
                       {"Abs", MapRow<AbsOf>},          {"Where", SelectRow}};
  rows->exact_gelu = MapRow<GeluOf>;
  rows->tanh_gelu = MapRow<TanhGeluOf>;
  rows->power = PowerRow;
  rows->add_up = AddUp;
  rows->take_maxima = TakeExtremes<Larger>;
  rows->take_minima = TakeExtremes<Smaller>;
  rows->exponentials = Exponentials;
  rows->softmax = Softmax;
  rows->layer_norm = Normalise<true>;
  rows->rms_norm = Normalise<false>;
  rows->rotate = Rotate;
  rows->softmax_gradient = SoftmaxGradient;
  rows->layer_norm_gradient = LayerNormGradient;
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillVectorRows);

const VectorRows &BestVectorRows() {
  static const VectorRows kRows = [] {
    VectorRows rows;
    HWY_DYNAMIC_DISPATCH(FillVectorRows)(&rows);
    return rows;
  }();
  return kRows;
}

}  // namespace mindspore::runtime
#endif
