#include "runtime/cpu/panels.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/panels.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

/// So many rows of a panel stay in the second-level cache beside the next as many.
constexpr int64_t kBlockDepth = 768;

/// Finishes a tile and stores it. `last` lanes of each row's last vector are used. If it `adds`, `result` holds the
/// sums of earlier terms. Those and the bias come last, since small terms would be lost beside them.
template <int kRows, int kVectors>
HWY_INLINE void Store(V (&sums)[kRows][kVectors], bool adds, const Finish *finish, float *result, int64_t down,
                      int64_t last) {
  const auto each = [&](auto change) PRIMIR_INLINE_LAMBDA {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int j = i % kVectors;
      change(sums[i / kVectors][j], i / kVectors * down, j * Width(), j + 1 < kVectors ? Width() : last);
    }
  };
  if (adds) {
    each([result](V &sum, int64_t row, int64_t column, int64_t count)
           PRIMIR_INLINE_LAMBDA { sum = hn::Add(sum, LoadSome(result + row + column, 1, count)); });
  }
  if (finish != nullptr && finish->bias != nullptr) {
    each([bias = finish->bias](V &sum, int64_t, int64_t column, int64_t count)
           PRIMIR_INLINE_LAMBDA { sum = hn::Add(sum, LoadSome(bias + column, 1, count)); });
  }
  if (finish != nullptr && finish->mean != nullptr) {
    each([mean = finish->mean](V &sum, int64_t, int64_t column, int64_t count)
           PRIMIR_INLINE_LAMBDA { sum = hn::Sub(sum, LoadSome(mean + column, 1, count)); });
  }
  if (finish != nullptr && finish->scale != nullptr) {
    each([scale = finish->scale](V &sum, int64_t, int64_t column, int64_t count)
           PRIMIR_INLINE_LAMBDA { sum = hn::Mul(sum, LoadSome(scale + column, 1, count)); });
  }
  if (finish != nullptr && finish->shift != nullptr) {
    each([shift = finish->shift](V &sum, int64_t, int64_t column, int64_t count)
           PRIMIR_INLINE_LAMBDA { sum = hn::Add(sum, LoadSome(shift + column, 1, count)); });
  }
  if (finish != nullptr && finish->residual != nullptr) {
    each([residual = finish->residual](V &sum, int64_t row, int64_t column, int64_t count)
           PRIMIR_INLINE_LAMBDA { sum = hn::Add(sum, LoadSome(residual + row + column, 1, count)); });
  }
  if (finish != nullptr && finish->least != Finish().least) {
    each([least = finish->least](V &sum, int64_t, int64_t, int64_t)
           PRIMIR_INLINE_LAMBDA { sum = AtLeast(sum, All(least)); });
  }
  if (finish != nullptr && finish->most != Finish().most) {
    each([most = finish->most](V &sum, int64_t, int64_t, int64_t)
           PRIMIR_INLINE_LAMBDA { sum = AtMost(sum, All(most)); });
  }
  each([result](V &sum, int64_t row, int64_t column, int64_t count)
         PRIMIR_INLINE_LAMBDA { StoreSome(sum, result + row + column, 1, count); });
}

template <int kRows, int kVectors>
HWY_INLINE void Clear(V (&sums)[kRows][kVectors]) {
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = All(0);
}

/// One tile of a product, over one block of the depth.
struct TileWork {
  PanelProduct product;
  bool is_first;
  bool is_last;
  /// The weights that come next are fetched meanwhile, so many bytes for each row of the panel.
  uintptr_t ahead;
  int64_t ahead_step;
};

template <int kRows, int kVectors>
void Tile(const TileWork &work) {
  const PanelProduct &p = work.product;
  const int64_t last = p.columns - (kVectors - 1) * Width();
  V sums[kRows][kVectors];
  Clear(sums);
  const float *a = p.a;
  const float *panel = p.panel;
  const int64_t down = p.a_down;
  const int64_t ahead_step = work.ahead_step;
  uintptr_t ahead = work.ahead;
  for (const float *end = a + p.depth; a != end; ++a, panel += kVectors * Width(), ahead += ahead_step) {
    __builtin_prefetch(reinterpret_cast<const void *>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    V row[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) row[j] = hn::Load(kD, panel + j * Width());
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const V factor = All(a[i * down]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, row[j], sums[i][j]);
    }
  }
  Store(sums, !work.is_first, work.is_last ? &p.finish : nullptr, p.result, p.result_down, last);
}

