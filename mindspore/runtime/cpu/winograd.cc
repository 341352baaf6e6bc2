#include "runtime/cpu/winograd.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/winograd.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, 1, -1, 2, -2 and infinity. Each transform works along one axis, and takes the
// functions that give its operands and take its results.

template <typename Get, typename Put>
HWY_INLINE void TapsToPoints(Get get, Put put) {
  const V a = get(0), b = get(1), c = get(2);
  const V ends = hn::Add(a, c);
  const V weighted = hn::MulAdd(c, All(4), a);
  put(0, hn::Mul(a, All(0.25F)));
  put(1, hn::Div(hn::Add(ends, b), All(-6)));
  put(2, hn::Div(hn::Sub(ends, b), All(-6)));
  put(3, hn::Div(hn::MulAdd(b, All(2), weighted), All(24)));
  put(4, hn::Div(hn::NegMulAdd(b, All(2), weighted), All(24)));
  put(5, c);
}

template <typename Get, typename Put>
HWY_INLINE void PixelsToPoints(Get get, Put put) {
  const V a = get(0), b = get(1), c = get(2), d = get(3), e = get(4), f = get(5);
  const V even_at_one = hn::NegMulAdd(c, All(4), e), odd_at_one = hn::NegMulAdd(b, All(4), d);
  const V even_at_two = hn::Sub(e, c), odd_at_two = hn::Sub(d, b);
  put(0, hn::MulAdd(hn::Sub(a, c), All(4), even_at_two));
  put(1, hn::Add(even_at_one, odd_at_one));
  put(2, hn::Sub(even_at_one, odd_at_one));
  put(3, hn::MulAdd(odd_at_two, All(2), even_at_two));
  put(4, hn::NegMulAdd(odd_at_two, All(2), even_at_two));
  put(5, hn::NegMulAdd(odd_at_two, All(4), hn::Sub(f, d)));
}

template <typename Get, typename Put>
HWY_INLINE void PointsToResults(Get get, Put put) {
  const V b = get(1), c = get(2), d = get(3), e = get(4);
  const V even_at_one = hn::Add(b, c), odd_at_one = hn::Sub(b, c);
  const V even_at_two = hn::Add(d, e), odd_at_two = hn::Sub(d, e);
  put(0, hn::Add(hn::Add(get(0), even_at_one), even_at_two));
  put(1, hn::MulAdd(odd_at_two, All(2), odd_at_one));
  put(2, hn::MulAdd(even_at_two, All(4), even_at_one));
  put(3, hn::Add(hn::MulAdd(odd_at_two, All(8), odd_at_one), get(5)));
}

/// `along` for both axes of a square, from `kFrom` to `kTo` elements a side.
template <int kFrom, int kTo, typename Along, typename Get, typename Put>
HWY_INLINE void Transform(Along along, Get get, Put put) {
  V half[kFrom][kTo];
  for (int y = 0; y < kFrom; ++y) {
    along([&](int x) PRIMIR_INLINE_LAMBDA { return get(y, x); },
          [&](int x, V value) PRIMIR_INLINE_LAMBDA { half[y][x] = value; });
  }
  for (int x = 0; x < kTo; ++x) {
    along([&](int y) PRIMIR_INLINE_LAMBDA { return half[y][x]; },
          [&](int y, V value) PRIMIR_INLINE_LAMBDA { put(y, x, value); });
  }
}

/// Where a tile's first result is.
struct Corner {
  int64_t image;
  int64_t y;
  int64_t x;

  Corner(const Windows &w, int64_t tile)
      : image(tile / TilesAlong(w, 2) / TilesAlong(w, 1)),
        y(tile / TilesAlong(w, 2) % TilesAlong(w, 1) * kWinogradTile),
        x(tile % TilesAlong(w, 2) * kWinogradTile) {}
};

