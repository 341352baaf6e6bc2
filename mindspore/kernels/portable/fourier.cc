#include <bit>
#include <complex>
#include <numbers>
#include <variant>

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
    reversed_ = call.Scratch<size_t>(static_cast<int64_t>(padded));
    reversed_[0] = 0;
    for (size_t i = 1; i < padded; ++i) reversed_[i] = reversed_[i / 2] / 2 + i % 2 * (padded / 2);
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

  /// How many numbers `Run` needs.
  size_t room() const { return reversed_.size(); }

  /// Transforms the first of them in place.
  void Run(std::span<Complex> work) const {
    if (chirp_.empty()) return PowerOfTwo(work);
    for (size_t k = 0; k < work.size(); ++k) work[k] = k < length_ ? Product(work[k], chirp_[k]) : Complex();
    PowerOfTwo(work);
    // Conjugates on both sides make the second transform the inverse one.
    for (size_t k = 0; k < work.size(); ++k) work[k] = std::conj(Product(work[k], filter_[k]));
    PowerOfTwo(work);
    for (size_t k = 0; k < length_; ++k) work[k] = Product(std::conj(work[k]), chirp_[k]);
  }

 private:
  void PowerOfTwo(std::span<Complex> x) const {
    for (size_t i = 1; i < x.size(); ++i) {
      if (i < reversed_[i]) std::swap(x[i], x[reversed_[i]]);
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
  /// Each position with its bits in reverse.
  std::span<size_t> reversed_;
  std::span<Complex> roots_;
  std::span<Complex> chirp_;
  std::span<Complex> filter_;
};

/// The same for an even number of real values, as a transform of half as many complex ones.
class RealTransform {
 public:
  RealTransform(const Call &call, size_t length)
      : half_(call, length / 2), roots_(call.Scratch<Complex>(static_cast<int64_t>(length / 2))) {
    for (size_t k = 0; k < roots_.size(); ++k) roots_[k] = Root(k, length);
  }

  size_t room() const { return 2 * roots_.size() + half_.room(); }

  void Run(std::span<Complex> work) const {
    const size_t half = roots_.size();
    const std::span<Complex> pairs = work.subspan(2 * half);
    for (size_t k = 0; k < half; ++k) pairs[k] = {work[2 * k].real(), work[2 * k + 1].real()};
    half_.Run(pairs);
    for (size_t k = 0; k < half; ++k) {
      const Complex mirror = std::conj(pairs[k == 0 ? 0 : half - k]);
      const Complex even = (pairs[k] + mirror) * 0.5;
      const Complex odd = Product(Product(pairs[k] - mirror, {0, -0.5}), roots_[k]);
      work[k] = even + odd;
      work[half + k] = even - odd;
    }
  }

 private:
  Transform half_;
  std::span<Complex> roots_;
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
  using Either = std::variant<Transform, RealTransform>;
  const bool is_real_and_even = x_shape[last] == 1 && length % 2 == 0;
  const Either transform = is_real_and_even ? Either(RealTransform(call, length)) : Either(Transform(call, length));
  VisitFloat(call.Out().dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), to.count(), 8 * length, [&](int64_t begin, int64_t end) {
      std::vector<Complex> values(std::visit([](const auto &chosen) { return chosen.room(); }, transform));
      for (int64_t lane = begin; lane < end; ++lane) {
        std::fill(values.begin() + given, values.begin() + length, Complex());
        const T *x = call.In(0).data<T>() + from.At(lane, 0) * x_shape[last];
        for (int64_t k = 0; k < given; ++k, x += from.inner * x_shape[last]) {
          // A bin that is its own mirror image is real, whatever its second part holds.
          const bool is_real = x_shape[last] == 1 || (mirrored && (k == 0 || 2 * k == length));
          values[k] = {x[0], is_real ? 0 : sign * x[1]};
          if (mirrored && k != 0) values[length - k] = std::conj(values[k]);
        }
        std::visit([&](const auto &chosen) { chosen.Run(values); }, transform);
        T *y = call.Out().data<T>() + to.At(lane, 0) * y_shape[last];
        for (int64_t k = 0; k < to.length; ++k, y += to.inner * y_shape[last]) {
          y[0] = static_cast<T>(values[k].real() * scale);
          if (!mirrored) y[1] = static_cast<T>(values[k].imag() * scale * sign);
        }
      }
    });
  });
}

}  // namespace

KernelDefs FourierKernels() { return {IF_KEPT(Portable, "onnx.DFT", kWideFloatTypes, DenseKernel(Dft))}; }

}  // namespace mindspore::kernels
