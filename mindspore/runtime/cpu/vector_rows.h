#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "kernels/elementwise.h"

namespace mindspore::runtime {

/// Functions on rows of float32, compiled for the widest vectors that this processor has.
struct VectorRows {
  /// By the name of the op.
  std::vector<std::pair<std::string_view, kernels::RowFunction>> elementwise;
  kernels::RowFunction Elementwise(std::string_view op) const {
    return std::ranges::find(elementwise, op, &decltype(elementwise)::value_type::first)->second;
  }
  kernels::RowFunction exact_gelu;
  kernels::RowFunction tanh_gelu;
  kernels::RowFunction power;
  /// For `kernels::Accumulate`, with totals of float64.
  void (*add_up)(const kernels::Row &);
  /// The same with totals of float32.
  void (*take_maxima)(const kernels::Row &);
  void (*take_minima)(const kernels::Row &);
  /// Replaces each row by a multiple of its softmax, and gives the factor that is missing.
  void (*exponentials)(float *rows, int64_t count, int64_t length, float *factors);
  void (*softmax)(const float *x, float *y, int64_t length, bool logarithm);
  /// `scale` and `bias` may be null.
  void (*layer_norm)(const float *x, const float *scale, const float *bias, float *y, int64_t length, float epsilon);
  decltype(layer_norm) rms_norm;
  /// Turns each element of the first half of `x` with the same one of the second.
  void (*rotate)(const float *x, const float *cosines, const float *sines, float *y, int64_t half);
  void (*softmax_gradient)(const float *y, const float *dy, float *dx, int64_t length, bool logarithm);
  /// It adds to `sums`, which holds the gradient of the scale and then that of the bias.
  void (*layer_norm_gradient)(const float *x, const float *scale, const float *dy, float *dx, float *sums,
                              int64_t length, float epsilon);
};

const VectorRows &BestVectorRows();

}  // namespace mindspore::runtime
