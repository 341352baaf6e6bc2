// Tiles of sums in registers. The guard is that of vector_lanes.h.
#if defined(PRIMIR_VECTOR_TILES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PRIMIR_VECTOR_TILES_H
#undef PRIMIR_VECTOR_TILES_H
#else
#define PRIMIR_VECTOR_TILES_H
#endif

#include "runtime/cpu/panels.h"
#include "runtime/cpu/vector_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {

/// Finishes a tile and stores it, `offset` elements into the result. `last` lanes of each row's last vector are used.
/// If it `adds`, `result` holds the sums of earlier terms. Those and the bias come last, since small terms would be
/// lost beside them.
template <int kRows, int kVectors>
HWY_INLINE void Store(V (&sums)[kRows][kVectors], bool adds, const Finish *finish, float *result, int64_t down,
                      int64_t last, int64_t offset = 0) {
  const auto inside = hn::FirstN(kD, last);
  // A mask costs nothing with the widest vectors, and elsewhere much.
  const auto load = [&](const float *row, int j) PRIMIR_INLINE_LAMBDA {
    if (j + 1 < kVectors) return hn::LoadU(kD, row + j * Width());
    return PRIMIR_AVX512 ? hn::MaskedLoad(inside, kD, row + j * Width()) : LoadSome(row + j * Width(), 1, last);
  };
  // `rows` are `apart`, which is 0 for a vector over the columns.
  const auto combine = [&](const float *rows, int64_t apart, auto with) PRIMIR_INLINE_LAMBDA {
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i, rows += apart) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] = with(sums[i][j], load(rows, j));
    }
  };
  const auto add = [](V sum, V other) PRIMIR_INLINE_LAMBDA { return hn::Add(sum, other); };
  result += offset;
  if (adds) combine(result, down, add);
  if (finish != nullptr) {
    if (finish->bias != nullptr) combine(finish->bias, 0, add);
    if (finish->mean != nullptr)
      combine(finish->mean, 0, [](V sum, V mean) PRIMIR_INLINE_LAMBDA { return hn::Sub(sum, mean); });
    if (finish->scale != nullptr)
      combine(finish->scale, 0, [](V sum, V scale) PRIMIR_INLINE_LAMBDA { return hn::Mul(sum, scale); });
    if (finish->shift != nullptr) combine(finish->shift, 0, add);
    if (finish->residual != nullptr) combine(finish->residual + offset, down, add);
    if (finish->least != Finish().least) {
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i)
        sums[i / kVectors][i % kVectors] = AtLeast(sums[i / kVectors][i % kVectors], All(finish->least));
    }
    if (finish->most != Finish().most) {
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i)
        sums[i / kVectors][i % kVectors] = AtMost(sums[i / kVectors][i % kVectors], All(finish->most));
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i, result += down) {
#pragma GCC unroll 4
    for (int j = 0; j + 1 < kVectors; ++j) hn::StoreU(sums[i][j], kD, result + j * Width());
    StoreSome(sums[i][kVectors - 1], result + (kVectors - 1) * Width(), 1, last);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void Clear(V (&sums)[kRows][kVectors]) {
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = All(0);
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
