#include <numeric>
#include <optional>

#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

/// More samples than this along one side of a bin are a fault in the region, and would take for ever.
constexpr double kMaxSamples = 1 << 14;

/// A point between two rows or columns.
template <typename T>
struct Between {
  int64_t low = 0;
  int64_t high = 0;
  /// Both are zero for a point outside the image.
  T low_weight = 0;
  T high_weight = 0;

  Between(T at, int64_t size) {
    if (!(at >= -1 && at <= static_cast<T>(size))) return;
    at = std::clamp<T>(at, 0, static_cast<T>(size - 1));
    low = static_cast<int64_t>(at);
    high = std::min(low + 1, size - 1);
    high_weight = at - static_cast<T>(low);
    low_weight = 1 - high_weight;
  }
};

/// One side of a region, cut into bins that are sampled evenly.
template <typename T>
struct Side {
  T start;
  T bin;
  int64_t samples;

  Side(const Call &call, T from, T to, int64_t bins) {
    const auto scale = static_cast<T>(call.Attr<float>("spatial_scale"));
    const bool centered = call.op().StringAttr("coordinate_transformation_mode") == "half_pixel";
    const T length = to * scale - from * scale;
    start = from * scale - (centered ? T{0.5} : 0);
    bin = (centered ? length : Larger<T>(length, 1)) / static_cast<T>(bins);
    const auto ratio = call.Attr<int64_t>("sampling_ratio");
    const double wanted = ratio > 0 ? static_cast<double>(ratio) : std::ceil(bin);
    if (!(wanted <= kMaxSamples))
      throw ValueError(fmt::format("a region from {} to {} needs too many samples", from, to));
    samples = static_cast<int64_t>(std::max(wanted, 0.0));
  }

  T At(int64_t index, int64_t sample) const {
    return start + static_cast<T>(index) * bin + (static_cast<T>(sample) + T{0.5}) * bin / static_cast<T>(samples);
  }
};

template <typename T>
void AlignRegion(const Call &call, int64_t region) {
  const Extents &in = call.In(0).shape();
  const Extents &out = call.Out().shape();
  const int64_t image = call.In(2).data<int64_t>()[region];
  if (image < 0 || image >= in[0] || call.In(0).size() == 0) {
    throw ValueError(fmt::format("the batch index {} names no image of {}", image, call.In(0)));
  }
  const T *corners = call.In(1).data<T>() + 4 * region;
  const Side<T> rows(call, corners[1], corners[3], out[2]);
  const Side<T> columns(call, corners[0], corners[2], out[3]);
  const int64_t samples = rows.samples * columns.samples;
  const bool average = call.op().StringAttr("mode") == "avg";
  const int64_t bins = out[2] * out[3];
  T *results = call.Out().data<T>() + region * out[1] * bins;
  std::fill_n(results, out[1] * bins, average || samples == 0 ? 0 : -std::numeric_limits<T>::infinity());
  for (int64_t i = 0; i < bins * samples; ++i) {
    const int64_t bin = i / samples;
    const Between<T> y(rows.At(bin / out[3], i % samples / columns.samples), in[2]);
    const Between<T> x(columns.At(bin % out[3], i % columns.samples), in[3]);
    for (int64_t channel = 0; channel < in[1]; ++channel) {
      const T *plane = call.In(0).data<T>() + (image * in[1] + channel) * in[2] * in[3];
      // A pixel without weight is not read, since it may be infinite.
      const auto part = [&](T weight, int64_t row, int64_t column) {
        return weight != 0 ? weight * plane[row * in[3] + column] : 0;
      };
      const std::array<T, 4> parts = {
        part(y.low_weight * x.low_weight, y.low, x.low), part(y.low_weight * x.high_weight, y.low, x.high),
        part(y.high_weight * x.low_weight, y.high, x.low), part(y.high_weight * x.high_weight, y.high, x.high)};
      T &result = results[channel * bins + bin];
      result = average ? result + std::reduce(parts.begin(), parts.end()) / static_cast<T>(samples)
                       : std::accumulate(parts.begin(), parts.end(), result, Larger<T>);
    }
  }
}

void RoiAlign(const Call &call) {
  VisitFloat(call.In(0).dtype(), [&]<typename T> {
    for (int64_t region = 0; region < call.Out().shape()[0]; ++region) AlignRegion<T>(call, region);
  });
}

struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;

  Box(const float *numbers, bool centered) {
    for (const size_t i : {0, 1}) {
      const float a = centered ? numbers[i] - numbers[i + 2] / 2 : numbers[i];
      const float b = centered ? numbers[i] + numbers[i + 2] / 2 : numbers[i + 2];
      std::tie(low[i], high[i]) = std::minmax(a, b);
    }
  }

  float Area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float OverlapRatio(const Box &other) const {
    float shared = 1;
    for (const size_t i : {0, 1})
      shared *= std::max(std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]), 0.0F);
    return shared > 0 ? shared / (Area() + other.Area() - shared) : 0;
  }
};

