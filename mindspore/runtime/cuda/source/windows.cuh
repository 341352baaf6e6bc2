#pragma once

// Pools and their gradients. `plane` is the address of one channel of one image.

#include "walk.cuh"

/// As in kernels/window_geometry.h. The steps are in bytes.
struct WindowAxis {
  Index image, windows, kernel, stride, dilation, pad_before, pad_after, image_step, window_step;

  /// How many taps of a window lie before `position`.
  Index TapsBefore(Index window, Index position) const {
    const Index distance = position - (window * stride - pad_before);
    return distance <= 0 ? 0 : Smaller(Quotient(distance + dilation - 1, dilation), kernel);
  }
};

/// A position along each spatial axis.
template <int kRank>
struct Point {
  Index along[kRank];
};

/// `numbers` holds the axes.
template <int kRank>
Index FlatPosition(const Index *numbers, const Point<kRank> &pixel) {
  Index position = 0;
#pragma unroll
  for (int i = 0; i < kRank; ++i)
    position = position * reinterpret_cast<const WindowAxis *>(numbers)[i].image + pixel.along[i];
  return position;
}

template <int kRank>
Index Pixels(const Index *numbers) {
  Index count = 1;
  for (int i = 0; i < kRank; ++i) count *= reinterpret_cast<const WindowAxis *>(numbers)[i].image;
  return count;
}

/// The part of one window that lies on the image.
template <int kRank>
struct Window {
  const WindowAxis *axes;
  Point<kRank> first;
  Point<kRank> counts;
  Index count = 1;
  Index padded_count = 1;

  Window(const Index *numbers, const Point<kRank> &window) : axes(reinterpret_cast<const WindowAxis *>(numbers)) {
#pragma unroll
    for (int i = 0; i < kRank; ++i) {
      const WindowAxis &axis = axes[i];
      const Index skipped = axis.TapsBefore(window.along[i], 0);
      first.along[i] = window.along[i] * axis.stride - axis.pad_before + skipped * axis.dilation;
      count *= counts.along[i] = axis.TapsBefore(window.along[i], axis.image) - skipped;
      padded_count *= axis.TapsBefore(window.along[i], axis.image + axis.pad_after);
    }
  }

  /// Calls `visit(offset, position)` in row-major order, with the offset in bytes and the flat position in the image.
  template <int kAxis = 0, typename Visit>
  void ForEach(Visit visit, Index offset = 0, Index position = 0) const {
    if constexpr (kAxis == kRank) {
      visit(offset, position);
    } else {
      const WindowAxis &axis = axes[kAxis];
#pragma unroll 1
      for (Index tap = 0, at = first.along[kAxis]; tap < counts.along[kAxis]; ++tap, at += axis.dilation)
        ForEach<kAxis + 1>(visit, offset + at * axis.image_step, position * axis.image + at);
    }
  }

  Index Divisor(bool with_padding) const { return Larger<Index>(with_padding ? padded_count : count, 1); }
};

template <typename T>
struct Largest {
  Wide<T> value;
  /// -1 for a window that misses the image.
  Index position = -1;

  template <int kRank>
  Largest(Index plane, const Window<kRank> &window, Wide<T> of_nothing) : value(of_nothing) {
    window.ForEach([&](Index offset, Index at) {
      const Wide<T> x = Load<T>(plane + offset);
      if (position < 0 || x > value || value != value) value = x, position = at;
    });
  }
};

template <typename T, int kRank>
double WindowSum(Index plane, const Window<kRank> &window) {
  double sum = 0;
  window.ForEach([&](Index offset, Index) { sum += Load<T>(plane + offset); });
  return sum;
}

/// Adds up `dy / share(window)` over the windows that cover a pixel, unless the share is 0. `plane` is that of dy.
template <typename T, int kRank, int kAxis = 0, typename Share>
Wide<T> Spread(const Index *numbers, Index plane, const Point<kRank> &pixel, Share share, Point<kRank> window = {}) {
  if constexpr (kAxis == kRank) {
    const Wide<T> divisor = share(Window<kRank>(numbers, window));
    return divisor == 0 ? 0 : Load<T>(plane) / divisor;
  } else {
    const WindowAxis &axis = reinterpret_cast<const WindowAxis *>(numbers)[kAxis];
    Wide<T> sum = 0;
#pragma unroll 1
    for (Index tap = axis.kernel - 1; tap >= 0; --tap) {
      const Index start = pixel.along[kAxis] + axis.pad_before - tap * axis.dilation;
      if (start < 0) continue;
      const Index number = window.along[kAxis] = Quotient(start, axis.stride);
      if (number * axis.stride != start || number >= axis.windows) continue;
      sum += Spread<T, kRank, kAxis + 1>(numbers, plane + number * axis.window_step, pixel, share, window);
    }
    return sum;
  }
}

/// For each of two axes the numbers are the size, the count of windows and the step. Neighbours overlap where the
/// division is not even.
template <typename T, bool kMean>
double AdaptivePool(const Index *numbers, Index plane, Index row, Index column) {
  const auto first = [](const Index *axis, Index i) { return Quotient(i * axis[0], axis[1]); };
  const auto end = [](const Index *axis, Index i) { return Quotient((i + 1) * axis[0] + axis[1] - 1, axis[1]); };
  const Index top = first(numbers, row), bottom = end(numbers, row);
  const Index left = first(numbers + 3, column), right = end(numbers + 3, column);
  double total = kMean ? 0 : -Infinity();
  for (Index y = top; y < bottom; ++y) {
    for (Index x = left; x < right; ++x) {
      const double element = Load<T>(plane + y * numbers[2] + x * numbers[5]);
      total = kMean ? total + element : Larger(total, element);
    }
  }
  return kMean ? total / double((bottom - top) * (right - left)) : total;
}