void FilterPoints(float *taps, int64_t apart) {
  Transform<3, 6>([](auto get, auto put) PRIMIR_INLINE_LAMBDA { TapsToPoints(get, put); },
                  [=](int y, int x) PRIMIR_INLINE_LAMBDA { return hn::LoadU(kD, taps + (3 * y + x) * apart); },
                  [=](int y, int x, V value)
                    PRIMIR_INLINE_LAMBDA { hn::StoreU(value, kD, taps + (6 * y + x) * apart); });
}

void PatchPoints(const Windows &w, const float *images, int64_t tile, float *points, int64_t apart) {
  const Corner corner(w, tile);
  const int64_t channels = w.channels;
  const float *pixels[6][6];
  for (int i = 0; i < kWinogradPoints; ++i) {
    const int64_t y = corner.y + i / 6 - w.pads[1];
    const int64_t x = corner.x + i % 6 - w.pads[2];
    const bool is_inside = y >= 0 && y < w.image[1] && x >= 0 && x < w.image[2];
    pixels[i / 6][i % 6] = is_inside ? images + ((corner.image * w.image[1] + y) * w.image[2] + x) * channels : nullptr;
  }
  for (int64_t next = 0; next < channels; next += Width()) {
    // The last vector overlaps the one before it.
    const int64_t channel = std::min(next, channels - Width());
    Transform<6, 6>([](auto get, auto put) PRIMIR_INLINE_LAMBDA { PixelsToPoints(get, put); },
                    [&](int y, int x) PRIMIR_INLINE_LAMBDA {
                      return pixels[y][x] != nullptr ? hn::LoadU(kD, pixels[y][x] + channel) : All(0);
                    },
                    [=](int y, int x, V value)
                      PRIMIR_INLINE_LAMBDA { hn::StoreU(value, kD, points + (6 * y + x) * apart + channel); });
  }
}

void TileResults(const Windows &w, const float *points, int64_t apart, int64_t tile, int64_t columns, int64_t channels,
                 float *result, const Finish &finish) {
  const Corner corner(w, tile);
  const int64_t height = w.counts[1] - corner.y;
  const int64_t width = w.counts[2] - corner.x;
  const int64_t down = w.counts[2] * channels;
  const int64_t start = (corner.image * w.counts[1] + corner.y) * down + corner.x * channels;
  const float *residual = finish.residual;
  const V least = All(finish.least), most = All(finish.most);
  for (int64_t column = 0; column < columns; column += Width()) {
    const int64_t count = std::min(Width(), columns - column);
    const auto given = [&](const float *vector, float absent) PRIMIR_INLINE_LAMBDA {
      return vector != nullptr ? LoadSome(vector + column, 1, count) : All(absent);
    };
    const V scale = given(finish.scale, 1);
    const V shift = hn::MulAdd(given(finish.bias, 0), scale, given(finish.shift, 0));
    Transform<6, 4>([](auto get, auto put) PRIMIR_INLINE_LAMBDA { PointsToResults(get, put); },
                    [=](int y, int x)
                      PRIMIR_INLINE_LAMBDA { return hn::LoadU(kD, points + (6 * y + x) * apart + column); },
                    [&](int y, int x, V sum) PRIMIR_INLINE_LAMBDA {
                      if (y >= height || x >= width) return;
                      const int64_t offset = start + y * down + x * channels + column;
                      sum = hn::MulAdd(sum, scale, shift);
                      if (residual != nullptr) sum = hn::Add(sum, LoadSome(residual + offset, 1, count));
                      StoreSome(AtMost(AtLeast(sum, least), most), result + offset, 1, count);
                    });
  }
}

}  // namespace

void FillWinogradFunctions(WinogradFunctions *functions) { *functions = {FilterPoints, PatchPoints, TileResults}; }

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillWinogradFunctions);

const WinogradFunctions &BestWinogradFunctions() {
  static const WinogradFunctions kFunctions = [] {
    WinogradFunctions functions{};
    HWY_DYNAMIC_DISPATCH(FillWinogradFunctions)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
