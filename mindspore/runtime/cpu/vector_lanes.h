// Vectors of float32. Highway compiles a file that includes this once for each instruction set, and its toggle makes
// the guard let each of those through.
#if defined(PRIMIR_VECTOR_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PRIMIR_VECTOR_LANES_H
#undef PRIMIR_VECTOR_LANES_H
#else
#define PRIMIR_VECTOR_LANES_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "utils/namespace.h"

#define PRIMIR_INLINE_LAMBDA __attribute__((always_inline))
#undef PRIMIR_AVX512
#define PRIMIR_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
constexpr Floats kD;
constexpr int kLanes = hn::MaxLanes(kD);

// A tile of a product stays in registers: there are 32 of them with the widest vectors, and otherwise 16.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes >= 16 ? 4 : 2;

HWY_INLINE int64_t Width() { return static_cast<int64_t>(hn::Lanes(kD)); }
HWY_INLINE V All(float value) { return hn::Set(kD, value); }
HWY_INLINE float Total(V v) { return hn::GetLane(hn::SumOfLanes(kD, v)); }

// These pass on a NaN in `x`, and give `x` for a zero of either sign. The instructions of x86 do so for their second
// operand.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_INLINE V AtLeast(V x, V bound) { return hn::Max(bound, x); }
HWY_INLINE V AtMost(V x, V bound) { return hn::Min(bound, x); }
#else
HWY_INLINE V AtLeast(V x, V bound) { return hn::IfThenElse(hn::Lt(x, bound), bound, x); }
HWY_INLINE V AtMost(V x, V bound) { return hn::IfThenElse(hn::Gt(x, bound), bound, x); }
#endif

/// Up to a vector of elements that are `step` apart. The other lanes are `filler`.
HWY_INLINE V LoadSome(const float *from, int64_t step, int64_t count, float filler = 0) {
  if (step == 1 && count == Width()) return hn::LoadU(kD, from);
  const auto used = hn::FirstN(kD, count);
  if (step == 0) return hn::IfThenElse(used, All(*from), All(filler));
  if (step == 1 && !HWY_MEM_OPS_MIGHT_FAULT) return hn::IfThenElse(used, hn::MaskedLoad(used, kD, from), All(filler));
  HWY_ALIGN float lanes[hn::MaxLanes(kD)] = {};
  for (int64_t i = 0; i < count; ++i) lanes[i] = from[i * step];
  return hn::IfThenElse(used, hn::Load(kD, lanes), All(filler));
}

HWY_INLINE void StoreSome(V v, float *to, int64_t step, int64_t count) {
  if (step == 1 && count == Width()) return hn::StoreU(v, kD, to);
#if PRIMIR_AVX512
  // Masked stores are slow where rows are so short that they overlap.
  if (step == 1 && 2 * count == Width()) return hn::StoreU(hn::LowerHalf(v), hn::Half<Floats>(), to);
  if (count == 1) return void(*to = hn::GetLane(v));
#endif
  if (step == 1 && !HWY_MEM_OPS_MIGHT_FAULT) return hn::BlendedStore(v, hn::FirstN(kD, count), kD, to);
  HWY_ALIGN float lanes[hn::MaxLanes(kD)];
  hn::Store(v, kD, lanes);
  for (int64_t i = 0; i < count; ++i) to[i * step] = lanes[i];
}

/// Deals the lanes of two vectors out to two others in turn.
HWY_INLINE void Deal(V first, V second, V &even, V &odd) {
#if HWY_TARGET == HWY_SCALAR
  even = first;
  odd = second;
#else
  even = hn::ConcatEven(kD, second, first);
  odd = hn::ConcatOdd(kD, second, first);
#endif
}

/// Lane `i` is the total of `vectors[i]`, for up to as many vectors as there are lanes. They are overwritten.
template <int kCount, int kLeft = kLanes>
HWY_INLINE V TotalsOf(V *vectors) {
  if constexpr (kLeft == 1) {
    return vectors[0];
  } else {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; i += 2) {
      V even, odd;
      Deal(vectors[i], i + 1 < kCount ? vectors[i + 1] : All(0), even, odd);
      vectors[i / 2] = hn::Add(even, odd);
    }
    return TotalsOf<(kCount + 1) / 2, kLeft / 2>(vectors);
  }
}

/// Adds up the vectors `term(i, count)`, whose other lanes are 0: short blocks in float32, and those in float64, so
/// that the error does not grow with the length.
template <typename Term>
HWY_INLINE double SumOfTerms(int64_t length, Term term) {
  const int64_t block = 32 * Width();
  double total = 0;
  for (int64_t start = 0; start < length; start += block) {
    const int64_t end = std::min(start + block, length);
    V sum = All(0);
    int64_t i = start;
    for (; i + Width() <= end; i += Width()) sum = hn::Add(sum, term(i, Width()));
    if (i < end) sum = hn::Add(sum, term(i, end - i));
    total += Total(sum);
  }
  return total;
}

// Vectors of float64, in which a sum of float32 neither overflows nor drifts. The mean of equal numbers is exact.
using Doubles = hn::ScalableTag<double>;
using Wide = hn::Vec<Doubles>;
constexpr Doubles kWide;
constexpr hn::Rebind<float, Doubles> kNarrow;

HWY_INLINE int64_t WideWidth() { return static_cast<int64_t>(hn::Lanes(kWide)); }
HWY_INLINE double WideTotal(Wide v) { return hn::GetLane(hn::SumOfLanes(kWide, v)); }

/// Up to a vector of float32 as float64. The other lanes are `filler`.
HWY_INLINE Wide LoadWide(const float *from, int64_t count, float filler = 0) {
  if (count == WideWidth()) return hn::PromoteTo(kWide, hn::LoadU(kNarrow, from));
  HWY_ALIGN float lanes[hn::MaxLanes(kD)];
  hn::Store(LoadSome(from, 1, count, filler), kD, lanes);
  return hn::PromoteTo(kWide, hn::Load(kNarrow, lanes));
}

HWY_INLINE void StoreNarrowed(Wide v, float *to, int64_t count) {
  if (count == WideWidth()) return hn::StoreU(hn::DemoteTo(kNarrow, v), kNarrow, to);
  HWY_ALIGN float lanes[hn::MaxLanes(kD)];
  hn::Store(hn::DemoteTo(kNarrow, v), kNarrow, lanes);
  for (int64_t i = 0; i < count; ++i) to[i] = lanes[i];
}

/// Adds the first `count` lanes to as many totals.
HWY_INLINE void AddTo(double *totals, Wide v, int64_t count) {
  if (count == WideWidth()) return hn::StoreU(hn::Add(hn::LoadU(kWide, totals), v), kWide, totals);
  HWY_ALIGN double lanes[hn::MaxLanes(kWide)];
  hn::Store(v, kWide, lanes);
  for (int64_t i = 0; i < count; ++i) totals[i] += lanes[i];
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