template <size_t... kIndex>
constexpr auto Tiles(std::index_sequence<kIndex...> /*unused*/) {
  return std::array{&Tile<kIndex / kTileVectors + 1, kIndex % kTileVectors + 1>...};
}

void MultiplyPanel(const PanelProduct &whole) {
  static constexpr auto kTiles = Tiles(std::make_index_sequence<size_t{kTileRows} * kTileVectors>());
  const int64_t vectors = (whole.columns + Width() - 1) / Width();
  const int64_t tiles = (whole.rows + kTileRows - 1) / kTileRows;
  const int64_t blocks = (whole.depth + kBlockDepth - 1) / kBlockDepth;
  const int64_t block_depth = (whole.depth + blocks - 1) / blocks;
  const int64_t row_bytes = vectors * Width() * int64_t{sizeof(float)};
  // With few tiles the weights stream through as fast as memory gives them anyway.
  const int64_t ahead_step = tiles >= 4 ? (row_bytes + tiles - 1) / tiles : 0;
  const int64_t least_rows = whole.rows / tiles;
  const int64_t taller_tiles = whole.rows % tiles;
  for (int64_t start = 0; start < whole.depth; start += block_depth) {
    TileWork work{whole, start == 0, start + block_depth >= whole.depth, 0, ahead_step};
    PanelProduct &p = work.product;
    p.a += start;
    p.panel += start * vectors * Width();
    p.depth = std::min(block_depth, whole.depth - start);
    work.ahead = reinterpret_cast<uintptr_t>(p.panel) + p.depth * row_bytes;
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const int64_t rows = least_rows + (tile < taller_tiles ? 1 : 0);
      kTiles[(rows - 1) * kTileVectors + vectors - 1](work);
      p.a += rows * p.a_down;
      p.result += rows * p.result_down;
      if (p.finish.residual != nullptr) p.finish.residual += rows * p.result_down;
      work.ahead += p.depth * ahead_step;
    }
  }
}

/// The taps of the windows number `index` along an axis that lie on the image, and where tap 0 lies.
struct Reach {
  int64_t origin;
  int64_t first = 0;
  int64_t end;

  Reach(const Windows &w, size_t axis, int64_t index)
      : origin(index * w.strides[axis] - w.pads[axis]), end(w.kernel[axis]) {
    while (first < end && origin + first * w.dilations[axis] < 0) ++first;
    while (first < end && origin + (end - 1) * w.dilations[axis] >= w.image[axis]) --end;
  }
};

/// The windows that differ only along the last axis.
struct Line {
  Reach planes;
  Reach rows;
  const float *image;

  Line(const Windows &w, const float *images, int64_t line)
      : planes(w, 0, line / w.counts[1] % w.counts[0]),
        rows(w, 1, line % w.counts[1]),
        image(images + line / (w.counts[0] * w.counts[1]) * w.image[0] * w.image[1] * w.image[2] * w.channels) {}

  const float *RowOf(const Windows &w, int64_t z, int64_t y) const {
    const int64_t row = (planes.origin + z * w.dilations[0]) * w.image[1] + rows.origin + y * w.dilations[1];
    return image + row * w.image[2] * w.channels;
  }
  bool IsInside(const Windows &w) const {
    return planes.end - planes.first == w.kernel[0] && rows.end - rows.first == w.kernel[1];
  }
};

HWY_INLINE void CopyFloats(const float *from, int64_t count, float *to) {
  if (count < Width()) return StoreSome(LoadSome(from, 1, count), to, 1, count);
  for (int64_t i = 0; i + Width() < count; i += Width()) hn::StoreU(hn::LoadU(kD, from + i), kD, to + i);
  // An overlap, since masked stores are slow on some processors.
  hn::StoreU(hn::LoadU(kD, from + count - Width()), kD, to + count - Width());
}

