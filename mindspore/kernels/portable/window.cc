#include "kernels/copy.h"
#include "kernels/loop_nest.h"
#include "kernels/portable/families.h"
#include "kernels/portable/totals.h"
#include "kernels/scalar_types.h"
#include "kernels/window_geometry.h"
#include "utils/checked_math.h"

namespace mindspore::kernels {
namespace {

/// The part of one window that lies on the image.
class Overlap {
 public:
  Overlap(const WindowGeometry &geometry, int64_t window)
      : geometry_(geometry), origin_(geometry.rank()), first_(geometry.rank()), counts_(geometry.rank()) {
    for (size_t axis = geometry.rank(); axis-- > 0; window /= geometry.windows[axis]) {
      origin_[axis] = window % geometry.windows[axis] * geometry.strides[axis] - geometry.pads_before[axis];
      first_[axis] = TapsBefore(axis, 0);
      counts_[axis] = TapsBefore(axis, geometry.image[axis]) - first_[axis];
      padded_count_ *= TapsBefore(axis, geometry.image[axis] + geometry.pads_after[axis]);
    }
  }

  int64_t count() const { return SizeOf(counts_); }
  /// With the taps that lie on the padding.
  int64_t padded_count() const { return padded_count_; }

  /// Calls `visit(tap, position)` with flat positions in the kernel and in the image.
  template <typename Visit>
  void ForEach(Visit visit) const {
    Extents index(counts_.size(), 0);
    for (bool more = count() != 0; more; more = Advance(index, counts_)) {
      int64_t tap = 0;
      int64_t position = 0;
      for (size_t axis = 0; axis < index.size(); ++axis) {
        const int64_t k = first_[axis] + index[axis];
        tap = tap * geometry_.kernel[axis] + k;
        position = position * geometry_.image[axis] + origin_[axis] + k * geometry_.dilations[axis];
      }
      visit(tap, position);
    }
  }

 private:
  int64_t TapsBefore(size_t axis, int64_t position) const {
    return std::clamp<int64_t>(-FloorQuotient(origin_[axis] - position, geometry_.dilations[axis]), 0,
                               geometry_.kernel[axis]);
  }

  const WindowGeometry &geometry_;
  Extents origin_;
  Extents first_;
  Extents counts_;
  int64_t padded_count_ = 1;
};

/// Both convolutions relate the same three elements by the same weight, and differ in which of the two they add to.
template <bool kTransposed>
void Convolve(const Call &call) {
  const WindowGeometry geometry(call, kTransposed);
  const Array &image = kTransposed ? call.Out() : call.In(0);
  const Array &windowed = kTransposed ? call.In(0) : call.Out();
  const auto groups = call.Attr<int64_t>("group");
  const int64_t filters = windowed.shape()[1] / groups;
  const int64_t channels = image.shape()[1] / groups;
  const int64_t pixels = SizeOf(geometry.image);
  const int64_t windows = SizeOf(geometry.windows);
  const int64_t taps = SizeOf(geometry.kernel);

  Extents per_channel(image.rank() - 1, 1);
  per_channel[0] = call.Out().shape()[1];
  call.Has(2) ? Copy(call.In(2).Reshaped(per_channel), call.Out()) : Fill(call.Out(), 0);
  VisitFloat(image.dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), image.shape()[0] * groups, windows * taps * filters * channels,
                [&](int64_t begin, int64_t end) {
                  for (int64_t part = begin; part < end; ++part) {
                    const T *weights = call.In(1).data<T>() + part % groups * filters * channels * taps;
                    for (int64_t window = 0; window < windows; ++window) {
                      Overlap(geometry, window).ForEach([&](int64_t tap, int64_t position) {
                        for (int64_t filter = 0; filter < filters; ++filter) {
                          T &response = windowed.data<T>()[(part * filters + filter) * windows + window];
                          for (int64_t channel = 0; channel < channels; ++channel) {
                            T &pixel = image.data<T>()[(part * channels + channel) * pixels + position];
                            (kTransposed ? pixel : response) +=
                              weights[(filter * channels + channel) * taps + tap] * (kTransposed ? response : pixel);
                          }
                        }
                      });
                    }
                  }
                });
  });
}

