#include "kernels/window_geometry.h"
#include "runtime/cpu/packed_products.h"
#include "runtime/cpu/product_target.h"
#include "runtime/cpu/window_tiles.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

class ConvolutionRunner final : public kernels::Kernel {
 public:
  ConvolutionRunner(Call call, std::shared_ptr<PackedWeights> weights, std::shared_ptr<PackedWeights> points,
                    const fused::Convolution &convolution)
      : Kernel(std::move(call)),
        weights_(std::move(weights)),
        points_(std::move(points)),
        finisher_(convolution.epilogue),
        convolution_{convolution.op},
        is_transposed_(convolution.is_transposed()) {
    weights_->Update(this->call().splitter());
    if (points_ != nullptr) points_->Update(this->call().splitter());
  }

  void prepare() override {
    const Array filters(kNumberTypeFloat32, weights_->weight().shape());
    const Array &input = call().In(0);
    const kernels::WindowGeometry geometry(convolution_, is_transposed_ ? call().Out() : input,
                                           is_transposed_ ? input : call().Out(), &filters);
    windows_ = Windows::Of(geometry, input.shape()[1]);
    channels_last_ = ChannelsLast(filters.rank());
    zeros_.resize(windows_.kernel[2] * windows_.channels);
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    weights_->Update(c.splitter());
    const float *images = FloatsOf(c, 0, channels_last_);
    WriteInOrder(c, channels_last_, [&](const Array &result) {
      const Target target(c, finisher_, weights_->columns(), 0, result, channels_last_);
      if (weights_->form() == PackedWeights::Form::kDepthwise) return Filter(images, result, target);
      if (TakesWinograd()) return ConvolveByWinograd(c, images, windows_, *points_, *weights_, target);
      windows_.is_pointwise() && !weights_->is_narrow() ? MultiplyPixels(images, target)
                                                        : MultiplyWindows(images, target);
    });
  }

  Sharing SharingFor(const Target &target, int64_t most_rows = INT64_MAX) const {
    return {call().Out().size() / target.columns, CeilDiv(target.columns, BestPanelFunctions().panel_width),
            weights_->depth(), is_transposed_, most_rows};
  }

  void MultiplyPixels(const float *images, const Target &target) const {
    const int64_t depth = weights_->depth();
    SharingFor(target).Run(call(), [&] {
      return [&](const Share &share) {
        target.ForEachPanel(share, [&](int64_t column, int64_t used) {
          const int64_t offset = share.first * target.columns + column;
          BestPanelFunctions().multiply({images + share.first * depth, depth, share.count, depth,
                                         weights_->Panel(column), used, target.result + offset, target.columns,
                                         target.finish.From(offset, column)});
        });
      };
    });
  }

  void MultiplyWindows(const float *images, const Target &target) const {
    constexpr int64_t kMaxSegments = 1 << 16;
    // The zeros of the padding would make NaNs of weights that are not finite.
    const WindowTiler::Job job{windows_,       is_transposed_, images,
                               target.columns, zeros_.data(),  weights_->is_ordinary() ? Segment::kRows : 1};
    const Sharing sharing = SharingFor(target, CeilDiv(kMaxSegments, SizeOf(windows_.kernel)));
    const auto multiply =
      weights_->is_narrow() ? BestPanelFunctions().multiply_by_columns : BestPanelFunctions().multiply_tiles;
    const int64_t down = target.columns * (is_transposed_ ? windows_.strides[2] : 1);
    ThreadRooms rooms(call(), WindowTiler::RoomFor(job, sharing.block));
    sharing.Run(call(), [&] {
      return [&, tiler = WindowTiler(job, sharing.block, rooms.Take()),
              tiles = std::span<const RowTile>()](const Share &share) mutable {
        if (share.has_new_rows) tiles = tiler.TilesOf(share.first, share.count);
        target.ForEachPanel(share, [&](int64_t column, int64_t used) {
          multiply({tiles, weights_->depth(), weights_->Panel(column), used, target.result + column, down,
                    target.finish.From(column, column)});
        });
      };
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
    kernels::ParallelFor(
      call().splitter(), result.size() / length, length * weights_->depth() / 2, [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          BestPanelFunctions().filter(windows_, images, weights_->Panel(0), line, target.result, target.finish);
          target.Activate(line * length, windows_.counts[2], windows_.channels);
        }
      });
  }

  std::shared_ptr<PackedWeights> weights_;
  std::shared_ptr<PackedWeights> points_;
  Finisher finisher_;
  Call convolution_;
  bool is_transposed_;
  Windows windows_;
  kernels::Extents channels_last_;
  std::vector<float> zeros_;
};

}  // namespace

kernels::KernelDef ConvolutionKernel(std::shared_ptr<PackedWeights> weights, std::shared_ptr<PackedWeights> points,
                                     const fused::Convolution &convolution) {
  return {
    .make = [weights = std::move(weights), points = std::move(points), convolution](
              Call call) { return std::make_unique<ConvolutionRunner>(std::move(call), weights, points, convolution); },
    .layout = kernels::Layout::kChannelsLast};
}

}  // namespace mindspore::runtime
