#include "runtime/cpu/product_target.h"
#include "runtime/cpu/winograd.h"

namespace mindspore::runtime {
namespace {

using kernels::Call;

void MultiplyPatches(const Call &call, const float *images, const Windows &windows, const PackedWeights &weights,
                     const Target &target) {
  // The gap keeps the points from competing for the same lines of the cache.
  constexpr int64_t kGap = kernels::kAlignment / sizeof(float);
  const PanelFunctions &functions = BestPanelFunctions();
  const WinogradFunctions &winograd = BestWinogradFunctions();
  const int64_t width = functions.panel_width;
  const int64_t columns = target.columns;
  const int64_t channels = windows.channels;
  const int64_t panels = CeilDiv(columns, width);
  const int64_t tiles = call.Out().shape()[0] * TilesAlong(windows, 1) * TilesAlong(windows, 2);
  const int64_t block = EvenBlocks(tiles, 48);
  const int64_t points_apart = block * channels + kGap;
  const int64_t sums_apart = block * width + kGap;
  ThreadRooms rooms(call, kWinogradPoints * (points_apart + sums_apart));

  const int64_t cost = kWinogradPoints * points_apart;
  kernels::ParallelFor(call.splitter(), CeilDiv(tiles, block) * panels, cost, [&](int64_t begin, int64_t end) {
    float *sums = rooms.Take();
    float *points = sums + kWinogradPoints * sums_apart;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task / panels * block;
      const int64_t count = std::min(block, tiles - first);
      const int64_t column = task % panels * width;
      const int64_t padded = weights.WidthOf(column);
      for (int64_t i = 0; i < count && (task == begin || column == 0); ++i) {
        winograd.patch(windows, images, first + i, points + i * channels, points_apart);
      }
      const float *panel = weights.Panel(column);
      for (int64_t point = 0; point < kWinogradPoints; ++point, panel += channels * padded) {
        functions.multiply(
          {points + point * points_apart, channels, count, channels, panel, padded, sums + point * sums_apart, width});
      }
      for (int64_t i = 0; i < count; ++i) {
        winograd.results(windows, sums + i * width, sums_apart, first + i, std::min(width, columns - column), columns,
                         target.result + column, target.finish.From(column, column));
      }
    }
  });
}

/// Whether the pixels in a window are of a size, given the `magnitudes` of those of its image.
bool IsEvenWindow(const Windows &w, const float *magnitudes, int64_t y, int64_t x) {
  const int64_t top = std::max<int64_t>(y - w.pads[1], 0), bottom = std::min(y - w.pads[1] + 3, w.image[1]);
  const int64_t left = std::max<int64_t>(x - w.pads[2], 0), right = std::min(x - w.pads[2] + 3, w.image[2]);
  // A single row or column has too little to be compared with.
  float smallest = bottom - top < 2 || right - left < 2 ? 0 : std::numeric_limits<float>::infinity();
  float largest = 0;
  for (int64_t row = top; row < bottom; ++row) {
    for (int64_t column = left; column < right; ++column) {
      smallest = std::min(smallest, magnitudes[row * w.image[2] + column]);
      largest = std::max(largest, magnitudes[row * w.image[2] + column]);
    }
  }
  return AreOfASize(smallest, largest);
}

/// The windows, counted through the batch, that need the direct method. Each is judged by its own pixels alone, so that
/// no other pixel changes even how it rounds.
std::span<const int64_t> UnevenWindows(const Call &call, const float *images, const Windows &w) {
  const int64_t batch = call.Out().shape()[0];
  const int64_t pixels = w.image[1] * w.image[2];
  const std::span<float> magnitudes = call.Scratch<float>(batch * pixels);
  kernels::ParallelFor(call.splitter(), batch * pixels, w.channels / 4, [&](int64_t begin, int64_t end) {
    BestWinogradFunctions().magnitudes(images + begin * w.channels, end - begin, w.channels, &magnitudes[begin]);
  });
  const std::span<int64_t> uneven = call.Scratch<int64_t>(batch * w.counts[1] * w.counts[2]);
  const bool has_thin_windows = std::max({w.pads[1], w.pads[2], w.pads_after[1], w.pads_after[2]}) > 1;
  size_t count = 0;
  for (int64_t line = 0; line < batch * w.counts[1]; ++line) {
    const float *image = &magnitudes[line / w.counts[1] * pixels];
    const int64_t y = line % w.counts[1];
    if (!has_thin_windows) {
      // As a rule all the pixels under a line of windows are of a size.
      const auto [smallest, largest] =
        BestWinogradFunctions().extremes(image + std::max<int64_t>(y - w.pads[1], 0) * w.image[2],
                                         image + std::min(y - w.pads[1] + 3, w.image[1]) * w.image[2]);
      if (AreOfASize(smallest, largest)) continue;
    }
    for (int64_t x = 0; x < w.counts[2]; ++x) {
      if (!IsEvenWindow(w, image, y, x)) uneven[count++] = line * w.counts[2] + x;
    }
  }
  return uneven.first(count);
}

void RedoDirectly(const Call &call, const float *images, const Windows &windows, std::span<const int64_t> chosen,
                  const PackedWeights &weights, const Target &target) {
  constexpr int64_t kBlock = 24;
  const PanelFunctions &functions = BestPanelFunctions();
  const int64_t width = functions.panel_width;
  const int64_t columns = target.columns;
  const int64_t depth = weights.depth();
  ThreadRooms rooms(call, kBlock * (depth + 2 * columns));
  kernels::ParallelFor(call.splitter(), std::ssize(chosen), depth * columns / 16, [&](int64_t begin, int64_t end) {
    float *rows = rooms.Take();
    float *results = rows + kBlock * depth;
    float *residuals = results + kBlock * columns;
    Finish finish = target.finish;
    if (finish.residual != nullptr) finish.residual = residuals;
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t count = std::min(kBlock, end - first);
      for (int64_t i = 0; i < count; ++i) {
        functions.gather(windows, images, chosen[first + i], 1, rows + i * depth);
        if (finish.residual != nullptr)
          std::copy_n(target.finish.residual + chosen[first + i] * columns, columns, residuals + i * columns);
      }
      for (int64_t column = 0; column < columns; column += width) {
        functions.multiply({rows, depth, count, depth, weights.Panel(column), std::min(width, columns - column),
                            results + column, columns, finish.From(column, column)});
      }
      for (int64_t i = 0; i < count; ++i)
        std::copy_n(results + i * columns, columns, target.result + chosen[first + i] * columns);
    }
  });
}

}  // namespace

void ConvolveByWinograd(const Call &call, const float *images, const Windows &windows, const PackedWeights &points,
                        const PackedWeights &weights, const Target &target) {
  const std::span<const int64_t> uneven = UnevenWindows(call, images, windows);
  MultiplyPatches(call, images, windows, points, target);
  RedoDirectly(call, images, windows, uneven, weights, target);
  if (!target.finisher->activates()) return;
  const int64_t columns = target.columns;
  kernels::ParallelFor(call.splitter(), call.Out().size() / columns, columns,
                       [&](int64_t begin, int64_t end) { target.Activate(begin * columns, end - begin, columns); });
}

}  // namespace mindspore::runtime
