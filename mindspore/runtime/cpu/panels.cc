#include "runtime/cpu/panels.h"

#include <algorithm>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/panels.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_tiles.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

/// So many rows of a panel stay in the second-level cache beside the next as many.
constexpr int64_t kBlockDepth = 768;

static_assert(kTileRows == Segment::kRows);

/// The tiles of a product, over one block of the depth.
struct TileWork {
  const TiledProduct &product;
  int64_t first;
  int64_t end;
  /// The weights that come next are fetched meanwhile, so many bytes for each row of the panel.
  uintptr_t ahead;
  int64_t ahead_step;
};

template <int kRows, int kVectors>
void Tile(TileWork &work, const RowTile &tile, bool is_first, bool is_last) {
  const TiledProduct &p = work.product;
  V sums[kRows][kVectors];
  Clear(sums);
  const int64_t ahead_step = work.ahead_step;
  uintptr_t ahead = work.ahead;
  for (const Segment &segment : tile.segments) {
    int64_t k = std::max<int64_t>(work.first - segment.start, 0);
    const int64_t end = std::min(work.end - segment.start, segment.length);
    if (k >= end) continue;
    const std::array a = segment.rows;
    for (const float *panel = p.panel + (segment.start + k) * kVectors * Width(); k != end;
         ++k, panel += kVectors * Width(), ahead += ahead_step) {
      if constexpr (kVectors > 1)
        __builtin_prefetch(reinterpret_cast<const void *>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      V row[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) row[j] = hn::Load(kD, panel + j * Width());
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const V factor = All(a[i][k]);
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, row[j], sums[i][j]);
      }
    }
  }
  work.ahead = ahead;
  Store(sums, !is_first, is_last ? &p.finish : nullptr, p.result, p.result_down, p.columns - (kVectors - 1) * Width(),
        tile.offset);
}

template <size_t... kIndex>
constexpr auto Tiles(std::index_sequence<kIndex...> /*unused*/) {
  return std::array{&Tile<kIndex / kTileVectors + 1, kIndex % kTileVectors + 1>...};
}

/// `for_each_tile` calls its argument with each of the `tiles`.
template <typename ForEachTile>
HWY_INLINE void MultiplyInBlocks(const TiledProduct &p, int64_t tiles, ForEachTile for_each_tile) {
  static constexpr auto kTiles = Tiles(std::make_index_sequence<size_t{kTileRows} * kTileVectors>());
  const int64_t vectors = (p.columns + Width() - 1) / Width();
  const int64_t blocks = (p.depth + kBlockDepth - 1) / kBlockDepth;
  const int64_t block_depth = blocks <= 1 ? p.depth : (p.depth + blocks - 1) / blocks;
  const int64_t row_bytes = vectors * Width() * int64_t{sizeof(float)};
  // With few tiles the weights stream through as fast as memory gives them anyway.
  const int64_t ahead_step = tiles >= 4 ? (row_bytes + tiles - 1) / tiles : 0;
  for (int64_t first = 0; first == 0 || first < p.depth; first += std::max<int64_t>(block_depth, 1)) {
    const int64_t end = std::min(first + block_depth, p.depth);
    TileWork work{p, first, end, reinterpret_cast<uintptr_t>(p.panel) + end * row_bytes, ahead_step};
    for_each_tile([&](const RowTile &tile) PRIMIR_INLINE_LAMBDA {
      const int64_t from = tile.segments.empty() ? 0 : tile.segments.front().start;
      const int64_t to = tile.segments.empty() ? 0 : tile.segments.back().start + tile.segments.back().length;
      if (from < to ? from < end && first < to : first == 0)
        kTiles[(tile.rows - 1) * kTileVectors + vectors - 1](work, tile, first <= from, to <= end);
    });
  }
}

void MultiplyTiles(const TiledProduct &p) {
  MultiplyInBlocks(p, std::ssize(p.tiles), [&](auto multiply) PRIMIR_INLINE_LAMBDA {
    for (const RowTile &tile : p.tiles) multiply(tile);
  });
}

