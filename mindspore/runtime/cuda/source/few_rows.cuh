#pragma once

// Products of a few rows with weights, which are bound by reading those. A warp takes one column of a weight.

#include "operators.cuh"
#include "walk.cuh"

constexpr int kFewRows = 4;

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
  Product products[kProducts];
};

/// `finish(product, operands, row, column, sum)` applies the epilogue and stores the result.
template <typename T, int kProducts, int kOperands, typename Finish>
void MultiplyFewRows(const FewRowsArguments<kProducts, kOperands> &arguments, Finish finish) {
  constexpr int kAtOnce = 16 / sizeof(T);
  using Stretch = Pack<T, kAtOnce>;
  const int thread = threadIdx.x % 32;
  Index column = Index(blockIdx.x) * (blockDim.x / 32) + threadIdx.x / 32;
  int product = 0;
  for (; product < kProducts && column >= arguments.products[product].columns; ++product)
    column -= arguments.products[product].columns;
  if (product == kProducts) return;

  const Index depth = arguments.depth;
  const Index weights = arguments.products[product].weight + column * depth * sizeof(T);
  float sums[kFewRows] = {};
#pragma unroll 4
  for (Index first = thread * kAtOnce; first < depth; first += 32 * kAtOnce) {
    const Stretch weight = Stretch::At(weights + first * sizeof(T), sizeof(T), depth - first);
#pragma unroll
    for (int row = 0; row < kFewRows; ++row) {
      if (row >= arguments.rows) break;
      const Stretch x = Stretch::At(arguments.input.At(row, first), arguments.input.across, depth - first);
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        if (k < depth - first) sums[row] = fma(Widen(x.items[k]), Widen(weight.items[k]), sums[row]);
      }
    }
  }
  float own = 0;
#pragma unroll
  for (int row = 0; row < kFewRows; ++row) {
    if (row >= arguments.rows) break;
    for (int mask = 16; mask > 0; mask /= 2) sums[row] += Exchange(sums[row], mask);
    if (thread == row) own = sums[row];
  }
  if (thread < arguments.rows) finish(product, arguments.products[product].operands, thread, column, own);
}