/// Calls `pool(plane, overlap, at)` for each window of each channel. `at` is its position in the output.
template <typename Pool>
void ForEachWindow(const Call &call, const WindowGeometry &geometry, Pool pool) {
  const int64_t planes = call.In(0).shape()[0] * call.In(0).shape()[1];
  const int64_t windows = SizeOf(geometry.windows);
  ParallelFor(call.splitter(), windows, planes, [&](int64_t begin, int64_t end) {
    for (int64_t window = begin; window < end; ++window) {
      const Overlap overlap(geometry, window);
      for (int64_t plane = 0; plane < planes; ++plane) pool(plane, overlap, plane * windows + window);
    }
  });
}

int64_t ColumnMajor(int64_t position, const Extents &image) {
  int64_t flipped = 0;
  for (size_t axis = image.size(); axis-- > 0; position /= image[axis])
    flipped = flipped * image[axis] + position % image[axis];
  return flipped;
}

void MaxPool(const Call &call) {
  const WindowGeometry geometry(call, false);
  const int64_t pixels = SizeOf(geometry.image);
  const bool column_major = call.Flag("storage_order");
  VisitAmong<float, double, int8_t, uint8_t>(call.In(0).dtype(), [&]<typename T> {
    ForEachWindow(call, geometry, [&](int64_t plane, const Overlap &overlap, int64_t at) {
      const T *x = call.In(0).data<T>() + plane * pixels;
      int64_t best = -1;
      overlap.ForEach([&](int64_t /*tap*/, int64_t position) {
        if (best < 0 || x[position] > x[best] || IsNan(x[best])) best = position;
      });
      call.Out().data<T>()[at] = best < 0 ? std::numeric_limits<T>::lowest() : x[best];
      if (call.outputs.size() == 1) return;
      call.Out(1).data<int64_t>()[at] =
        best < 0 ? best : plane * pixels + (column_major ? ColumnMajor(best, geometry.image) : best);
    });
  });
}

void SumPool(const Call &call) {
  const WindowGeometry geometry(call, false);
  const int64_t pixels = SizeOf(geometry.image);
  const bool is_norm = call.op().HasAttr("p");
  const double p = is_norm ? static_cast<double>(call.Attr<int64_t>("p")) : 1;
  const bool with_padding = call.Flag("count_include_pad");
  VisitFloat(call.In(0).dtype(), [&]<typename T> {
    ForEachWindow(call, geometry, [&](int64_t plane, const Overlap &overlap, int64_t at) {
      const T *x = call.In(0).data<T>() + plane * pixels;
      TotalOf<T> total;
      overlap.ForEach([&](int64_t /*tap*/, int64_t position) {
        total.Add(is_norm ? std::pow(std::abs(x[position]), p) : x[position]);
      });
      const int64_t count = std::max<int64_t>(with_padding ? overlap.padded_count() : overlap.count(), 1);
      call.Out().data<T>()[at] = static_cast<T>(is_norm ? std::pow(total.Sum(), 1 / p) : total.Mean(count));
    });
  });
}

}  // namespace

KernelDefs WindowKernels() {
  constexpr TypeSet kBytes = {kNumberTypeInt8, kNumberTypeUInt8};
  return {
    IF_KEPT(Portable, "onnx.Conv", kWideFloatTypes, DenseKernel(Convolve<false>)),
    IF_KEPT(Portable, "onnx.ConvTranspose", kWideFloatTypes, DenseKernel(Convolve<true>)),
    IF_KEPT(Portable, "onnx.MaxPool", kWideFloatTypes | kBytes, DenseKernel(MaxPool)),
    IF_KEPT(Portable, "onnx.AveragePool", kWideFloatTypes, DenseKernel(SumPool)),
    IF_KEPT(Portable, "onnx.LpPool", kWideFloatTypes, DenseKernel(SumPool)),
  };
}

}  // namespace mindspore::kernels
