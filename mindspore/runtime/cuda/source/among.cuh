#pragma once

// Joining the values of several threads in a fixed order. Each of them gets the result.

#include "numbers.cuh"

/// Of the threads whose numbers differ only in the bits below `kThreads`.
template <int kThreads, typename T, typename Join>
T Among(T own, Join join) {
#pragma unroll
  for (int mask = 1; mask < kThreads; mask *= 2) own = join(own, Exchange(own, mask));
  return own;
}

template <typename T, typename Join>
T AmongBlock(T own, Join join) {
  __shared__ T of_warps[8];
  own = Among<32>(own, join);
  if (blockDim.x == 32) return own;
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = own;
  __syncthreads();
  own = of_warps[0];
#pragma unroll
  for (int warp = 1; warp < 8; ++warp) {
    if (warp * 32 < blockDim.x) own = join(own, of_warps[warp]);
  }
  return own;
}

struct Adding {
  template <typename T>
  T operator()(T a, T b) const {
    return a + b;
  }
};
