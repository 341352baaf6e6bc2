#pragma once

#include "attention.cuh"

/// Of a block, and as many keys are taken at a time.
constexpr int kThreads = 256;

/// Of the keys from `first` on, the product of the one with this thread's number. Eight threads read eight together.
template <typename T, int kLeaves>
float ProductWithKey(const AttentionArguments<kLeaves> &arguments, const Head<kLeaves> &head, Index row, Index first) {
  constexpr int kGroup = 8;
  using Stretch = Pack<T, kInLoad<T>>;
  if (first + threadIdx.x / 32 * 32 >= arguments.length) return 0;
  const int member = threadIdx.x % kGroup;
  const float scale = DoubleOfBits(arguments.score_scale);
  float sums[kGroup] = {};
#pragma unroll 1
  for (Index at = member * sizeof(Stretch); at < arguments.depth * sizeof(T); at += kGroup * sizeof(Stretch)) {
    const Stretch q = Stretch::At(head.Row(kQueries, row) + at);
    Stretch key[kGroup];
#pragma unroll
    for (int i = 0; i < kGroup; ++i) {
      const Index line = Smaller<Index>(first + threadIdx.x - member + i, arguments.length - 1);
      key[i] = Stretch::At(head.Row(kKeys, line) + at);
    }
#pragma unroll
    for (int i = 0; i < kGroup; ++i) {
#pragma unroll
      for (int k = 0; k < kInLoad<T>; ++k) sums[i] = fma(q[k] * scale, key[i][k], sums[i]);
    }
  }
  float own = 0;
#pragma unroll
  for (int i = 0; i < kGroup; ++i) {
    const float sum = Among<kGroup>(sums[i], Adding());
    if (i == member) own = sum;
  }
  return own;
}

/// A block takes one query. For decoding, and for what the tensor cores cannot do.
template <typename T, typename Stages, int kLeaves>
void AttendByRows(const AttentionArguments<kLeaves> &arguments) {
  constexpr int kCount = kInLoad<T>, kLoads = 8;
  using Stretch = Pack<T, kCount>;
  __shared__ float weights[kThreads];
  __shared__ float totals[kThreads * kCount];
  const int thread = threadIdx.x;
  const Index number = Quotient(blockIdx.x, arguments.rows), row = blockIdx.x - number * arguments.rows;
  const Index length = arguments.length, width = arguments.width;
  const Head<kLeaves> head(arguments, number);
  // So many threads read one value together, and such groups share the values among them.
  const int span = Smaller<Index>((width + kCount - 1) / kCount, kThreads / kCount);
  const int groups = kThreads / span, group = thread / span;
  if (thread < length && arguments.depth != 0) {
    Prefetch(head.Row(kKeys, thread));
    Prefetch(head.Row(kValues, thread));
  }
  AwaitEarlierKernels();

#pragma unroll 1
  for (Index left = 0; left < width; left += span * kCount) {
    const Index feature = left + thread % span * kCount;
    const bool has_values = group < groups && feature < width;
    Powers<T> powers(length);
    float total = 0;
    float sums[kCount] = {};
#pragma unroll 1
    for (int weighs = !Stages::kNeedsWeights; weighs < 2; ++weighs) {
#pragma unroll 1
      for (Index first = 0; first < length; first += kThreads) {
        const Index column = Smaller(first + thread, length - 1);
        float score = Stages::Before(ProductWithKey<T>(arguments, head, row, first), head, row, column);
        if (first + thread >= length) score = -Infinity();
        const float factor = powers.Raise(AmongBlock(score, Largest()));
        const float power = powers.Of(score);
        powers.sum += power;
        if (!weighs) continue;
        weights[thread] = Stages::kNeedsWeights ? Stages::After(power / total, head, row, column) : power;
        __syncthreads();
#pragma unroll
        for (float &sum : sums) sum *= factor;
        const int count = has_values ? Smaller<Index>(length - first, kThreads) : 0;
#pragma unroll 1
        for (int start = group; start < count; start += kLoads * groups) {
          Stretch value[kLoads] = {};
          float weight[kLoads] = {};
#pragma unroll
          for (int i = 0; i < kLoads; ++i) {
            if (start + i * groups >= count) continue;
            value[i] = Stretch::At(head.Row(kValues, first + start + i * groups) + feature * sizeof(T));
            weight[i] = weights[start + i * groups];
          }
#pragma unroll
          for (int i = 0; i < kLoads * kCount; ++i)
            sums[i % kCount] = fma(weight[i / kCount], value[i / kCount][i % kCount], sums[i % kCount]);
        }
      }
#pragma unroll
      for (int k = 0; k < kCount; ++k) totals[thread * kCount + k] = sums[k];
      total = AmongBlock(powers.sum, Adding());
    }
    if (thread < span * kCount && left + thread < width) {
      float sum = 0;
#pragma unroll 8
      for (int other = 0; other < groups; ++other) sum += totals[other * span * kCount + thread];
      sum = (Stages::kNeedsWeights || length == 0 ? sum : sum / total) * float(DoubleOfBits(arguments.value_scale));
      Store<T>(head.Row(kResult, row) + (left + thread) * sizeof(T), Stages::Last(sum, head, row, 0));
    }
    __syncthreads();
  }
}
