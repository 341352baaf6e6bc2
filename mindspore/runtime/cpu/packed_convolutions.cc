#include "kernels/window_geometry.h"
#include "runtime/cpu/product_target.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// For weights that are not all finite. The taps on the padding are left out, since its zeros would make NaNs of them.
void ConvolveWithoutPadding(const Call &call, const float *images, const Windows &windows, const Target &target) {
  const PanelFunctions &functions = BestPanelFunctions();
  const PackedWeights &weights = *target.product->weights;
  const int64_t columns = target.columns();
  const int64_t depth = weights.depth();
  const int64_t taps = depth / windows.channels;
  // The same windows on an image of ones tell which taps lie on it.
  Windows plane = windows;
  plane.channels = 1;
  const std::span<float> ones = call.Scratch<float>(SizeOf(windows.image));
  std::ranges::fill(ones, 1);
  ThreadRooms tap_rooms(call, taps);
  ThreadRooms row_rooms(call, depth);
  ThreadRooms panel_rooms(call, depth * functions.panel_width);
  kernels::ParallelFor(call.splitter(), call.Out().size() / columns, depth * columns, [&](int64_t begin, int64_t end) {
    float *inside = tap_rooms.Take();
    float *row = row_rooms.Take();
    float *kept = panel_rooms.Take();
    for (int64_t window = begin; window < end; ++window) {
      functions.gather(plane, ones.data(), window % SizeOf(windows.counts), 1, inside);
      functions.gather(windows, images, window, 1, row);
      for (int64_t column = 0; column < columns; column += functions.panel_width) {
        const int64_t length = windows.channels * weights.WidthOf(column);
        std::copy_n(weights.Panel(column), taps * length, kept);
        for (int64_t tap = 0; tap < taps; ++tap) {
          if (inside[tap] == 0) std::fill_n(kept + tap * length, length, 0);
        }
        const int64_t offset = window * columns + column;
        functions.multiply({row, depth, 1, depth, kept, std::min(functions.panel_width, columns - column),
                            target.result + offset, columns, target.finish.From(offset, column)});
      }
      target.Activate(window * columns, 1, columns);
    }
  });
}

class ConvolutionRunner final : public kernels::Kernel {
 public:
  ConvolutionRunner(Call call, PackedProduct product, std::shared_ptr<PackedWeights> points,
                    std::shared_ptr<const ops::BoundOp> convolution)
      : Kernel(std::move(call)),
        product_(std::move(product)),
        points_(std::move(points)),
        convolution_{std::move(convolution)} {
    product_.weights->Update(this->call().splitter());
    if (points_ != nullptr) points_->Update(this->call().splitter());
  }

  void prepare() override {
    const Array filters(kNumberTypeFloat32, product_.weights->weight().shape());
    windows_ =
      Windows::Of(kernels::WindowGeometry(convolution_, call().In(0), call().Out(), &filters), call().In(0).shape()[1]);
    channels_last_ = ChannelsLast(filters.rank());
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const float *images = FloatsOf(c, 0, channels_last_);
    WriteInOrder(c, channels_last_, [&](const Array &result) {
      const Target target(c, product_, 0, result, channels_last_);
      if (product_.weights->form() == PackedWeights::Form::kDepthwise) return Filter(images, result, target);
      const Windows ones;
      const bool is_pointwise =
        windows_.kernel == ones.kernel && windows_.strides == ones.strides && windows_.counts == windows_.image;
      if (!is_pointwise && !product_.weights->is_ordinary()) return ConvolveWithoutPadding(c, images, windows_, target);
      if (TakesWinograd()) return ConvolveByWinograd(c, images, windows_, *points_, target);
      MultiplyAll(c, images, result.size() / target.columns(), is_pointwise ? nullptr : &windows_, {&target, 1});
    });
  }

  bool TakesWinograd() const {
    // On a smaller image too much of the tiles lies outside it.
    constexpr int64_t kMinSide = 4;
    if (points_ == nullptr || std::min(windows_.image[1], windows_.image[2]) < kMinSide) return false;
    points_->Update(call().splitter());
    return points_->is_ordinary();
  }

  void Filter(const float *images, const Array &result, const Target &target) const {
    const int64_t length = windows_.counts[2] * windows_.channels;
    kernels::ParallelFor(call().splitter(), result.size() / length, length * product_.weights->depth() / 2,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t line = begin; line < end; ++line) {
                             BestPanelFunctions().filter(windows_, images, product_.weights->Panel(0), line,
                                                         target.result, target.finish);
                             target.Activate(line * length, windows_.counts[2], windows_.channels);
                           }
                         });
  }

  PackedProduct product_;
  std::shared_ptr<PackedWeights> points_;
  Call convolution_;
  Windows windows_;
  kernels::Extents channels_last_;
};

}  // namespace

kernels::KernelDef ConvolutionKernel(PackedProduct product, std::shared_ptr<PackedWeights> points,
                                     std::shared_ptr<const ops::BoundOp> convolution) {
  return {
    .make = [product = std::move(product), points = std::move(points), convolution = std::move(convolution)](
              Call call) { return std::make_unique<ConvolutionRunner>(std::move(call), product, points, convolution); },
    .layout = kernels::Layout::kChannelsLast};
}

}  // namespace mindspore::runtime
