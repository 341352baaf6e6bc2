#pragma once

#include "attention.cuh"

/// A block takes one query. For decoding, and for what the tensor cores cannot do.
template <typename T, typename Stages, typename Arguments>
void AttendByRows(const Arguments &arguments) {
  constexpr int kAtOnce = 16 / sizeof(T);
  __shared__ Powers of_warps[kThreads / 32];
  __shared__ float weights[kThreads];
  const int thread = threadIdx.x;
  const Index head = Quotient(blockIdx.x, arguments.rows);
  const Index row = blockIdx.x - head * arguments.rows;
  const Index length = arguments.length, depth = arguments.depth, width = arguments.width;
  const Index query = arguments.queries.Of(head) + row * arguments.queries.down;
  const Index keys = arguments.keys.Of(head), values = arguments.values.Of(head);
  const Leaves<Arguments> leaves(arguments, head);
  const float scale = DoubleOfBits(arguments.score_scale);
  const auto score_of = [&](Index column) {
    const Index key = keys + column * arguments.keys.across;
    float sum = 0;
    for (Index first = 0; first < depth; first += kAtOnce) {
      const auto q =
        Pack<T, kAtOnce>::At(query + first * arguments.queries.across, arguments.queries.across, depth - first);
      const auto k = Pack<T, kAtOnce>::At(key + first * arguments.keys.down, arguments.keys.down, depth - first);
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (i < depth - first) sum = fma(Widen(q.items[i]) * scale, Widen(k.items[i]), sum);
      }
    }
    return Stages::Before(sum, leaves, row, column);
  };

  Powers powers = Powers::None();
  for (Index column = thread; column < length; column += kThreads) powers = powers.With({score_of(column), 1});
  powers = powers.Among(32);
  if (thread % 32 == 0) of_warps[thread / 32] = powers;
  __syncthreads();
  powers = of_warps[0];
  for (int warp = 1; warp < kThreads / 32; ++warp) powers = powers.With(of_warps[warp]);

  // Narrow values leave room for several groups of threads, which share the keys among them.
  const int span = Smaller<Index>(width, kThreads);
  const int groups = kThreads / span;
  const int group = thread / span;
  for (Index left = 0; left < width; left += span) {
    const Index feature = left + thread % span;
    float sum = 0;
    for (Index first = 0; first < length; first += kThreads) {
      const Index column = first + thread;
      if (column < length) weights[thread] = Stages::After(powers.WeightOf(score_of(column)), leaves, row, column);
      __syncthreads();
      const int count = group < groups && feature < width ? Smaller<Index>(length - first, kThreads) : 0;
#pragma unroll 4
      for (int i = group; i < count; i += groups)
        sum = fma(weights[i], Load<T>(values + (first + i) * arguments.values.down + feature * arguments.values.across),
                  sum);
      __syncthreads();
    }
    weights[thread] = sum;
    __syncthreads();
    if (group == 0 && feature < width) {
      for (int other = 1; other < groups; ++other) sum += weights[thread + other * span];
      Store<T>(arguments.result.Of(head) + row * arguments.result.down + feature * arguments.result.across,
               sum * float(DoubleOfBits(arguments.value_scale)));
    }
    __syncthreads();
  }
}