void Gather(const Windows &given, const float *images, int64_t first, int64_t count, float *rows) {
  const Windows w = given;
  const int64_t depth = w.kernel[0] * w.kernel[1] * w.kernel[2] * w.channels;
  for (const int64_t end = first + count; first < end;) {
    const Line line(w, images, first / w.counts[2]);
    for (int64_t x = first % w.counts[2]; x < w.counts[2] && first < end; ++x, ++first, rows += depth) {
      const Reach taps(w, 2, x);
      if (!line.IsInside(w) || taps.end - taps.first != w.kernel[2]) std::fill_n(rows, depth, 0);
      const int64_t run = w.dilations[2] == 1 ? taps.end - taps.first : 1;
      for (int64_t z = line.planes.first; z < line.planes.end; ++z) {
        for (int64_t y = line.rows.first; y < line.rows.end; ++y) {
          for (int64_t tap = taps.first; tap < taps.end; tap += run) {
            CopyFloats(line.RowOf(w, z, y) + (taps.origin + tap * w.dilations[2]) * w.channels, run * w.channels,
                       rows + ((z * w.kernel[1] + y) * w.kernel[2] + tap) * w.channels);
          }
        }
      }
    }
  }
}

/// `kWindows` neighbours with the same taps, for `kVectors` vectors of channels from `channel` on.
template <int kWindows, int kVectors>
HWY_INLINE void FilterTile(const Windows &w, const Line &line, const Reach &reach, const float *taps, int64_t channel,
                           int64_t last, float *result, const Finish &whole) {
  const int64_t padded = (w.channels + Width() - 1) / Width() * Width();
  const int64_t apart = w.strides[2] * w.channels;
  const Finish finish = whole.From(channel, channel);
  V sums[kWindows][kVectors];
  Clear(sums);
  for (int64_t z = line.planes.first; z < line.planes.end; ++z) {
    for (int64_t y = line.rows.first; y < line.rows.end; ++y) {
      const float *row = line.RowOf(w, z, y) + channel;
      const float *weights = taps + (z * w.kernel[1] + y) * w.kernel[2] * padded + channel;
      for (int64_t tap = reach.first; tap < reach.end; ++tap) {
        const float *pixel = row + (reach.origin + tap * w.dilations[2]) * w.channels;
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) {
          const V weight = hn::Load(kD, weights + tap * padded + j * Width());
#pragma GCC unroll 6
          for (int i = 0; i < kWindows; ++i) {
            const V x = LoadSome(pixel + i * apart + j * Width(), 1, j + 1 < kVectors ? Width() : last);
            sums[i][j] = hn::MulAdd(x, weight, sums[i][j]);
          }
        }
      }
    }
  }
  Store(sums, false, &finish, result + channel, w.channels, last);
}

template <int kWindows>
void FilterWindows(const Windows &w, const Line &line, const Reach &reach, const float *taps, float *result,
                   const Finish &finish) {
  constexpr int kVectors = kWindows == 1 ? 4 : kTileVectors;
  int64_t channel = 0;
  for (; channel + kVectors * Width() <= w.channels; channel += kVectors * Width()) {
    FilterTile<kWindows, kVectors>(w, line, reach, taps, channel, Width(), result, finish);
  }
  for (; channel + 2 * Width() <= w.channels; channel += 2 * Width()) {
    FilterTile<kWindows, 2>(w, line, reach, taps, channel, Width(), result, finish);
  }
  for (; channel < w.channels; channel += Width()) {
    FilterTile<kWindows, 1>(w, line, reach, taps, channel, std::min(Width(), w.channels - channel), result, finish);
  }
}

void Filter(const Windows &given, const float *images, const float *taps, int64_t number, float *result,
            const Finish &finish) {
  const Windows w = given;
  const Line line(w, images, number);
  for (int64_t x = 0, taken = 0; x < w.counts[2]; x += taken) {
    const Reach reach(w, 2, x);
    const auto are_alike = [&](int64_t count) {
      return x + count <= w.counts[2] && reach.first == 0 && Reach(w, 2, x + count - 1).end == w.kernel[2];
    };
    taken = are_alike(5) ? 5 : are_alike(3) ? 3 : 1;
    const int64_t offset = (number * w.counts[2] + x) * w.channels;
    (taken == 5   ? FilterWindows<5>
     : taken == 3 ? FilterWindows<3>
                  : FilterWindows<1>)(w, line, reach, taps, result + offset, finish.From(offset, 0));
  }
}

}  // namespace

void FillPanelFunctions(PanelFunctions *functions) {
  *functions = {Width(), kTileVectors * Width(), kTileRows, MultiplyPanel, Gather, Filter};
}

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillPanelFunctions);

const PanelFunctions &BestPanelFunctions() {
  static const PanelFunctions kFunctions = [] {
    PanelFunctions functions{};
    HWY_DYNAMIC_DISPATCH(FillPanelFunctions)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
