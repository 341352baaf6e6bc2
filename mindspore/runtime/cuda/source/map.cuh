#pragma once

// The frame of a kernel that computes each element of its results on its own. See map.h.

#include "packs.cuh"
#include "walk.cuh"

template <int kArrays, int kNumbers>
struct MapArguments {
  Index bases[kArrays];
  Walk<kArrays> walk;
  /// If it is 0, a chunk is one element. Otherwise 32 bits count the elements.
  Index uses_packs;
  Index chunks;
  Index chunks_in_row;
  Index numbers[kNumbers];
};

/// Neighbours along the innermost loop, which one thread computes.
template <int kArrays, int kElements>
struct Chunk {
  static constexpr int kCount = kElements;

  const Walk<kArrays> &walk;
  Index at[kArrays];

  template <typename Arguments, typename Number>
  Chunk(const Arguments &arguments, Number number) : walk(arguments.walk) {
    const Number row = walk.loops > 1 ? Quotient(number, Number(arguments.chunks_in_row)) : 0;
    const Number first = (number - row * Number(arguments.chunks_in_row)) * kCount;
    // Two loops are the most usual by far.
    const Number second = walk.loops == 2 ? row : 0;
#pragma unroll
    for (int i = 0; i < kArrays; ++i) at[i] = arguments.bases[i] + first * walk.steps[0][i] + second * walk.steps[1][i];
    if (walk.loops > 2) walk.Advance(at, row, 1);
    AwaitEarlierKernels();
  }

  template <typename T>
  Pack<T, kCount> Get(int array) const {
    return Pack<T, kCount>::At(at[array], walk.steps[0][array]);
  }
  Index Place(int array, int k) const { return at[array] + k * walk.steps[0][array]; }
};

/// Calls `compute` with this thread's chunk, if it has one.
template <int kInPack, int kArrays, int kNumbers, typename Compute>
void WithChunk(const MapArguments<kArrays, kNumbers> &arguments, Compute compute) {
  const Index number = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (number >= arguments.chunks) return;
  if (kInPack > 1 && arguments.uses_packs) return compute(Chunk<kArrays, kInPack>(arguments, unsigned(number)));
  compute(Chunk<kArrays, 1>(arguments, number));
}
