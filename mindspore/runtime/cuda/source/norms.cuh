#pragma once

// Softmax, normalisations and their gradients. The comments list the arrays.

#include "reductions.cuh"

/// x, y
template <typename T, bool kLogarithm, typename Arguments>
void Softmax(const Arguments &arguments) {
  using W = Wide<T>;
  const Team<Arguments> team(arguments);
  W most = Lowest<W>();
  team.ForEach([&](const auto &element) { most = Larger(most, element.template Get<T>(0)); });
  most = team.Combine(most, [](W a, W b) { return Larger(a, b); });
  const auto shifted = [&](const auto &element) { return element.template Get<T>(0) - most; };
  if constexpr (kLogarithm) {
    // The maximum adds exactly 1 to the sum. Keeping that apart saves the digits of probabilities close to 1.
    const double others =
      team.Sum([&](const auto &element) { return shifted(element) == 0 ? 0 : exp(shifted(element)); });
    const double ties = team.Sum([&](const auto &element) { return shifted(element) == 0; }) - 1;
    const W logarithm = log1p(W(others + ties));
    team.ForEach([&](const auto &element) { element.template Set<T>(1, shifted(element) - logarithm); });
  } else {
    const W sum = team.Sum([&](const auto &element) { return exp(shifted(element)); });
    team.ForEach([&](const auto &element) { element.template Set<T>(1, exp(shifted(element)) / sum); });
  }
}

/// y, dy, dx
template <typename T, bool kLogarithm, typename Arguments>
void SoftmaxGradient(const Arguments &arguments) {
  const Team<Arguments> team(arguments);
  const Wide<T> sum = team.Sum(
    [](const auto &element) { return (kLogarithm ? 1 : element.template Get<T>(0)) * element.template Get<T>(1); });
  team.ForEach([&](const auto &element) {
    const Wide<T> y = element.template Get<T>(0), dy = element.template Get<T>(1);
    element.template Set<T>(2, kLogarithm ? dy - exp(y) * sum : y * (dy - sum));
  });
}

/// Of array 0 along a lane. The first number is the epsilon.
template <typename T>
struct Standardizer {
  Wide<T> mean = 0;
  Wide<T> inverse;

  template <typename Team>
  Standardizer(const Team &team, bool centres) {
    const double length = team.arguments.length;
    if (centres) mean = team.Sum([](const auto &element) { return element.template Get<T>(0); }) / length;
    const double squares = team.Sum([&](const auto &element) {
      const double distance = element.template Get<T>(0) - mean;
      return distance * distance;
    });
    inverse = 1 / sqrt(squares / length + DoubleOfBits(team.arguments.numbers[0]));
  }

  template <typename Place>
  Wide<T> operator()(const Place &element) const {
    return (element.template Get<T>(0) - mean) * inverse;
  }
};

/// x, y, scale, bias
template <typename T, bool kCentres, bool kScales, bool kShifts, typename Arguments>
void Norm(const Arguments &arguments) {
  const Team<Arguments> team(arguments);
  const Standardizer<T> standard(team, kCentres);
  team.ForEach([&](const auto &element) {
    Wide<T> y = standard(element);
    if constexpr (kScales) y *= element.template Get<T>(2);
    if constexpr (kShifts) y += element.template Get<T>(3);
    element.template Set<T>(1, y);
  });
}

/// x, dy, the lanes' means and inverse deviations, scale, dx
template <typename T, typename Arguments>
void NormGradient(const Arguments &arguments) {
  using W = Wide<T>;
  const Team<Arguments> team(arguments);
  const Standardizer<T> standard(team, true);
  const auto scaled = [](const auto &element) { return element.template Get<T>(1) * element.template Get<T>(4); };
  const W level = team.Sum(scaled) / arguments.length;
  const W slope = team.Sum([&](const auto &element) { return scaled(element) * standard(element); }) / arguments.length;
  team.ForEach([&](const auto &element) {
    element.template Set<T>(5, (scaled(element) - level - standard(element) * slope) * standard.inverse);
  });
  if (!team.Leads()) return;
  team.start.template Set<W>(2, standard.mean);
  team.start.template Set<W>(3, standard.inverse);
}

struct TwoSums {
  struct Pair {
    double first;
    double second;
  };

  static Pair Start() { return {0, 0}; }
  static Pair Join(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }
};

/// x, dy, means, inverse deviations, dscale, dbias, and those two over the length in the wide type
template <typename T>
struct AffineGradients : TwoSums {
  template <typename Place, typename Team>
  static Pair Of(const Place &element, const Team &) {
    const Wide<T> centred = element.template Get<T>(0) - element.template Get<Wide<T>>(2);
    const double dy = element.template Get<T>(1);
    return {dy * (centred * element.template Get<Wide<T>>(3)), dy};
  }
  template <typename Team>
  static void Finish(Pair sums, const Team &team) {
    team.start.template Set<T>(4, sums.first);
    team.start.template Set<T>(5, sums.second);
    team.start.template Set<Wide<T>>(6, sums.first / team.arguments.length);
    team.start.template Set<Wide<T>>(7, sums.second / team.arguments.length);
  }
};

/// x, mean, variance, and the mean and the inverse deviation in the wide type. The first number is the epsilon.
template <typename T>
struct Moments : TwoSums {
  /// Distances from the first element are small enough for the variance to take a single pass.
  template <typename Team>
  static double Origin(const Team &team) {
    const Wide<T> first = team.start.template Get<T>(0);
    return first - first == 0 ? first : 0;
  }
  template <typename Place, typename Team>
  static Pair Of(const Place &element, const Team &team) {
    const double distance = element.template Get<T>(0) - Origin(team);
    return {distance, distance * distance};
  }
  template <typename Team>
  static void Finish(Pair sums, const Team &team) {
    const double offset = sums.first / team.arguments.length;
    const double variance = Larger(sums.second / team.arguments.length - offset * offset, 0.0);
    team.start.template Set<T>(1, Origin(team) + offset);
    team.start.template Set<T>(2, variance);
    team.start.template Set<Wide<T>>(3, Origin(team) + offset);
    team.start.template Set<Wide<T>>(4, 1 / sqrt(variance + DoubleOfBits(team.arguments.numbers[0])));
  }
};
