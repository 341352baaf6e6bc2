#pragma once

// Normalises rows that fit a block's registers, and so reads each once.

#include "among.cuh"
#include "packs.cuh"
#include "walk.cuh"

/// The arrays are x, y, the scale and the bias. The innermost loop is along a row, in packs that are aligned.
struct RowNormArguments {
  Index bases[4];
  Walk<4> walk;
  Index epsilon;
};

template <typename T, bool kCentres, bool kScales, bool kShifts>
void NormaliseRow(const RowNormArguments &arguments) {
  constexpr int kPacks = 4;
  using Stretch = Pack<T, kInLoad<T>>;
  // A float has range and digits to spare only for sums of float16.
  using Total = Either<kSame<T, Half>, float, double>;
  const int length = arguments.walk.counts[0];
  const auto first_of = [](int pack) { return int(pack * blockDim.x + threadIdx.x) * kInLoad<T>; };
  Index at[4] = {arguments.bases[0], arguments.bases[1], arguments.bases[2], arguments.bases[3]};
  arguments.walk.Advance(at, blockIdx.x, 1);
  const auto place = [&](int array, int pack) { return at[array] + first_of(pack) * sizeof(T); };
  AwaitEarlierKernels();

  Stretch x[kPacks], scales[kPacks], biases[kPacks];
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    if (first_of(i) >= length) continue;
    x[i] = Stretch::At(place(0, i));
    if constexpr (kScales) scales[i] = Stretch::At(place(2, i));
    if constexpr (kShifts) biases[i] = Stretch::At(place(3, i));
  }
  const auto mean_of = [&](auto term) {
    Total sum = 0;
#pragma unroll
    for (int i = 0; i < kPacks; ++i) {
      if (first_of(i) >= length) continue;
#pragma unroll
      for (int k = 0; k < kInLoad<T>; ++k) sum += term(x[i][k]);
    }
    return AmongBlock(sum, Adding()) / length;
  };
  Wide<T> mean = 0;
  if constexpr (kCentres) mean = mean_of([](Total element) { return element; });
  const Total variance = mean_of([mean](Wide<T> element) { return Total(element - mean) * Total(element - mean); });
  const Wide<T> inverse = 1 / sqrt(variance + Total(DoubleOfBits(arguments.epsilon)));
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    if (first_of(i) >= length) continue;
    Stretch result;
#pragma unroll
    for (int k = 0; k < kInLoad<T>; ++k) {
      Wide<T> y = (x[i][k] - mean) * inverse;
      if constexpr (kScales) y *= scales[i][k];
      if constexpr (kShifts) y += biases[i][k];
      result.Set(k, y);
    }
    result.Put(place(1, i));
  }
}
