#include <numbers>
#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "utils/checked_math.h"

namespace mindspore::kernels {
namespace {

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

/// Triangular filters, evenly spaced in mels, each of which reaches to the peaks of its neighbours.
class FilterBank {
 public:
  explicit FilterBank(const Call &call) : filters_(call.Attr<int64_t>("filter_bank_channel_num")) {
    const double lower = call.Attr<float>("freq_lower_limit");
    const double upper = call.Attr<float>("freq_upper_limit");
    const int64_t bins = call.In(0).shape()[2];
    if (call.In(1).size() != 1) {
      throw ValueError(fmt::format("sample_rate must have one element, but has {}", call.In(1).size()));
    }
    const double rate = call.Number(1);
    if (!(rate > 0 && std::isfinite(rate)))
      throw ValueError(fmt::format("sample_rate must be positive, but is {}", rate));
    if (!(0 <= lower && lower < upper && std::isfinite(upper))) {
      throw ValueError(fmt::format("the frequency limits must rise from 0 or more, but are {} and {}", lower, upper));
    }
    if (bins < 2) throw ValueError(fmt::format("spectrogram must have 2 bins or more, but has {}", bins));

    const double bin_width = rate / 2 / static_cast<double>(bins - 1);
    const double spacing = (Mel(upper) - Mel(lower)) / (static_cast<double>(filters_) + 1);
    places_ = call.Scratch<double>(bins);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double hertz = static_cast<double>(bin) * bin_width;
      // As in HTK, the bin nearest to the lower limit is left out.
      const bool inside = hertz > lower + bin_width / 2 && hertz <= upper;
      places_[bin] = inside ? (Mel(hertz) - Mel(lower)) / spacing : 0;
    }
  }

  /// The logarithm of what each filter lets through of the magnitudes.
  template <typename T>
  void Apply(const T *powers, std::span<double> energies) const {
    constexpr double kLeastEnergy = 1e-12;
    std::ranges::fill(energies, 0);
    for (size_t bin = 0; bin < places_.size(); ++bin) {
      if (places_[bin] == 0) continue;
      const auto above = static_cast<int64_t>(places_[bin]);
      const double share = places_[bin] - static_cast<double>(above);
      const double magnitude = std::sqrt(static_cast<double>(powers[bin]));
      if (above >= 1 && above <= filters_) energies[above - 1] += (1 - share) * magnitude;
      if (above < filters_) energies[above] += share * magnitude;
    }
    for (double &energy : energies) energy = std::log(std::max(energy, kLeastEnergy));
  }

 private:
  int64_t filters_;
  /// Where each bin lies on a scale on which filter `i` peaks at `i + 1`; 0 outside the limits.
  std::span<double> places_;
};

/// The first `rows` rows of HTK's DCT-II, which scales the first like all others.
std::span<double> CosineBasis(const Call &call, int64_t rows, int64_t columns) {
  const std::span<double> basis = call.Scratch<double>(CheckedMul(rows, columns));
  const auto length = static_cast<double>(columns);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const double angle = std::numbers::pi * static_cast<double>(row) * (static_cast<double>(column) + 0.5) / length;
      basis[row * columns + column] = std::sqrt(2 / length) * std::cos(angle);
    }
  }
  return basis;
}

void Mfcc(const Call &call) {
  const auto filters = call.Attr<int64_t>("filter_bank_channel_num");
  const int64_t coefficients = call.Out().shape()[2];
  if (filters < coefficients) {
    throw ValueError(fmt::format("the attribute filter_bank_channel_num must be dct_coeff_num, {}, or more, but is {}",
                                 coefficients, filters));
  }
  const FilterBank bank(call);
  const std::span<double> basis = CosineBasis(call, coefficients, filters);
  const std::span<double> energies = call.Scratch<double>(filters);
  VisitFloat(call.Out().dtype(), [&]<typename T> {
    for (int64_t frame = 0; frame < call.Out().size() / coefficients; ++frame) {
      bank.Apply(call.In(0).data<T>() + frame * call.In(0).shape()[2], energies);
      for (int64_t i = 0; i < coefficients; ++i) {
        call.Out().data<T>()[frame * coefficients + i] =
          static_cast<T>(std::inner_product(energies.begin(), energies.end(), basis.begin() + i * filters, 0.0));
      }
    }
  });
}

void MelWeightMatrix(const Call &call) {
  const int64_t bins = call.Out().shape()[0];
  const int64_t bands = call.Out().shape()[1];
  const double lower = call.Number(3);
  const double upper = call.Number(4);
  const double spacing = (Mel(upper) - Mel(lower)) / static_cast<double>(bands + 2);
  const std::span<int64_t> edges = call.Scratch<int64_t>(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = 700 * std::expm1((Mel(lower) + static_cast<double>(i) * spacing) / 1127);
    const double bin = std::floor((call.Number(1) + 1) * hertz / call.Number(2));
    // The last edge is no peak, so it may lie just past the bins.
    if (!(0 <= lower && lower <= upper && bin < static_cast<double>(i <= bands ? bins : bins + 1))) {
      throw ValueError(fmt::format("the frequencies must rise from 0 to half of the sample rate {}, but are {} and {}",
                                   call.Number(2), lower, upper));
    }
    edges[i] = static_cast<int64_t>(std::max(bin, 0.0));
  }
  const Array weights = call.environment->Scratch(kNumberTypeFloat64, call.Out().shape());
  Fill(weights, 0);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = edges[band + 1];
    weights.data<double>()[peak * bands + band] = 1;
    for (int64_t bin = edges[band] + 1; bin < edges[band + 2]; ++bin) {
      const int64_t foot = edges[bin <= peak ? band : band + 2];
      weights.data<double>()[bin * bands + band] = static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
  }
  Copy(weights, call.Out());
}

}  // namespace

KernelDefs SignalKernels() {
  return {IF_KEPT(Portable, "onnx.MelWeightMatrix", kIntegerTypes, DenseKernel(MelWeightMatrix)),
          IF_KEPT(Portable, "Mfcc", kWideFloatTypes, DenseKernel(Mfcc))};
}

}  // namespace mindspore::kernels
