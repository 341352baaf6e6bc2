// Resize works on one axis after another, since all its filters are products over the axes.

#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

enum Operand : uint8_t { kX, kRoi, kScales, kSizes };

bool IsGiven(const Call &call, size_t i) { return call.Has(i) && call.In(i).size() != 0; }

struct AxisMap {
  size_t axis;
  int64_t from;
  double scale;
  double roi_start = 0;
  double roi_end = 1;
};

std::vector<AxisMap> AxisMaps(const Call &call) {
  const Array &x = call.In(kX);
  const bool by_sizes = IsGiven(call, kSizes);
  const std::vector<double> target = call.In(by_sizes ? kSizes : kScales).ToVector<double>();
  const bool crops =
    IsGiven(call, kRoi) && call.op().StringAttr("coordinate_transformation_mode") == "tf_crop_and_resize";
  const std::vector<double> roi = crops ? call.In(kRoi).ToVector<double>() : std::vector<double>();
  std::vector<AxisMap> maps;
  for (size_t i = 0; i < target.size(); ++i) {
    const size_t axis = call.op().HasAttr("axes") ? AxisIndex(call.op().IntsAttr("axes")[i], x.rank()) : i;
    const int64_t from = x.shape()[axis];
    maps.push_back({axis, from, by_sizes ? target[i] / static_cast<double>(from) : target[i]});
    if (crops) std::tie(maps.back().roi_start, maps.back().roi_end) = std::pair(roi[i], roi[target.size() + i]);
  }
  if (const std::string_view policy = call.op().StringAttr("keep_aspect_ratio_policy");
      by_sizes && policy != "stretch") {
    const auto [smallest, largest] = std::ranges::minmax(maps, {}, &AxisMap::scale);
    for (AxisMap &map : maps) map.scale = policy == "not_larger" ? smallest.scale : largest.scale;
  }
  return maps;
}

/// Where the precisions disagree, float32 decides, as in ONNX Runtime.
void ResizeSizes(const Call &call, Extents &shape) {
  for (const AxisMap &map : AxisMaps(call)) {
    if (shape[map.axis] >= 0) continue;
    const float size = static_cast<float>(map.from) * static_cast<float>(map.scale);
    if (!(size >= 0 && size < 0x1p62F)) throw ValueError(fmt::format("the scale {} gives no size", map.scale));
    shape[map.axis] = static_cast<int64_t>(IsGiven(call, kSizes) ? std::round(size) : size);
  }
}

/// The place in the input of position `i` of `to`.
double SourceCoordinate(std::string_view mode, const AxisMap &map, int64_t i, int64_t to) {
  const auto x = static_cast<double>(i);
  const auto last = static_cast<double>(map.from - 1);
  const double share = to > 1 ? x / static_cast<double>(to - 1) : 0.5;
  if (mode == "asymmetric") return x / map.scale;
  if (mode == "align_corners") return to > 1 ? x * last / static_cast<double>(to - 1) : 0;
  if (mode == "tf_crop_and_resize") return std::lerp(map.roi_start, map.roi_end, share) * last;
  if (mode == "tf_half_pixel_for_nn") return (x + 0.5) / map.scale;
  if (mode == "pytorch_half_pixel" && to == 1) return 0;
  const double offset = mode == "half_pixel_symmetric" ? (last + 1 - static_cast<double>(to) / map.scale) / 2 : 0;
  return offset + (x + 0.5) / map.scale - 0.5;
}

double Nearest(std::string_view mode, double x) {
  // A coordinate that is whole or halfway but for rounding must count as such.
  if (const double half = std::round(2 * x) / 2; std::abs(x - half) < 1e-6) x = half;
  if (mode == "floor") return std::floor(x);
  if (mode == "ceil") return std::ceil(x);
  return mode == "round_prefer_ceil" ? std::floor(x + 0.5) : std::ceil(x - 0.5);
}

double CubicWeight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// For each output position, `width` input positions with their weights.
struct Filter {
  int64_t width;
  std::span<int64_t> positions;
  std::span<double> weights;
};