void MultiplyPanel(const PanelProduct &p) {
  const int64_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  const int64_t least_rows = p.rows / tiles;
  const int64_t taller_tiles = p.rows % tiles;
  MultiplyInBlocks({{}, p.depth, p.panel, p.columns, p.result, p.result_down, p.finish}, tiles,
                   [&](auto multiply) PRIMIR_INLINE_LAMBDA {
                     for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
                       const int64_t rows = least_rows + (tile < taller_tiles ? 1 : 0);
                       Segment whole{.length = p.depth};
#pragma GCC unroll 6
                       for (int i = 0; i < kTileRows; ++i)
                         whole.rows[i] = p.a + (first + std::min<int64_t>(i, rows - 1)) * p.a_down;
                       multiply(RowTile{first * p.result_down, rows, {&whole, 1}});
                       first += rows;
                     }
                   });
}

/// The lanes lie along the depth here, so that none is idle however few the columns are.
template <int kColumns>
void DotTile(const TiledProduct &p, const RowTile &tile, int64_t column, float *rows) {
  constexpr int kSums = kTileRows * kColumns;
  V sums[kSums];
#pragma GCC unroll 24
  for (int i = 0; i < kSums; ++i) sums[i] = All(0);
  const int64_t depth = p.depth;
  for (const Segment &segment : tile.segments) {
    const std::array a = segment.rows;
    const float *weights = p.panel + column * depth + segment.start;
    const auto take = [&](int64_t k, int64_t count) PRIMIR_INLINE_LAMBDA {
      V factors[kColumns];
#pragma GCC unroll 4
      for (int j = 0; j < kColumns; ++j) factors[j] = LoadSome(weights + j * depth + k, 1, count);
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) {
        const V x = LoadSome(a[i] + k, 1, count);
#pragma GCC unroll 4
        for (int j = 0; j < kColumns; ++j) sums[i * kColumns + j] = hn::MulAdd(x, factors[j], sums[i * kColumns + j]);
      }
    };
    const int64_t rest = segment.length & (Width() - 1);
    for (int64_t k = 0, end = segment.length - rest; k != end; k += Width()) take(k, Width());
    if (rest != 0) take(segment.length - rest, rest);
  }
  constexpr int kAtOnce = std::min(kSums, kLanes);
  HWY_ALIGN float totals[kSums + kLanes];
#pragma GCC unroll 24
  for (int i = 0; i + kAtOnce <= kSums; i += kAtOnce) hn::Store(TotalsOf<kAtOnce>(sums + i), kD, totals + i);
  if constexpr (kSums % kAtOnce != 0) {
    hn::Store(TotalsOf<kSums % kAtOnce>(sums + kSums - kSums % kAtOnce), kD, totals + kSums - kSums % kAtOnce);
  }
#pragma GCC unroll 6
  for (int i = 0; i < kTileRows; ++i)
    std::memcpy(rows + i * Width() + column, totals + i * kColumns, kColumns * sizeof(float));
}

void MultiplyByColumns(const TiledProduct &p) {
  // A vector that has just been written in pieces is slow to read, so a few tiles go between.
  constexpr size_t kAtOnce = 8;
  HWY_ALIGN float sums[kAtOnce][kTileRows * kLanes] = {};
  for (size_t first = 0; first < p.tiles.size(); first += kAtOnce) {
    const std::span<const RowTile> tiles = p.tiles.subspan(first, std::min(kAtOnce, p.tiles.size() - first));
    for (size_t i = 0; i < tiles.size(); ++i) {
      int64_t column = 0;
      for (; column + kTileVectors <= p.columns; column += kTileVectors)
        DotTile<kTileVectors>(p, tiles[i], column, sums[i]);
      for (; column + 2 <= p.columns; column += 2) DotTile<2>(p, tiles[i], column, sums[i]);
      if (column < p.columns) DotTile<1>(p, tiles[i], column, sums[i]);
    }
    for (size_t i = 0; i < tiles.size(); ++i) {
      for (int64_t row = 0; row < tiles[i].rows; ++row) {
        V sum[1][1] = {{hn::Load(kD, sums[i] + row * Width())}};
        Store(sum, false, &p.finish, p.result, 0, p.columns, tiles[i].offset + row * p.result_down);
      }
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
  *functions = {Width(),       kTileVectors * Width(), kTileRows, MultiplyPanel,
                MultiplyTiles, MultiplyByColumns,      Gather,    Filter};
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
