// Resize works on one axis after another, since all its filters are products over the axes.

#include <numeric>

#include "kernels/copy.h"
#include "kernels/loop_nest.h"
#include "kernels/portable/families.h"
#include "kernels/resampling.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

enum Operand : uint8_t { kX, kRoi, kScales, kSizes };

bool IsGiven(const Call &call, size_t i) { return call.Has(i) && call.In(i).size() != 0; }

bool Crops(const Call &call) { return call.op().StringAttr("coordinate_transformation_mode") == "tf_crop_and_resize"; }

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
  const bool crops = IsGiven(call, kRoi) && Crops(call);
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

std::vector<AxisMap> ChangingAxes(const Call &call) {
  std::vector<AxisMap> maps = AxisMaps(call);
  std::erase_if(maps, [&](const AxisMap &map) {
    return call.Out().shape()[map.axis] == map.from && map.scale == 1 && !Crops(call);
  });
  // Inner axes are the slow ones to resample, so they go first, while an enlarged image is still small.
  std::ranges::sort(maps, std::greater(), &AxisMap::axis);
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
  const std::string_view rounding = call.op().StringAttr("nearest_mode");
  const auto last = static_cast<double>(map.from - 1);
  for (int64_t i = 0; i < to; ++i) {
    const double x = SourceCoordinate(transformation, map, i, to);
    const double first = reach == 0 ? Nearest(rounding, x) : std::floor(x) - static_cast<double>(reach - 1);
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

template <typename T>
void MixRows(const T *lane, int64_t inner, IntSpan positions, const double *weights, T *out) {
  // A pixel without weight is not read, since it may be infinite.
  if (positions.size() == 2 && weights[0] != 0 && weights[1] != 0) {
    const T *first = lane + positions[0] * inner, *second = lane + positions[1] * inner;
    const auto first_weight = static_cast<T>(weights[0]), second_weight = static_cast<T>(weights[1]);
    for (int64_t i = 0; i < inner; ++i) out[i] = first_weight * first[i] + second_weight * second[i];
    return;
  }
  std::fill_n(out, inner, 0);
  for (size_t k = 0; k < positions.size(); ++k) {
    const auto weight = static_cast<T>(weights[k]);
    const T *in = lane + positions[k] * inner;
    for (int64_t i = 0; weight != 0 && i < inner; ++i) out[i] += weight * in[i];
  }
}

/// Both arrays are contiguous.
void ApplyFilter(const Call &call, const Filter &filter, size_t axis, const Array &from, const Array &to) {
  const Lanes source(from.shape(), axis);
  const int64_t length = to.shape()[axis];
  const int64_t inner = source.inner;
  ParallelFor(call.splitter(), source.outer * length, inner * filter.width, [&](int64_t begin, int64_t end) {
    // Calls `visit` with the start of a lane, a position along it, and the start of the row that this gives.
    const auto for_each_row = [&](auto visit) {
      for (int64_t row = begin, lane = begin / length, i = begin % length; row < end; ++row) {
        visit(lane * source.length * inner, i, row * inner);
        if (++i == length) i = 0, ++lane;
      }
    };
    if (filter.width == 1) {
      const int64_t item = from.item_size();
      return for_each_row([&](int64_t lane, int64_t i, int64_t out) {
        std::copy_n(from.bytes() + (lane + filter.positions[i] * inner) * item, inner * item, to.bytes() + out * item);
      });
    }
    VisitFloat(from.dtype(), [&]<typename T> {
      for_each_row([&](int64_t lane, int64_t i, int64_t out) {
        MixRows(from.data<T>() + lane, inner, filter.positions.subspan(i * filter.width, filter.width),
                &filter.weights[i * filter.width], to.data<T>() + out);
      });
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

/// The axes of `array` from the slowest in memory on.
Extents OrderInMemory(const Array &array) {
  Extents order(array.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return array.strides()[axis]; });
  return order;
}

void RoundInto(const Call &call, const Array &values, const Array &result) {
  VisitInteger<bool>(result.dtype(), [&]<typename T> {
    using Limits = std::numeric_limits<T>;
    ForEachRow({&result, &values}, call.splitter(), [](const Row &row) {
      for (int64_t i = 0; i < row.length; ++i) {
        row.at<T>(0, i) =
          Convert<T>(std::clamp(std::nearbyint(row.at<double>(1, i)), static_cast<double>(Limits::min()),
                                static_cast<double>(Limits::max())));
      }
    });
  });
}

void Resize(const Call &call) {
  if (call.In(kX).size() == 0)
    throw ValueError(fmt::format("the empty {} cannot be resized to {}", call.In(kX), call.Out()));
  // All is seen in the result's order in memory.
  const Extents order = OrderInMemory(call.Out());
  const Array result = call.Out().Transposed(order);
  Array current = call.In(kX).Transposed(order);
  const bool mixes = call.op().StringAttr("mode") != "nearest";
  const bool rounds = mixes && !kFloatTypes.contains(result.dtype());
  const TypeId dtype = rounds                                         ? kNumberTypeFloat64
                       : mixes && kHalfTypes.contains(result.dtype()) ? kNumberTypeFloat32
                                                                      : result.dtype();
  if (dtype != current.dtype() || !current.is_contiguous()) {
    const Array given = std::exchange(current, call.environment->Scratch(dtype, current.shape()));
    Copy(given, current, call.splitter());
  }
  const std::vector<AxisMap> maps = ChangingAxes(call);
  for (const AxisMap &map : maps) {
    const size_t axis = std::ranges::find(order, map.axis) - order.begin();
    Extents shape = current.shape();
    shape[axis] = result.shape()[axis];
    const bool is_last = &map == &maps.back() && dtype == result.dtype() && result.is_contiguous();
    const Array next = is_last ? result : call.environment->Scratch(dtype, shape);
    ApplyFilter(call, MakeFilter(call, map, shape[axis]), axis, current, next);
    current = next;
  }
  if (rounds) {
    RoundInto(call, current, result);
  } else if (current.bytes() != result.bytes()) {
    Copy(current, result, call.splitter());
  }
  for (const AxisMap &map : maps) {
    if (Crops(call)) Extrapolate(call, map);
  }
}

}  // namespace

std::vector<AxisFilter> ResizeFilters(const Call &call) {
  Call on_host = call;
  on_host.environment = std::make_shared<Environment>();
  std::vector<AxisFilter> filters;
  for (const AxisMap &map : ChangingAxes(call)) {
    const auto [width, positions, weights] = MakeFilter(on_host, map, call.Out().shape()[map.axis]);
    filters.push_back({map.axis, width, {positions.begin(), positions.end()}, {weights.begin(), weights.end()}});
  }
  return filters;
}

KernelDefs ResizeKernels() {
  const auto kernel = [](std::string op) {
    return KernelDef{.op = std::move(op),
                     .dtypes = kNativeTypes | kHalfTypes,
                     .make = StridedKernel(Resize, ResizeSizes),
                     .layout = Layout::kLikeInput};
  };
  return {IF_KEPT(kernel, "onnx.Resize")};
}

}  // namespace mindspore::kernels
