#include <fmt/ranges.h>

#include "kernels/window_geometry.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/map.h"

namespace mindspore::runtime::cuda {
namespace {

/// The words of a `WindowAxis` of source/windows.cuh.
constexpr size_t kAxisNumbers = 9;

/// `array` with the sizes of `shape`, standing still along the last `spatial` axes.
Array Planes(const Array &array, IntSpan shape, size_t spatial) {
  Extents strides = array.strides();
  std::fill(strides.end() - spatial, strides.end(), 0);
  return array.Reinterpreted(array.dtype(), shape, strides);
}

/// Runs over the positions of its first result. In the body, `point` is the position, `x0` and `x1` are the planes of
/// the image and of the windows, and `x2` numbers the planes.
class WindowMap {
 public:
  WindowMap(const Call &call, std::string_view body) : map_(FormOf(call, body)) {}

  void Run(const Call &call, const Array &image, const Array &windows) const {
    const kernels::WindowGeometry g(call, image, windows, nullptr);
    const IntSpan shape = call.Out().shape();
    std::vector<Array> arrays;
    for (const Array *output : call.outputs) arrays.push_back(*output);
    Extents planes(shape.size(), 1);
    std::copy_n(shape.begin(), 2, planes.begin());
    arrays.insert(arrays.end(), {Planes(image, shape, g.rank()), Planes(windows, shape, g.rank()), Counter(planes)});
    Extents numbers;
    for (size_t i = 0; i < g.rank(); ++i) {
      arrays.push_back(CounterAlong(shape, 2 + i));
      numbers.insert(numbers.end(), {g.image[i], g.windows[i], g.kernel[i], g.strides[i], g.dilations[i],
                                     g.pads_before[i], g.pads_after[i], StepOf(image, 2 + i), StepOf(windows, 2 + i)});
    }
    map_.Run(PointersTo(arrays), numbers);
  }

 private:
  static Map::Form FormOf(const Call &call, std::string_view body) {
    const size_t rank = call.op().IntsAttr("kernel_shape").size();
    std::vector<std::string> point;
    point.reserve(rank);
    for (size_t i = 0; i < rank; ++i) point.push_back(fmt::format("x{}", 3 + i));
    Map::Form form{.operands = std::vector(3 + rank, kPlace),
                   .numbers = rank * kAxisNumbers,
                   .header = "windows.cuh",
                   .packs = false};
    for (const Array *output : call.outputs) form.results.push_back(output->dtype());
    form.body = fmt::format("using T = {};\nconstexpr int kRank = {};\nconst Point<kRank> point = {{{{{}}}}};\n{}",
                            TypeName(call.Out().dtype()), rank, fmt::join(point, ", "), body);
    return form;
  }

  Map map_;
};

Runner MaxPool(const Call &call) {
  // As on the CPU, a window that misses the image gives the lowest finite number of the wide type.
  const TypeId wide = WideType(call.Out().dtype());
  const WindowMap map(call, fmt::format("const Largest<T> largest(x0, Window<kRank>(numbers, point), {});\n"
                                        "const auto y0 = largest.value;\nconst Index y1 = largest.position < 0 ? -1 : "
                                        "x2 * Pixels<kRank>(numbers) + largest.position;",
                                        wide == kNumberTypeFloat32   ? "-0x1.FFFFFEp127F"
                                        : wide == kNumberTypeFloat64 ? "-0x1.FFFFFFFFFFFFFp1023"
                                                                     : "Lowest<T>()"));
  return [map](const Call &c) { map.Run(c, c.In(0), c.Out()); };
}

bool CountsRowMajor(const Call &call) { return !call.Flag("storage_order"); }

Runner AveragePool(const Call &call) {
  const WindowMap map(
    call,
    fmt::format(
      "const Window<kRank> window(numbers, point);\nconst auto y0 = WindowSum<T>(x0, window) / window.Divisor({});",
      call.Flag("count_include_pad")));
  return [map](const Call &c) { map.Run(c, c.In(0), c.Out()); };
}

Runner PoolGradient(const Call &call, std::string_view share) {
  const WindowMap map(
    call,
    fmt::format("const auto y0 = Spread<T>(numbers, x1, point, [&](const Window<kRank> &window) {{ return {}; }});",
                share));
  return [map](const Call &c) { map.Run(c, c.In(0), c.In(1)); };
}

Runner MaxPoolGradient(const Call &call) {
  return PoolGradient(call, "Largest<T>(x0, window, 0).position == FlatPosition(numbers, point)");
}

Runner AveragePoolGradient(const Call &call) {
  return PoolGradient(call, fmt::format("window.Divisor({})", call.Flag("count_include_pad")));
}

template <bool kMean>
Runner AdaptivePool(const Call &call) {
  const TypeId dtype = call.Out().dtype();
  const Map map({{dtype},
                 {kPlace, kPlace, kPlace},
                 fmt::format("const auto y0 = AdaptivePool<{}, {}>(numbers, x0, x1, x2);", TypeName(dtype), kMean),
                 6,
                 "windows.cuh",
                 false});
  return [map](const Call &c) {
    const Array &x = c.In(0);
    const IntSpan shape = c.Out().shape();
    const size_t rows = x.rank() - 2;
    const size_t columns = x.rank() - 1;
    map.Run({c.Out(), Planes(x, shape, 2), CounterAlong(shape, rows), CounterAlong(shape, columns)},
            std::array{x.shape()[rows], shape[rows], StepOf(x, rows), x.shape()[columns], shape[columns],
                       StepOf(x, columns)});
  };
}

}  // namespace

OpKernels PoolKernels() {
  using enum kernels::Layout;
  return {
    {Defined("onnx.MaxPool", kFloatTypes | TypeSet{kNumberTypeInt8, kNumberTypeUInt8}, MaxPool, kLikeInput), 0,
     CountsRowMajor},
    {Defined("onnx.AveragePool", kFloatTypes, AveragePool, kLikeInput)},
    {Defined("MaxPoolInputGrad", kFloatTypes, MaxPoolGradient, kLikeInput)},
    {Defined("AveragePoolInputGrad", kFloatTypes, AveragePoolGradient, kLikeInput)},
    {Defined("AdaptiveAvgPool2D", kFloatTypes, AdaptivePool<true>, kLikeInput), From(1)},
    {Defined("AdaptiveMaxPool2D", kFloatTypes, AdaptivePool<false>, kLikeInput), From(1)},
  };
}

}  // namespace mindspore::runtime::cuda
