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

// The polynomials are evaluated at 0, 1, -1 and infinity. Each transform works along one axis, and takes the functions
// that give its operands and take its results. The first result does not use point 3, which alone has the last pixel,
// nor the second point 0, which alone has the first.

template <typename Get, typename Put>
HWY_INLINE void TapsToPoints(Get get, Put put) {
  const V a = get(0), b = get(1), c = get(2);
  put(0, a);
  put(1, hn::Add(hn::Add(a, c), b));
  put(2, hn::Sub(hn::Add(a, c), b));
  put(3, c);
}

template <typename Get, typename Put>
HWY_INLINE void PixelsToPoints(Get get, Put put) {
  const V a = get(0), b = get(1), c = get(2), d = get(3);
  put(0, hn::Sub(a, c));
  put(1, hn::Add(b, c));
  put(2, hn::Sub(c, b));
  put(3, hn::Sub(d, b));
}

template <typename Get, typename Put>
HWY_INLINE void PointsToResults(Get get, Put put) {
  const V b = get(1), c = get(2);
  put(0, hn::MulAdd(hn::Add(b, c), All(0.5F), get(0)));
  put(1, hn::MulAdd(hn::Sub(b, c), All(0.5F), get(3)));
}

/// `along` for both axes of a square, from `kFrom` to `kTo` elements a side.
template <int kFrom, int kTo, typename Along, typename Get, typename Put>
HWY_INLINE void Transform(Along along, Get get, Put put) {
  V half[kFrom][kTo];
#pragma GCC unroll 4
  for (int y = 0; y < kFrom; ++y) {
    along([&](int x) PRIMIR_INLINE_LAMBDA { return get(y, x); },
          [&](int x, V value) PRIMIR_INLINE_LAMBDA { half[y][x] = value; });
  }
#pragma GCC unroll 4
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
  Transform<3, 4>([](auto get, auto put) PRIMIR_INLINE_LAMBDA { TapsToPoints(get, put); },
                  [=](int y, int x) PRIMIR_INLINE_LAMBDA { return hn::LoadU(kD, taps + (3 * y + x) * apart); },
                  [=](int y, int x, V value)
                    PRIMIR_INLINE_LAMBDA { hn::StoreU(value, kD, taps + (4 * y + x) * apart); });
}

void PatchPoints(const Windows &w, const float *images, int64_t tile, float *points, int64_t apart) {
  const Corner corner(w, tile);
  const int64_t channels = w.channels;
  const float *pixels[4][4];
  for (int i = 0; i < kWinogradPoints; ++i) {
    const int64_t y = corner.y + i / 4 - w.pads[1];
    const int64_t x = corner.x + i % 4 - w.pads[2];
    const bool is_inside = y >= 0 && y < w.image[1] && x >= 0 && x < w.image[2];
    pixels[i / 4][i % 4] = is_inside ? images + ((corner.image * w.image[1] + y) * w.image[2] + x) * channels : nullptr;
  }
  for (int64_t next = 0; next < channels; next += Width()) {
    // The last vector overlaps the one before it.
    const int64_t channel = std::min(next, channels - Width());
    Transform<4, 4>([](auto get, auto put) PRIMIR_INLINE_LAMBDA { PixelsToPoints(get, put); },
                    [&](int y, int x) PRIMIR_INLINE_LAMBDA {
                      return pixels[y][x] != nullptr ? hn::LoadU(kD, pixels[y][x] + channel) : All(0);
                    },
                    [=](int y, int x, V value)
                      PRIMIR_INLINE_LAMBDA { hn::StoreU(value, kD, points + (4 * y + x) * apart + channel); });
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
    // Adding -0 and subtracting 0 leave every number as it is.
    const V bias = given(finish.bias, -0.0F), mean = given(finish.mean, 0);
    const V scale = given(finish.scale, 1), shift = given(finish.shift, -0.0F);
    Transform<4, 2>([](auto get, auto put) PRIMIR_INLINE_LAMBDA { PointsToResults(get, put); },
                    [=](int y, int x)
                      PRIMIR_INLINE_LAMBDA { return hn::LoadU(kD, points + (4 * y + x) * apart + column); },
                    [&](int y, int x, V sum) PRIMIR_INLINE_LAMBDA {
                      if (y >= height || x >= width) return;
                      const int64_t offset = start + y * down + x * channels + column;
                      sum = hn::MulAdd(hn::Sub(hn::Add(sum, bias), mean), scale, shift);
                      if (residual != nullptr) sum = hn::Add(sum, LoadSome(residual + offset, 1, count));
                      StoreSome(AtMost(AtLeast(sum, least), most), result + offset, 1, count);
                    });
  }
}

void Magnitudes(const float *x, int64_t rows, int64_t length, float *largest) {
  // As integers the magnitudes keep their order, and NaN comes after infinity.
  const hn::RebindToSigned<Floats> integers;
  const auto infinity = hn::BitCast(integers, All(std::numeric_limits<float>::infinity()));
  for (int64_t row = 0; row < rows; ++row, x += length) {
    auto most = hn::Zero(integers);
    for (int64_t i = 0; i < length; i += Width())
      most = hn::Max(most, hn::BitCast(integers, hn::Abs(LoadSome(x + i, 1, std::min(Width(), length - i)))));
    largest[row] = hn::GetLane(hn::MaxOfLanes(kD, hn::BitCast(kD, hn::Min(most, infinity))));
  }
}

std::pair<float, float> Extremes(const float *first, const float *end) {
  V least = All(*first), most = least;
  for (int64_t i = 0; i < end - first; i += Width()) {
    const V some = LoadSome(first + i, 1, std::min(Width(), end - first - i), *first);
    least = hn::Min(least, some);
    most = hn::Max(most, some);
  }
  return {hn::GetLane(hn::MinOfLanes(kD, least)), hn::GetLane(hn::MaxOfLanes(kD, most))};
}

}  // namespace

void FillWinogradFunctions(WinogradFunctions *functions) {
  *functions = {FilterPoints, PatchPoints, TileResults, Magnitudes, Extremes};
}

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
