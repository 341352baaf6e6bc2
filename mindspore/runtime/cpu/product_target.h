#pragma once

// What the kernels with packed weights share.

#include "runtime/cpu/packed_products.h"
#include "runtime/cpu/staging.h"

namespace mindspore::runtime {

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Cuts `rows` into blocks of about `most`, as many for each thread.
inline int64_t EvenBlocks(int64_t rows, int64_t most) {
  int64_t blocks = CeilDiv(rows, most);
  if (blocks > 1) blocks = std::min(CeilDiv(blocks, ThreadLimit()) * ThreadLimit(), 2 * blocks);
  return CeilDiv(rows, blocks);
}

/// A product with its arrays for one run.
struct Target {
  const PackedProduct *product;
  Finish finish;
  float *result;

  Target(const kernels::Call &call, const PackedProduct &made, size_t number, const kernels::Array &output,
         kernels::IntSpan order)
      : product(&made), result(output.data<float>()) {
    using fused::Epilogue;
    made.weights->Update(call.splitter());
    const size_t first = 1 + number * Epilogue::kOperands;
    finish = {FloatsOf(call, first + Epilogue::kBias),
              FloatsOf(call, first + Epilogue::kMean),
              FloatsOf(call, first + Epilogue::kScale),
              FloatsOf(call, first + Epilogue::kShift),
              FloatsOf(call, first + Epilogue::kResidual, order),
              made.least,
              made.most};
  }

  int64_t columns() const { return product->weights->columns(); }

  void Activate(int64_t offset, int64_t rows, int64_t length) const {
    if (!product->activation) return;
    const bool is_whole = length == columns();
    for (int64_t row = 0; row < (is_whole ? 1 : rows); ++row) {
      auto *start = reinterpret_cast<std::byte *>(result + offset + row * columns());
      product->activation->function({{start, start}, {1, 1}, is_whole ? rows * length : length},
                                    product->activation->parameters);
    }
  }
};

/// The rows of the left matrix are those of `input`, or if there are `windows` are gathered from it.
void MultiplyAll(const kernels::Call &call, const float *input, int64_t rows, const Windows *windows,
                 std::span<const Target> targets);

/// A convolution by Winograd's method with these `points`, and directly for the windows that do not suit it.
void ConvolveByWinograd(const kernels::Call &call, const float *images, const Windows &windows,
                        const PackedWeights &points, const Target &target);

}  // namespace mindspore::runtime
