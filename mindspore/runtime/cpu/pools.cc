// oneDNN's pools would turn -inf into the lowest finite number, and add up in float32 however large the window.

#include "runtime/cpu/pools.h"

#include "runtime/cpu/families.h"
#include "runtime/cpu/staging.h"
#include "runtime/cpu/vector_pools.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

class PoolKernel final : public kernels::Kernel {
 public:
  enum class Kind : uint8_t { kMax, kAverage, kMaxGradient };

  PoolKernel(Call call, Kind kind) : Kernel(std::move(call)), kind_(kind) {}

  void prepare() override {
    constexpr size_t kMaxRank = 5;
    const Call &c = call();
    const Array &windowed = kind_ == Kind::kMaxGradient ? c.In(1) : c.Out();
    const bool fits =
      c.outputs.size() == 1 && windowed.rank() <= kMaxRank && c.In(0).size() != 0 && windowed.size() != 0;
    portable_ = fits && Plan({c, c.In(0), windowed, nullptr}) ? nullptr : PortableKernel(c);
  }

 private:
  bool Plan(const kernels::WindowGeometry &geometry) {
    double taps = 1;
    for (const int64_t size : geometry.kernel) taps *= static_cast<double>(size);
    if (taps > VectorPools::kMaxTaps || !AllWindowsMeetImage(geometry)) return false;
    windows_ = Windows::Of(geometry, call().In(0).shape()[1]);
    channels_last_ = ChannelsLast(call().In(0).rank());
    line_cost_ = windows_.counts[2] * windows_.channels * static_cast<int64_t>(taps) / 2;
    with_padding_ = call().Flag("count_include_pad");
    return true;
  }

  void Run() const override {
    if (portable_ != nullptr) return portable_->execute();
    const float *images = FloatsOf(call(), 0, channels_last_);
    WriteInOrder(call(), channels_last_, [&](const Array &result) {
      kind_ == Kind::kMaxGradient ? Spread(images, result.data<float>()) : Pool(images, result.data<float>());
    });
  }

  int64_t batch() const { return call().In(0).shape()[0]; }
  int64_t lines_per_image() const { return windows_.counts[0] * windows_.counts[1]; }

  void Pool(const float *images, float *result) const {
    kernels::ParallelFor(call().splitter(), batch() * lines_per_image(), line_cost_, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        kind_ == Kind::kMax ? BestVectorPools().maxima(windows_, images, line, result)
                            : BestVectorPools().means(windows_, images, line, with_padding_, result);
      }
    });
  }

  /// An image at a time, since windows overlap.
  void Spread(const float *images, float *dx) const {
    const float *dy = FloatsOf(call(), 1, channels_last_);
    const int64_t size = call().In(0).size() / batch();
    kernels::ParallelFor(call().splitter(), batch(), size, [&](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        std::fill_n(dx + image * size, size, 0);
        for (int64_t line = image * lines_per_image(); line < (image + 1) * lines_per_image(); ++line)
          BestVectorPools().spread_to_maxima(windows_, images, dy, line, dx);
      }
    });
  }

  Kind kind_;
  Windows windows_;
  kernels::Extents channels_last_;
  int64_t line_cost_ = 0;
  bool with_padding_ = false;
  std::unique_ptr<Kernel> portable_;
};

}  // namespace

bool AllWindowsMeetImage(const kernels::WindowGeometry &geometry) {
  for (size_t axis = 0; axis < geometry.rank(); ++axis) {
    const int64_t padding = std::max(geometry.pads_before[axis], geometry.Overhang(axis));
    if (geometry.dilations[axis] != 1 || padding >= geometry.kernel[axis]) return false;
  }
  return true;
}

std::vector<kernels::KernelDef> PoolKernels() {
  using enum PoolKernel::Kind;
  const auto kernel = [](std::string op, PoolKernel::Kind kind) {
    return kernels::KernelDef{.op = std::move(op),
                              .make = [kind](Call call) { return std::make_unique<PoolKernel>(std::move(call), kind); },
                              .layout = kernels::Layout::kChannelsLast};
  };
  return {kernel("onnx.MaxPool", kMax), kernel("onnx.AveragePool", kAverage), kernel("MaxPoolInputGrad", kMaxGradient)};
}

}  // namespace mindspore::runtime
