#include "runtime/cpu/integer_panels.h"

#include <cstring>
#include <utility>

#include "runtime/cpu/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/integer_panels.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_tiles.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kInts;
using Ints = hn::Vec<decltype(kInts)>;

/// Adds to each lane the products of its four unsigned bytes in `a` with its four signed ones in `b`.
template <bool kVnni>
HWY_INLINE Ints AddQuads(Ints sum, Ints a, Ints b) {
#if PRIMIR_AVX512 || HWY_TARGET == HWY_AVX2
  if constexpr (kVnni) {
    // Highway has no target for these alone, and assembly needs none.
#if PRIMIR_AVX512
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
    return sum;
  }
  // The instruction that multiplies bytes would saturate, so the even and the odd ones are widened first.
  const hn::Repartition<int16_t, Floats> halves;
  const hn::Repartition<uint16_t, Floats> unsigned_halves;
  const auto pairs = [](auto x, auto y) PRIMIR_INLINE_LAMBDA {
#if PRIMIR_AVX512
    return Ints{_mm512_madd_epi16(x.raw, y.raw)};
#else
    return Ints{_mm256_madd_epi16(x.raw, y.raw)};
#endif
  };
  const auto left = hn::BitCast(unsigned_halves, a);
  const auto right = hn::BitCast(halves, b);
  const Ints even =
    pairs(hn::And(left, hn::Set(unsigned_halves, UINT8_MAX)), hn::ShiftRight<8>(hn::ShiftLeft<8>(right)));
  return hn::Add(sum, hn::Add(even, pairs(hn::ShiftRight<8>(left), hn::ShiftRight<8>(right))));
#else
  for (int byte = 0; byte < kQuad; ++byte) {
    const Ints left = hn::And(hn::ShiftRightSame(a, 8 * byte), hn::Set(kInts, UINT8_MAX));
    sum = hn::Add(sum, hn::Mul(left, hn::ShiftRight<24>(hn::ShiftLeftSame(b, 24 - 8 * byte))));
  }
  return sum;
#endif
}

template <bool kVnni, int kRows, int kVectors>
void IntegerTile(const IntegerPanelProduct &p, int64_t first) {
  Ints sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i)
    sums[i / kVectors][i % kVectors] =
      hn::Mul(hn::LoadU(kInts, p.offsets + i % kVectors * Width()), hn::Set(kInts, p.offset_factor));
  const int64_t down = p.a_down;
  const uint8_t *a = p.a + first * down;
  const auto *panel = reinterpret_cast<const int32_t *>(p.panel);
  for (const uint8_t *end = a + p.quads * kQuad; a != end; a += kQuad, panel += kVectors * Width()) {
    Ints row[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) row[j] = hn::Load(kInts, panel + j * Width());
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      int32_t quad = 0;
      std::memcpy(&quad, a + i * down, sizeof(quad));
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] = AddQuads<kVnni>(sums[i][j], hn::Set(kInts, quad), row[j]);
    }
  }
  if (p.row_sums != nullptr) {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const Ints excess = hn::Mul(hn::Set(kInts, p.row_sums[first + i / kVectors]),
                                  hn::LoadU(kInts, p.zero_points + i % kVectors * Width()));
      sums[i / kVectors][i % kVectors] = hn::Sub(sums[i / kVectors][i % kVectors], excess);
    }
  }
  V results[kRows][kVectors];
  const float *scales = p.scales;
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const Ints sum = sums[i / kVectors][i % kVectors];
    results[i / kVectors][i % kVectors] =
      scales != nullptr
        ? hn::Mul(hn::ConvertTo(kD, sum), hn::Mul(hn::LoadU(kD, scales + i % kVectors * Width()), All(p.scale_factor)))
        : hn::BitCast(kD, sum);
  }
  Store(results, false, scales != nullptr ? &p.finish : nullptr, p.result, p.result_down,
        p.columns - (kVectors - 1) * Width(), first * p.result_down);
}

template <bool kVnni, int kVectors = kTileVectors>
void MultiplyIntegerPanel(const IntegerPanelProduct &p) {
  if constexpr (kVectors > 1) {
    if (p.columns <= (kVectors - 1) * Width()) return MultiplyIntegerPanel<kVnni, kVectors - 1>(p);
  }
  // Without VNNI the widened bytes need registers too.
  constexpr int kRows = kVnni ? kTileRows : 3;
  int64_t row = 0;
  for (; row + kRows <= p.rows; row += kRows) IntegerTile<kVnni, kRows, kVectors>(p, row);
  for (; kVnni && row + 2 <= p.rows; row += 2) IntegerTile<kVnni, kVnni ? 2 : 1, kVectors>(p, row);
  for (; row < p.rows; ++row) IntegerTile<kVnni, 1, kVectors>(p, row);
}

}  // namespace

void FillIntegerPanelFunctions(IntegerPanelFunctions *functions) {
  functions->multiply = MultiplyIntegerPanel<false>;
#if PRIMIR_AVX512 || HWY_TARGET == HWY_AVX2
  if (HasByteProducts(32 * kLanes)) functions->multiply = MultiplyIntegerPanel<true>;
#endif
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillIntegerPanelFunctions);

const IntegerPanelFunctions &BestIntegerPanelFunctions() {
  static const IntegerPanelFunctions kFunctions = [] {
    IntegerPanelFunctions functions{};
    HWY_DYNAMIC_DISPATCH(FillIntegerPanelFunctions)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
