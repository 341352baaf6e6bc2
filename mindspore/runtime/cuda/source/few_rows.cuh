#pragma once

// Products of a few rows with weights, which are bound by reading those. A warp takes one column of a weight.

#include "among.cuh"
#include "operators.cuh"
#include "packs.cuh"

/// The steps are in bytes.
struct Matrix {
  Index address, down, across;

  Index At(Index row, Index column) const { return address + row * down + column * across; }
};

template <int kProducts, int kOperands>
struct FewRowsArguments {
  struct Product {
    /// Its columns lie one after another.
    Index weight;
    Index columns;
    /// The result, and then what the epilogue needs.
    Matrix operands[kOperands];
  };

  Matrix input;
  Index rows;
  Index depth;
  /// Whether the rows of the input and the columns of the weights are whole, aligned packs.
  Index uses_packs;
  Product products[kProducts];
};

/// Thread number `row` of the warp gets the sum for that row.
template <typename T, int kCount, typename Arguments>
float SumsWithColumn(const Arguments &arguments, Index weights) {
  // The memory is kept busy only by many loads at once.
  constexpr int kLoads = kCount > 1 ? 8 : 1;
  using Stretch = Pack<T, kCount>;
  const int thread = threadIdx.x % 32;
  const Index step = kCount > 1 ? sizeof(T) : arguments.input.across;
  float own = 0;
#pragma unroll 1
  for (Index start = 0; start < arguments.depth; start += kLoads * 32 * kCount) {
    const Index first = start + thread * kCount;
    const int left = Smaller<Index>(arguments.depth - first, kLoads * 32 * kCount);
    Stretch weight[kLoads] = {};
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i * 32 * kCount < left) weight[i] = Stretch::At(weights + (first + i * 32 * kCount) * sizeof(T));
    }
#pragma unroll 1
    for (int row = 0; row < arguments.rows; ++row) {
      const Index input = arguments.input.At(row, first);
      float sums[2] = {};
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        Stretch x = {};
        if (i * 32 * kCount < left) x = Stretch::At(input + i * 32 * kCount * step);
#pragma unroll
        for (int k = 0; k < kCount; ++k) sums[k % 2] = fma(x[k], weight[i][k], sums[k % 2]);
      }
      const float sum = Among<32>(sums[0] + sums[1], Adding());
      if (thread == row) own += sum;
    }
  }
  return own;
}

/// `finish(product, operands, row, column, sum)` applies the epilogue and stores the result.
template <typename T, int kProducts, int kOperands, typename Finish>
void MultiplyFewRows(const FewRowsArguments<kProducts, kOperands> &arguments, Finish finish) {
  const int thread = threadIdx.x % 32;
  Index column = Index(blockIdx.x) * (blockDim.x / 32) + threadIdx.x / 32;
  int product = 0;
  for (; product < kProducts && column >= arguments.products[product].columns; ++product)
    column -= arguments.products[product].columns;
  if (product == kProducts) return;

  const Index bytes = arguments.depth * sizeof(T);
  const Index weights = arguments.products[product].weight + column * bytes;
  // The small kernels before this one leave the memory idle.
#pragma unroll 1
  for (Index ahead = thread * 128; ahead < bytes; ahead += 32 * 128) Prefetch(weights + ahead);
  AwaitEarlierKernels();
  const float sum =
    arguments.uses_packs ? SumsWithColumn<T, kInLoad<T>>(arguments, weights) : SumsWithColumn<T, 1>(arguments, weights);
  if (thread < arguments.rows) finish(product, arguments.products[product].operands, thread, column, sum);
}
