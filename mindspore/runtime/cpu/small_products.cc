#include "runtime/cpu/small_products.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/small_products.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

/// `last` is how many lanes of the last vector are inside the product. If it `adds`, `c` holds earlier terms.
template <int kRows, int kVectors>
void Tile(int64_t k, Matrix a, Matrix b, float *c, int64_t n, int64_t last, bool adds) {
  V sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = All(0);
  const auto inside = hn::FirstN(kD, last);
  for (; k > 0; --k, a.data += a.across, b.data += b.down) {
    V row[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j + 1 < kVectors; ++j) row[j] = hn::LoadU(kD, b.data + j * Width());
    const float *tail = b.data + (kVectors - 1) * Width();
    row[kVectors - 1] = PRIMIR_AVX512 ? hn::MaskedLoad(inside, kD, tail) : LoadSome(tail, 1, last);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const V factor = All(a.data[i * a.down]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, row[j], sums[i][j]);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int j = i % kVectors;
    float *to = c + i / kVectors * n + j * Width();
    const int64_t count = j + 1 < kVectors ? Width() : last;
    StoreSome(adds ? hn::Add(sums[i / kVectors][j], LoadSome(to, 1, count)) : sums[i / kVectors][j], to, 1, count);
  }
}

/// A strip of the product that is up to `kVectors` wide, from top to bottom.
template <int kVectors>
void Strip(int64_t m, int64_t columns, int64_t k, Matrix a, Matrix b, float *c, int64_t n) {
  const int64_t last = columns - (kVectors - 1) * Width();
  if constexpr (kVectors > 1) {
    if (last <= 0) return Strip<kVectors - 1>(m, columns, k, a, b, c, n);
  }
  // A long sum is taken in runs, or its terms would be lost beside the total.
  const int64_t run = std::max<int64_t>(512, k / 2048);
  for (int64_t rows = 0; m > 0; m -= rows, a.data += rows * a.down, c += rows * n) {
    rows = m >= kTileRows ? kTileRows : std::min<int64_t>(m, 2);
    const auto tile = rows == kTileRows ? Tile<kTileRows, kVectors> : rows == 2 ? Tile<2, kVectors> : Tile<1, kVectors>;
    for (int64_t done = 0; done == 0 || done < k; done += run) {
      tile(std::min(run, k - done), {a.data + done * a.across, a.down, a.across},
           {b.data + done * b.down, b.down, b.across}, c, n, last, done != 0);
    }
  }
}

float Dot(const float *x, const float *y, int64_t length) {
  return static_cast<float>(SumOfTerms(length, [=](int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    return hn::Mul(LoadSome(x + i, 1, count), LoadSome(y + i, 1, count));
  }));
}

/// The products of `x` with as many vectors as there are lanes, which are `apart`.
HWY_INLINE V Dots(const float *x, const float *others, int64_t apart, int64_t length) {
  V sums[kLanes];
#pragma GCC unroll 16
  for (V &sum : sums) sum = All(0);
  const auto take = [&](int64_t i, int64_t count) PRIMIR_INLINE_LAMBDA {
    const V factor = LoadSome(x + i, 1, count);
#pragma GCC unroll 16
    for (int j = 0; j < kLanes; ++j) sums[j] = hn::MulAdd(factor, LoadSome(others + j * apart + i, 1, count), sums[j]);
  };
  const int64_t rest = length & (Width() - 1);
  for (int64_t i = 0; i != length - rest; i += Width()) take(i, Width());
  if (rest != 0) take(length - rest, rest);
  return TotalsOf<kLanes>(sums);
}

/// A square of as many rows as there are lanes, whose columns are contiguous in `from`.
HWY_INLINE void CopySquare(const float *from, int64_t across, float scale, float *to, int64_t down) {
  V lines[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) lines[i] = hn::LoadU(kD, from + i * across);
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    V dealt[kLanes];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLanes / 2; ++i) Deal(lines[2 * i], lines[2 * i + 1], dealt[i], dealt[kLanes / 2 + i]);
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) lines[i] = dealt[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) hn::StoreU(hn::Mul(lines[i], All(scale)), kD, to + i * down);
}

}  // namespace

void MultiplyMatrices(int64_t m, int64_t n, int64_t k, Matrix a, Matrix b, float *c) {
  if (b.across != 1) {
    // A longer sum needs the blocks of `Dot`.
    const int64_t whole = k <= 32 * Width() ? n - n % Width() : 0;
    for (int64_t j = 0; j < whole; j += Width()) {
      for (int64_t i = 0; i < m; ++i)
        hn::StoreU(Dots(a.data + i * a.down, b.data + j * b.across, b.across, k), kD, c + i * n + j);
    }
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t j = whole; j < n; ++j) c[i * n + j] = Dot(a.data + i * a.down, b.data + j * b.across, k);
    }
    return;
  }
  for (int64_t j = 0; j < n; j += kTileVectors * Width()) {
    Strip<kTileVectors>(m, std::min(n - j, kTileVectors * Width()), k, a, {b.data + j, b.down, 1}, c + j, n);
  }
}

void CopyScaled(int64_t rows, int64_t columns, Matrix from, float scale, float *to, int64_t down) {
  if (from.across == 1) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; j += Width()) {
        const int64_t count = std::min(Width(), columns - j);
        StoreSome(hn::Mul(LoadSome(from.data + i * from.down + j, 1, count), All(scale)), to + i * down + j, 1, count);
      }
    }
    return;
  }
  if (from.down == 1 && std::min(rows, columns) >= Width()) {
    // The last squares overlap their neighbours.
    for (int64_t j = 0; j < columns; j += Width()) {
      for (int64_t i = 0; i < rows; i += Width()) {
        const int64_t row = std::min(i, rows - Width());
        const int64_t column = std::min(j, columns - Width());
        CopySquare(from.data + row + column * from.across, from.across, scale, to + row * down + column, down);
      }
    }
    return;
  }
  // A few columns at a time, so that the lines that are read stay in the cache until all of them is used.
  constexpr int64_t kBand = 8;
  for (int64_t first = 0; first < columns; first += kBand) {
    const int64_t count = std::min(kBand, columns - first);
    for (int64_t i = 0; i < rows; ++i) {
      const float *source = from.data + i * from.down + first * from.across;
      float *target = to + i * down + first;
#pragma GCC unroll 8
      for (int64_t j = 0; j < kBand; ++j) {
        if (j < count) target[j] = source[j * from.across] * scale;
      }
    }
  }
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(MultiplyMatrices);
HWY_EXPORT(CopyScaled);

void CopyMatrix(int64_t rows, int64_t columns, Matrix from, float scale, float *to, int64_t down) {
  HWY_DYNAMIC_DISPATCH(CopyScaled)(rows, columns, from, scale, to, down);
}

void Multiply(int64_t m, int64_t n, int64_t k, Matrix a, Matrix b, float *c) {
  HWY_DYNAMIC_DISPATCH(MultiplyMatrices)(m, n, k, a, b, c);
}

}  // namespace mindspore::runtime
#endif