/// The rows of the result, one after another.
IntSpan SelectBoxes(const Call &call) {
  const Extents &shape = call.In(1).shape();
  const int64_t most = std::clamp<int64_t>(call.Has(2) ? call.Ints(2)[0] : 0, 0, shape[2]);
  const double max_overlap = call.Has(3) ? call.Number(3) : 0;
  const std::optional<double> min_score = call.Has(4) ? std::optional(call.Number(4)) : std::nullopt;
  const auto counts = [&](float score) { return min_score ? score > *min_score : !std::isnan(score); };
  const bool centered = call.Attr<int64_t>("center_point_box") != 0;
  const std::span<int64_t> rows = call.Scratch<int64_t>(3 * shape[0] * shape[1] * most);
  const std::span<int64_t> order = call.Scratch<int64_t>(shape[2]);
  size_t filled = 0;
  for (int64_t list = 0; list < shape[0] * shape[1]; ++list) {
    const float *scores = call.In(1).data<float>() + list * shape[2];
    const auto box = [&](int64_t i) {
      return Box(call.In(0).data<float>() + (list / shape[1] * shape[2] + i) * 4, centered);
    };
    std::iota(order.begin(), order.end(), 0);
    const std::span candidates(
      order.begin(), std::remove_if(order.begin(), order.end(), [&](int64_t i) { return !counts(scores[i]); }));
    std::ranges::sort(candidates, {}, [&](int64_t i) { return std::pair(-scores[i], i); });
    // The boxes kept so far are moved to the front.
    int64_t kept = 0;
    for (const int64_t i : candidates) {
      if (kept == most) break;
      if (std::ranges::any_of(order.first(kept), [&](int64_t j) { return box(i).OverlapRatio(box(j)) > max_overlap; }))
        continue;
      order[kept++] = i;
      for (const int64_t entry : {list / shape[1], list % shape[1], i}) rows[filled++] = entry;
    }
  }
  return rows.first(filled);
}

void SuppressionSizes(const Call &call, Extents &shape) { shape[0] = std::ssize(SelectBoxes(call)) / 3; }

void NonMaxSuppression(const Call &call) { std::ranges::copy(SelectBoxes(call), call.Out().data<int64_t>()); }

/// The elements from `first` to before `end` of one axis.
struct Cell {
  int64_t first;
  int64_t end;
};

/// Part `i` of the `parts` into which a region from `start` to `stop` is divided, within an axis of `size`.
template <typename T>
Cell CellOf(T start, T stop, int64_t i, int64_t parts, int64_t size) {
  const T first = std::round(start);
  const T step = std::max<T>(std::round(stop) - first + 1, 1) / static_cast<T>(parts);
  const auto within = [&](T place) { return std::clamp<int64_t>(Convert<int64_t>(first + place), 0, size); };
  return {within(std::floor(static_cast<T>(i) * step)), within(std::ceil(static_cast<T>(i + 1) * step))};
}

/// The first of the largest elements of the cell in the plane that starts at `plane`, or -1.
template <typename T>
int64_t LargestIn(const T *x, int64_t plane, int64_t width, Cell rows, Cell columns) {
  int64_t best = -1;
  for (int64_t row = rows.first; row < rows.end; ++row) {
    for (int64_t at = plane + row * width + columns.first; at < plane + row * width + columns.end; ++at) {
      if (best < 0 || x[at] > x[best] || IsNan(x[at])) best = at;
    }
  }
  return best;
}

void MaxRoiPool(const Call &call) {
  const Extents &image = call.In(0).shape();
  const Extents &pooled = call.Out().shape();
  VisitFloat(call.Out().dtype(), [&]<typename T> {
    const T scale = call.Attr<float>("spatial_scale");
    const T *x = call.In(0).data<T>();
    const int64_t cells = pooled[2] * pooled[3];
    for (int64_t i = 0; i < call.Out().size(); ++i) {
      const T *roi = call.In(1).data<T>() + i / cells / pooled[1] * 5;
      if (!(roi[0] >= 0 && roi[0] < static_cast<T>(image[0]))) {
        throw ValueError(fmt::format("a region is in image {}, but there are {}", roi[0], image[0]));
      }
      const int64_t plane = (static_cast<int64_t>(roi[0]) * image[1] + i / cells % pooled[1]) * image[2] * image[3];
      const int64_t best = LargestIn(x, plane, image[3],
                                     CellOf(roi[2] * scale, roi[4] * scale, i % cells / pooled[3], pooled[2], image[2]),
                                     CellOf(roi[1] * scale, roi[3] * scale, i % pooled[3], pooled[3], image[3]));
      call.Out().data<T>()[i] = best < 0 ? 0 : x[best];
      if (call.outputs.size() > 1) call.Out(1).data<int64_t>()[i] = best;
    }
  });
}

}  // namespace

KernelDefs DetectionKernels() {
  return {
    IF_KEPT(Portable, "onnx.MaxRoiPool", kWideFloatTypes, DenseKernel(MaxRoiPool)),

    IF_KEPT(Portable, "onnx.RoiAlign", kWideFloatTypes, DenseKernel(RoiAlign)),
    IF_KEPT(Portable, "NonMaxSuppression", TypeSet{kNumberTypeFloat32},
            DenseKernel(NonMaxSuppression, SuppressionSizes)),
  };
}

}  // namespace mindspore::kernels
