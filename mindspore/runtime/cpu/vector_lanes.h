// Vectors of float32. Highway compiles a file that includes this once for each instruction set, and its toggle makes
// the guard let each of those through.
#if defined(PRIMIR_VECTOR_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PRIMIR_VECTOR_LANES_H
#undef PRIMIR_VECTOR_LANES_H
#else
#define PRIMIR_VECTOR_LANES_H
#endif

#include <hwy/highway.h>

#include "utils/namespace.h"

#define PRIMIR_INLINE_LAMBDA __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
constexpr Floats kD;

// A tile of a product stays in registers: there are 32 of them with the widest vectors, and otherwise 16.
constexpr int kTileRows = 6;
constexpr int kTileVectors = hn::MaxLanes(kD) >= 16 ? 4 : 2;

HWY_INLINE int64_t Width() { return static_cast<int64_t>(hn::Lanes(kD)); }
HWY_INLINE V All(float value) { return hn::Set(kD, value); }
HWY_INLINE float Total(V v) { return hn::GetLane(hn::SumOfLanes(kD, v)); }

// Comparisons, unlike Min and Max, pass on a NaN on every processor.
HWY_INLINE V AtLeast(V x, V bound) { return hn::IfThenElse(hn::Lt(x, bound), bound, x); }
HWY_INLINE V AtMost(V x, V bound) { return hn::IfThenElse(hn::Gt(x, bound), bound, x); }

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
  if (step == 1 && !HWY_MEM_OPS_MIGHT_FAULT) return hn::BlendedStore(v, hn::FirstN(kD, count), kD, to);
  HWY_ALIGN float lanes[hn::MaxLanes(kD)];
  hn::Store(v, kD, lanes);
  for (int64_t i = 0; i < count; ++i) to[i * step] = lanes[i];
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