Filter MakeFilter(const Call &call, const AxisMap &map, int64_t to) {
  const std::string_view mode = call.op().StringAttr("mode");
  const std::string_view transformation = call.op().StringAttr("coordinate_transformation_mode");
  const bool cubic = mode == "cubic";
  const double shrink = call.Flag("antialias") ? std::min(map.scale, 1.0) : 1;
  const int64_t reach = mode == "nearest" ? 0 : static_cast<int64_t>(std::ceil((cubic ? 2 : 1) / shrink));
  const int64_t width = std::max<int64_t>(2 * reach, 1);
  const Filter filter{width, call.Scratch<int64_t>(to * width), call.Scratch<double>(to * width)};
  const bool exclude_outside = call.Flag("exclude_outside");
  const double a = call.Attr<float>("cubic_coeff_a");
  const auto last = static_cast<double>(map.from - 1);
  for (int64_t i = 0; i < to; ++i) {
    const double x = SourceCoordinate(transformation, map, i, to);
    const double first =
      reach == 0 ? Nearest(call.op().StringAttr("nearest_mode"), x) : std::floor(x) - static_cast<double>(reach - 1);
    const std::span<double> weights = filter.weights.subspan(i * width, width);
    for (int64_t k = 0; k < width; ++k) {
      const double position = first + static_cast<double>(k);
      const double distance = std::abs(position - x) * shrink;
      const bool excluded = exclude_outside && (position < 0 || position > last);
      weights[k] = reach == 0 ? 1 : excluded ? 0 : cubic ? CubicWeight(distance, a) : std::max(1 - distance, 0.0);
      filter.positions[i * width + k] = Convert<int64_t>(std::clamp(position, 0.0, last));
    }
    const double total = std::reduce(weights.begin(), weights.end());
    for (double &weight : weights) weight /= total;
  }
  return filter;
}

void ApplyFilter(const Call &call, const Filter &filter, size_t axis, const Array &from, const Array &to) {
  const Lanes source(from.shape(), axis);
  const int64_t length = to.shape()[axis];
  const int64_t inner = source.inner;
  const auto start_of = [&](int64_t row, int64_t k) {
    return (row / length * source.length + filter.positions[row % length * filter.width + k]) * inner;
  };
  ParallelFor(call.splitter(), source.outer * length, inner * filter.width, [&](int64_t begin, int64_t end) {
    if (filter.width == 1) {
      const int64_t item = from.item_size();
      for (int64_t row = begin; row < end; ++row)
        std::copy_n(from.bytes() + start_of(row, 0) * item, inner * item, to.bytes() + row * inner * item);
      return;
    }
    VisitFloat(from.dtype(), [&]<typename T> {
      for (int64_t row = begin; row < end; ++row) {
        T *out = to.data<T>() + row * inner;
        std::fill_n(out, inner, 0);
        for (int64_t k = 0; k < filter.width; ++k) {
          const auto weight = static_cast<T>(filter.weights[row % length * filter.width + k]);
          const T *in = from.data<T>() + start_of(row, k);
          for (int64_t i = 0; weight != 0 && i < inner; ++i) out[i] += weight * in[i];
        }
      }
    });
  });
}

void Extrapolate(const Call &call, const AxisMap &map) {
  const int64_t to = call.Out().shape()[map.axis];
  for (int64_t i = 0; i < to; ++i) {
    const double x = SourceCoordinate("tf_crop_and_resize", map, i, to);
    if (x < 0 || x > static_cast<double>(map.from - 1))
      Fill(call.Out().Sliced(map.axis, i, 1), call.Attr<float>("extrapolation_value"));
  }
}

void Resize(const Call &call) {
  Array current = call.In(kX);
  if (current.size() == 0) throw ValueError(fmt::format("the empty {} cannot be resized to {}", current, call.Out()));
  const bool rounds = call.op().StringAttr("mode") != "nearest" && !kWideFloatTypes.contains(current.dtype());
  if (rounds) {
    current = call.environment->Scratch(kNumberTypeFloat64, current.shape());
    Copy(call.In(kX), current);
  }
  const bool crops = call.op().StringAttr("coordinate_transformation_mode") == "tf_crop_and_resize";
  std::vector<AxisMap> maps = AxisMaps(call);
  // Inner axes are the slow ones to resample, so they go first, while an enlarged image is still small.
  std::ranges::sort(maps, std::greater(), &AxisMap::axis);
  for (const AxisMap &map : maps) {
    Extents shape = current.shape();
    shape[map.axis] = call.Out().shape()[map.axis];
    if (shape == current.shape() && map.scale == 1 && !crops) continue;
    const Array next = call.environment->Scratch(current.dtype(), shape);
    ApplyFilter(call, MakeFilter(call, map, shape[map.axis]), map.axis, current, next);
    current = next;
  }
  if (!rounds) {
    Copy(current, call.Out(), call.splitter());
  } else {
    VisitInteger<bool>(call.Out().dtype(), [&]<typename T> {
      using Limits = std::numeric_limits<T>;
      std::transform(
        current.data<double>(), current.data<double>() + current.size(), call.Out().data<T>(), [](double value) {
          return Convert<T>(
            std::clamp(std::nearbyint(value), static_cast<double>(Limits::min()), static_cast<double>(Limits::max())));
        });
    });
  }
  for (const AxisMap &map : maps) {
    if (crops) Extrapolate(call, map);
  }
}

}  // namespace

KernelDefs ResizeKernels() {
  return {IF_KEPT(Portable, "onnx.Resize", kNativeTypes | kHalfTypes, DenseKernel(Resize, ResizeSizes))};
}

}  // namespace mindspore::kernels
