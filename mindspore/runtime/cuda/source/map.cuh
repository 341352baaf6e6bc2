#pragma once

// The frame of a kernel that computes each element of its results on its own. See map.h.

#include "walk.cuh"

constexpr int kChunk = 4;

template <int kArrays, int kNumbers>
struct MapArguments {
  Index bases[kArrays];
  Walk<kArrays> walk;
  Index chunks;
  Index chunks_in_row;
  Index numbers[kNumbers];
};

/// A few neighbours along the innermost loop, which one thread computes.
template <int kArrays>
struct Chunk {
  const Walk<kArrays> &walk;
  Index at[kArrays];
  Index count;

  template <typename Arguments>
  Chunk(const Arguments &arguments, Index number) : walk(arguments.walk) {
    const Index row = walk.loops > 1 ? Quotient(number, arguments.chunks_in_row) : 0;
    const Index first = (number - row * arguments.chunks_in_row) * kChunk;
    count = walk.counts[0] - first;
#pragma unroll
    for (int i = 0; i < kArrays; ++i) at[i] = arguments.bases[i] + first * walk.steps[0][i];
    walk.Advance(at, row, 1);
  }

  template <typename T>
  Pack<T, kChunk> Get(int array) const {
    return Pack<T, kChunk>::At(at[array], walk.steps[0][array], count);
  }
  Index Place(int array, int k) const { return at[array] + (k < count ? k : count - 1) * walk.steps[0][array]; }
  template <typename T>
  void Put(int array, const Pack<T, kChunk> &pack) const {
    pack.Put(at[array], walk.steps[0][array], count);
  }
};

inline Index FirstChunk() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }
inline Index ChunksAtOnce() { return Index(gridDim.x) * blockDim.x; }
