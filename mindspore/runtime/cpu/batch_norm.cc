// Batch normalisation in training. oneDNN's adds up in float32, and so drifts on large batches.

#include <cmath>

#include "runtime/cpu/families.h"
#include "runtime/cpu/staging.h"
#include "runtime/cpu/vector_columns.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

/// The arrays of a call as matrices with a row for each pixel and a column for each channel.
class PixelRows {
 public:
  explicit PixelRows(const Call &call)
      : channels(call.In(0).shape()[1]),
        rows(call.In(0).size() / channels),
        call_(call),
        order_(ChannelsLast(call.In(0).rank())) {}

  const float *Operand(size_t i) const { return FloatsOf(call_, i, order_); }
  std::span<float> PerChannel() const { return call_.Scratch<float>(channels); }
  void Give(size_t result, int64_t channel, double value) const {
    call_.Out(result).data<float>()[channel * call_.Out(result).strides()[0]] = static_cast<float>(value);
  }

  /// The sum of `a` for each channel, and then that of `a*b`.
  std::span<const double> Moments(Centred a, Centred b) const {
    // The parts do not depend on the threads, so neither do the sums.
    const int64_t parts = std::clamp<int64_t>(rows / 64, 1, 32);
    const std::span<double> sums = call_.Scratch<double>(parts * 2 * channels);
    std::ranges::fill(sums, 0);
    kernels::ParallelFor(call_.splitter(), parts, rows / parts * channels, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t first = part * rows / parts;
        BestVectorColumns().add_up_moments(a.From(first * channels), b.From(first * channels),
                                           (part + 1) * rows / parts - first, channels, &sums[part * 2 * channels]);
      }
    });
    for (int64_t part = 1; part < parts; ++part) {
      for (int64_t i = 0; i < 2 * channels; ++i) sums[i] += sums[part * 2 * channels + i];
    }
    return sums.first(2 * channels);
  }

  /// Lets `write(offset, count, to)` fill `count` rows of the first result at a time.
  template <typename Write>
  void Fill(Write write) const {
    WriteInOrder(call_, order_, [&](const Array &result) {
      kernels::ParallelFor(call_.splitter(), rows, channels, [&](int64_t begin, int64_t end) {
        write(begin * channels, end - begin, result.data<float>() + begin * channels);
      });
    });
  }

  int64_t channels;
  int64_t rows;

 private:
  const Call &call_;
  kernels::Extents order_;
};

void TrainingBatchNorm(const Call &call) {
  if (call.In(0).size() == 0) return PortableKernel(call)->execute();
  const PixelRows pixels(call);
  const float *scale = FloatsOf(call, 1);
  const float *shift = FloatsOf(call, 2);
  const double epsilon = call.Attr<float>("epsilon");
  const auto count = static_cast<double>(pixels.rows);
  const std::span<float> centres = pixels.PerChannel(), factors = pixels.PerChannel();
  const Centred x{pixels.Operand(0), centres.data()};
  // Distances from the first pixel are small enough for the variance to take a single pass.
  for (int64_t c = 0; c < pixels.channels; ++c) centres[c] = std::isfinite(x.data[c]) ? x.data[c] : 0;
  const std::span<const double> sums = pixels.Moments(x, x);
  for (int64_t c = 0; c < pixels.channels; ++c) {
    const double offset = sums[c] / count;
    const double variance = sums[pixels.channels + c] / count - offset * offset;
    centres[c] = static_cast<float>(centres[c] + offset);
    factors[c] = static_cast<float>(scale[c] / std::sqrt(variance + epsilon));
    pixels.Give(1, c, centres[c]);
    pixels.Give(2, c, variance);
  }
  pixels.Fill([&](int64_t offset, int64_t rows, float *y) {
    BestVectorColumns().scale(x.From(offset), factors.data(), shift, rows, pixels.channels, y);
  });
}

void TrainingBatchNormGrad(const Call &call) {
  if (call.In(0).size() == 0) return PortableKernel(call)->execute();
  const PixelRows pixels(call);
  const float *scale = FloatsOf(call, 1);
  const float *variance = FloatsOf(call, 3);
  const double epsilon = call.Attr<float>("epsilon");
  const auto count = static_cast<double>(pixels.rows);
  const std::span<float> levels = pixels.PerChannel(), slopes = pixels.PerChannel(), factors = pixels.PerChannel();
  std::ranges::fill(levels, 0);
  const Centred x{pixels.Operand(0), FloatsOf(call, 2)};
  const Centred dy{pixels.Operand(4), levels.data()};
  const std::span<const double> sums = pixels.Moments(dy, x);
  for (int64_t c = 0; c < pixels.channels; ++c) {
    const double inverse = 1 / std::sqrt(variance[c] + epsilon);
    const double along = sums[pixels.channels + c] * inverse;
    levels[c] = static_cast<float>(sums[c] / count);
    slopes[c] = static_cast<float>(along * inverse / count);
    factors[c] = static_cast<float>(scale[c] * inverse);
    pixels.Give(1, c, along);
    pixels.Give(2, c, sums[c]);
  }
  pixels.Fill([&](int64_t offset, int64_t rows, float *dx) {
    BestVectorColumns().scale_residuals(dy.From(offset), x.From(offset), slopes.data(), factors.data(), rows,
                                        pixels.channels, dx);
  });
}

}  // namespace

std::vector<kernels::KernelDef> BatchNormKernels() {
  const auto kernel = [](std::string op, kernels::KernelFunction run) {
    return kernels::KernelDef{
      .op = std::move(op), .make = kernels::StridedKernel(run), .layout = kernels::Layout::kChannelsLast};
  };
  return {kernel("TrainingBatchNorm", TrainingBatchNorm), kernel("TrainingBatchNormGrad", TrainingBatchNormGrad)};
}

}  // namespace mindspore::runtime
