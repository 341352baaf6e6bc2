#include <bit>
#include <complex>
#include <numbers>

#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

using Complex = std::complex<double>;

/// `operator*` calls a library function, to treat infinities specially.
Complex Product(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// `exp(-2 pi i * part / whole)`
Complex Root(size_t part, size_t whole) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

/// The forward transform of one length, in O(n log n). A length that is no power of two becomes a convolution with a
/// chirp (Bluestein's algorithm), which transforms of such a power compute.
class Transform {
 public:
  Transform(const Call &call, size_t length) : length_(length) {
    const size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
    const auto scratch = [&](size_t count) { return call.Scratch<Complex>(static_cast<int64_t>(count)); };
    work_ = scratch(padded);
    roots_ = scratch(padded / 2);
    for (size_t k = 0; k < roots_.size(); ++k) roots_[k] = Root(k, padded);
    if (padded == length) return;
    chirp_ = scratch(length);
    filter_ = scratch(padded);
    std::ranges::fill(filter_, Complex());
    for (size_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
      chirp_[k] = Root(square, 2 * length);
      filter_[k] = filter_[(padded - k) % padded] = std::conj(chirp_[k]) / static_cast<double>(padded);
    }
    PowerOfTwo(filter_);
  }

  /// What `Run` transforms in place.
  std::span<Complex> values() const { return work_.first(length_); }

  void Run() const {
    if (chirp_.empty()) return PowerOfTwo(work_);
    for (size_t k = 0; k < work_.size(); ++k) work_[k] = k < length_ ? Product(work_[k], chirp_[k]) : Complex();
    PowerOfTwo(work_);
    // Conjugates on both sides make the second transform the inverse one.
    for (size_t k = 0; k < work_.size(); ++k) work_[k] = std::conj(Product(work_[k], filter_[k]));
    PowerOfTwo(work_);
    for (size_t k = 0; k < length_; ++k) work_[k] = Product(std::conj(work_[k]), chirp_[k]);
  }

 private:
  void PowerOfTwo(std::span<Complex> x) const {
    for (size_t i = 1, reversed = 0; i < x.size(); ++i) {
      size_t bit = x.size() / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(x[i], x[reversed]);
    }
    for (size_t half = 1; half < x.size(); half *= 2) {
      const size_t step = roots_.size() / half;
      for (size_t start = 0; start < x.size(); start += 2 * half) {
        for (size_t k = 0; k < half; ++k) {
          const Complex odd = Product(x[start + half + k], roots_[k * step]);
          x[start + half + k] = x[start + k] - odd;
          x[start + k] += odd;
        }
      }
    }
  }

  size_t length_;
  std::span<Complex> work_;
  std::span<Complex> roots_;
  std::span<Complex> chirp_;
  std::span<Complex> filter_;
};

void Dft(const Call &call) {
  const IntSpan x_shape = call.In(0).shape();
  const IntSpan y_shape = call.Out().shape();
  if (std::ranges::count(y_shape, 0) != 0) return;
  const size_t last = x_shape.size() - 1;
  const size_t axis = AxisIndex(call.Has(2) ? call.Ints(2)[0] : -2, x_shape.size());
  const Lanes from(x_shape.first(last), axis);
  const Lanes to(y_shape.first(last), axis);
  const bool inverse = call.Flag("inverse");
  const bool mirrored = inverse && call.Flag("onesided");
  const int64_t length = call.Has(1) ? call.Ints(1)[0] : mirrored ? to.length : from.length;
  const int64_t given = std::min(from.length, mirrored ? length / 2 + 1 : length);
  // The inverse is the conjugate of the transform of the conjugate.
  const double sign = inverse ? -1 : 1;
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  const Transform transform(call, length);
  const std::span<Complex> values = transform.values();
  VisitFloat(call.Out().dtype(), [&]<typename T> {
    for (int64_t lane = 0; lane < to.count(); ++lane) {
      std::ranges::fill(values, Complex());
      for (int64_t k = 0; k < given; ++k) {
        const T *parts = call.In(0).data<T>() + from.At(lane, k) * x_shape[last];
        // A bin that is its own mirror image is real, whatever its second part holds.
        const bool is_real = x_shape[last] == 1 || (mirrored && (k == 0 || 2 * k == length));
        values[k] = {parts[0], is_real ? 0 : sign * parts[1]};
        if (mirrored && k != 0) values[length - k] = std::conj(values[k]);
      }
      transform.Run();
      for (int64_t k = 0; k < to.length; ++k) {
        T *parts = call.Out().data<T>() + to.At(lane, k) * y_shape[last];
        parts[0] = static_cast<T>(values[k].real() * scale);
        if (!mirrored) parts[1] = static_cast<T>(values[k].imag() * scale * sign);
      }
    }
  });
}

}  // namespace

KernelDefs FourierKernels() { return {IF_KEPT(Portable, "onnx.DFT", kWideFloatTypes, DenseKernel(Dft))}; }

}  // namespace mindspore::kernels
