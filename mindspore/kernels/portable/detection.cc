#include "kernels/copy.h"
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

/// `images` and `results` have the channels last.
template <typename T>
void AlignRegion(const Call &call, const T *images, int64_t region, T *results) {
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
  const int64_t channels = in[1];
  std::fill_n(results, channels * bins, average || samples == 0 ? 0 : -std::numeric_limits<T>::infinity());
  for (int64_t i = 0; i < bins * samples; ++i) {
    const int64_t bin = i / samples;
    const Between<T> y(rows.At(bin / out[3], i % samples / columns.samples), in[2]);
    const Between<T> x(columns.At(bin % out[3], i % columns.samples), in[3]);
    const auto pixel = [&](int64_t row, int64_t column) {
      return images + ((image * in[2] + row) * in[3] + column) * channels;
    };
    const std::array pixels = {pixel(y.low, x.low), pixel(y.low, x.high), pixel(y.high, x.low), pixel(y.high, x.high)};
    const std::array weights = {y.low_weight * x.low_weight, y.low_weight * x.high_weight, y.high_weight * x.low_weight,
                                y.high_weight * x.high_weight};
    T *__restrict result = results + bin * channels;
    const T share = 1 / static_cast<T>(samples);
    if (average && std::ranges::count(weights, 0) == 0) {
      for (int64_t c = 0; c < channels; ++c) {
        result[c] += (weights[0] * pixels[0][c] + weights[1] * pixels[1][c] + weights[2] * pixels[2][c] +
                      weights[3] * pixels[3][c]) *
                     share;
      }
      continue;
    }
    for (size_t k = 0; k < pixels.size(); ++k) {
      // A pixel without weight is not read, since it may be infinite.
      for (int64_t c = 0; average && weights[k] != 0 && c < channels; ++c)
        result[c] += weights[k] * pixels[k][c] * share;
      for (int64_t c = 0; !average && c < channels; ++c)
        result[c] = Larger<T>(result[c], weights[k] != 0 ? weights[k] * pixels[k][c] : 0);
    }
  }
}

void RoiAlign(const Call &call) {
  const Extents channels_last = {0, 2, 3, 1};
  const Array images = call.environment->Scratch(call.In(0).dtype(), call.In(0).shape(), channels_last);
  Copy(call.In(0), images, call.splitter());
  const Array &out = call.Out();
  const int64_t size = out.size() / out.shape()[0];
  VisitFloat(images.dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), out.shape()[0], size, [&](int64_t begin, int64_t end) {
      Array results(images.dtype());
      results.Resize(Extents{1, out.shape()[1], out.shape()[2], out.shape()[3]}, channels_last);
      HeapMemoryManager().allocate_memory(results);
      for (int64_t region = begin; region < end; ++region) {
        AlignRegion(call, images.data<T>(), region, results.data<T>());
        Copy(results, out.Sliced(0, region, 1));
      }
    });
  });
}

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
  };
}

}  // namespace mindspore::kernels
