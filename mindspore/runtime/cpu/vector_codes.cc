#include "runtime/cpu/vector_codes.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/vector_codes.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

using kernels::Row;
constexpr hn::RebindToSigned<Floats> kWords;

template <typename Code, bool kHasZeroPoint>
void Quantize(const Row &given, const kernels::RowParameters & /*unused*/) {
  const Row row = given;
  const hn::Rebind<Code, Floats> codes;
  const V scale = All(*row.data<float>(2));
  const V zero_point = All(kHasZeroPoint ? *row.data<Code>(3) : 0);
  const auto coded = [&](V x) PRIMIR_INLINE_LAMBDA {
    const V steps = hn::Add(hn::Round(hn::Div(x, scale)), zero_point);
    const V held =
      hn::Min(hn::Max(steps, All(std::numeric_limits<Code>::min())), All(std::numeric_limits<Code>::max()));
#if PRIMIR_AVX512
    // It is in range by now, and one instruction takes the low bytes.
    return hn::Vec<decltype(codes)>{_mm512_cvtepi32_epi8(_mm512_cvttps_epi32(held.raw))};
#else
    return hn::DemoteTo(codes, hn::ConvertTo(kWords, held));
#endif
  };
  int64_t i = 0;
  if (row.step[0] == 1 && row.step[1] == 1) {
    for (; i + Width() <= row.length; i += Width())
      hn::StoreU(coded(hn::LoadU(kD, row.data<float>(1) + i)), codes, row.data<Code>(0) + i);
  }
  for (; i < row.length; i += Width()) {
    const int64_t count = std::min(Width(), row.length - i);
    Code lanes[kLanes];
    hn::StoreU(coded(LoadSome(&row.at<float>(1, i), row.step[1], count)), codes, lanes);
    for (int64_t lane = 0; lane < count; ++lane) row.at<Code>(0, i + lane) = lanes[lane];
  }
}

template <typename Code, bool kHasZeroPoint>
void Dequantize(const Row &given, const kernels::RowParameters & /*unused*/) {
  const Row row = given;
  const hn::Rebind<Code, Floats> codes;
  const float scale = *row.data<float>(2);
  const float zero_point = kHasZeroPoint ? *row.data<Code>(3) : 0;
  int64_t i = 0;
  for (; row.step[0] == 1 && row.step[1] == 1 && i + Width() <= row.length; i += Width()) {
    const V steps = hn::ConvertTo(kD, hn::PromoteTo(kWords, hn::LoadU(codes, row.data<Code>(1) + i)));
    hn::StoreU(hn::Mul(hn::Sub(steps, All(zero_point)), All(scale)), kD, row.data<float>(0) + i);
  }
  for (; i < row.length; ++i) row.at<float>(0, i) = (static_cast<float>(row.at<Code>(1, i)) - zero_point) * scale;
}

}  // namespace

void FillCodeRows(CodeRows *functions) {
  functions->quantize = {
    {{Quantize<uint8_t, false>, Quantize<uint8_t, true>}, {Quantize<int8_t, false>, Quantize<int8_t, true>}}};
  functions->dequantize = {
    {{Dequantize<uint8_t, false>, Dequantize<uint8_t, true>}, {Dequantize<int8_t, false>, Dequantize<int8_t, true>}}};
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillCodeRows);

const CodeRows &BestCodeRows() {
  static const CodeRows kFunctions = [] {
    CodeRows functions{};
    HWY_DYNAMIC_DISPATCH(FillCodeRows)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
