#include "runtime/cpu/vector_pools.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/vector_pools.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "runtime/cpu/vector_lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace mindspore::runtime::HWY_NAMESPACE {
namespace {

/// The part of one window that lies on its image.
class Box {
 public:
  /// The first window of a line.
  Box(const Windows &w, int64_t line) : w_(w), image_(line / (w.counts[0] * w.counts[1])) {
    MoveTo(0, line / w.counts[1] % w.counts[0]);
    MoveTo(1, line % w.counts[1]);
    MoveTo(2, 0);
  }

  void MoveTo(size_t axis, int64_t index) {
    const int64_t origin = index * w_.strides[axis] - w_.pads[axis];
    first_[axis] = std::max<int64_t>(origin, 0);
    end_[axis] = std::min(origin + w_.kernel[axis], w_.image[axis]);
    padded_[axis] = std::min(origin + w_.kernel[axis], w_.image[axis] + w_.pads_after[axis]) - origin;
  }

  double Count(bool with_padding) const {
    double count = 1;
    for (size_t axis = 0; axis < first_.size(); ++axis)
      count *= static_cast<double>(with_padding ? padded_[axis] : end_[axis] - first_[axis]);
    return count;
  }

  /// Calls `visit(offset)` with the place of each pixel in the batch.
  template <typename Visit>
  HWY_INLINE void ForEach(Visit visit) const {
    const int64_t channels = w_.channels;
    for (int64_t z = first_[0]; z < end_[0]; ++z) {
      for (int64_t y = first_[1]; y < end_[1]; ++y) {
        const int64_t row = ((image_ * w_.image[0] + z) * w_.image[1] + y) * w_.image[2];
        for (int64_t at = (row + first_[2]) * channels; at < (row + end_[2]) * channels; at += channels) visit(at);
      }
    }
  }

 private:
  Windows w_;
  int64_t image_;
  Windows::Axes first_{};
  Windows::Axes end_{};
  Windows::Axes padded_{};
};

/// Calls `visit(vectors, channel, count)` for the channels: four vectors of `width` at a time, and then the `count`
/// lanes of one.
template <typename Visit>
HWY_INLINE void ForEachStretch(int64_t channels, int64_t width, Visit visit) {
  int64_t channel = 0;
  for (; channel + 4 * width <= channels; channel += 4 * width) visit(std::integral_constant<int, 4>(), channel, width);
  for (; channel < channels; channel += width)
    visit(std::integral_constant<int, 1>(), channel, std::min(width, channels - channel));
}

/// The first of the largest numbers wins, and a NaN only if there is nothing else.
HWY_INLINE auto Beats(V x, V best) { return hn::Or(hn::Gt(x, best), hn::IsNaN(best)); }
constexpr float kNothing = -std::numeric_limits<float>::infinity();
constexpr float kNoPixel = std::numeric_limits<float>::quiet_NaN();

void Maxima(const Windows &w, const float *images, int64_t line, float *result) {
  Box box(w, line);
  result += line * w.counts[2] * w.channels;
  for (int64_t x = 0; x < w.counts[2]; ++x, result += w.channels) {
    box.MoveTo(2, x);
    ForEachStretch(w.channels, Width(), [&](auto vectors, int64_t channel, int64_t count) PRIMIR_INLINE_LAMBDA {
      constexpr int kVectors = decltype(vectors)::value;
      V best[kVectors];
      const auto find = [&](float start, auto better) PRIMIR_INLINE_LAMBDA {
#pragma GCC unroll 4
        for (V &each : best) each = All(start);
        box.ForEach([&](int64_t at) PRIMIR_INLINE_LAMBDA {
#pragma GCC unroll 4
          for (int j = 0; j < kVectors; ++j) {
            const V pixel = LoadSome(images + at + channel + j * Width(), 1, count);
            best[j] = better(best[j], pixel);
          }
        });
      };
      // A plain comparison does, unless a window has nothing but -inf and NaN.
      find(kNothing, [](V other, V pixel) PRIMIR_INLINE_LAMBDA { return AtLeast(other, pixel); });
      V least = best[0];
#pragma GCC unroll 4
      for (const V &each : best) least = hn::Min(least, each);
      if (!hn::AllFalse(kD, hn::Eq(least, All(kNothing))))
        find(kNoPixel,
             [](V other, V pixel) PRIMIR_INLINE_LAMBDA { return hn::IfThenElse(Beats(pixel, other), pixel, other); });
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) StoreSome(best[j], result + channel + j * Width(), 1, count);
    });
  }
}

void Means(const Windows &w, const float *images, int64_t line, bool with_padding, float *result) {
  Box box(w, line);
  result += line * w.counts[2] * w.channels;
  for (int64_t x = 0; x < w.counts[2]; ++x, result += w.channels) {
    box.MoveTo(2, x);
    const double share = 1 / box.Count(with_padding);
    ForEachStretch(w.channels, WideWidth(), [&](auto vectors, int64_t channel, int64_t count) PRIMIR_INLINE_LAMBDA {
      constexpr int kVectors = decltype(vectors)::value;
      Wide sums[kVectors];
#pragma GCC unroll 4
      for (Wide &each : sums) each = hn::Zero(kWide);
      box.ForEach([&](int64_t at) PRIMIR_INLINE_LAMBDA {
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j)
          sums[j] = hn::Add(sums[j], LoadWide(images + at + channel + j * WideWidth(), count));
      });
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j)
        StoreNarrowed(hn::Mul(sums[j], hn::Set(kWide, share)), result + channel + j * WideWidth(), count);
    });
  }
}

void SpreadToMaxima(const Windows &w, const float *images, const float *dy, int64_t line, float *dx) {
  Box box(w, line);
  dy += line * w.counts[2] * w.channels;
  for (int64_t x = 0; x < w.counts[2]; ++x, dy += w.channels) {
    box.MoveTo(2, x);
    for (int64_t channel = 0; channel < w.channels; channel += Width()) {
      const int64_t count = std::min(Width(), w.channels - channel);
      V best = All(kNoPixel), winner = All(0), tap = All(0);
      box.ForEach([&](int64_t at) PRIMIR_INLINE_LAMBDA {
        const V pixel = LoadSome(images + at + channel, 1, count);
        tap = hn::Add(tap, All(1));
        winner = hn::IfThenElse(Beats(pixel, best), tap, winner);
        best = hn::IfThenElse(Beats(pixel, best), pixel, best);
      });
      const V given = LoadSome(dy + channel, 1, count);
      tap = All(0);
      box.ForEach([&](int64_t at) PRIMIR_INLINE_LAMBDA {
        tap = hn::Add(tap, All(1));
        const V share = hn::IfThenElseZero(hn::Eq(tap, winner), given);
        StoreSome(hn::Add(LoadSome(dx + at + channel, 1, count), share), dx + at + channel, 1, count);
      });
    }
  }
}

}  // namespace

void FillVectorPools(VectorPools *functions) { *functions = {Maxima, Means, SpreadToMaxima}; }

}  // namespace mindspore::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mindspore::runtime {

HWY_EXPORT(FillVectorPools);

const VectorPools &BestVectorPools() {
  static const VectorPools kFunctions = [] {
    VectorPools functions{};
    HWY_DYNAMIC_DISPATCH(FillVectorPools)(&functions);
    return functions;
  }();
  return kFunctions;
}

}  // namespace mindspore::runtime
#endif
