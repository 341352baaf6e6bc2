#include "kernels/matrices.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

void MatMul(const Call &call) {
  const MatrixBatch batch(call.In(0), call.In(1), call.Out());
  const int64_t n = batch.n;
  const int64_t k = batch.k;
  VisitNumber(call.Out().dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), batch.count * batch.m, n * k, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T *a = MatrixBatch::Matrix<T>(batch.a, row / batch.m) + row % batch.m * k;
        const T *b = MatrixBatch::Matrix<T>(batch.b, row / batch.m);
        T *c = call.Out().data<T>() + row * n;
        std::fill_n(c, n, 0);
        for (int64_t i = 0; i < k; ++i) {
          for (int64_t j = 0; j < n; ++j) c[j] = Plus(c[j], Times(a[i], b[i * n + j]));
        }
      }
    });
  });
}

/// By Gaussian elimination with partial pivoting, which overwrites the matrix.
double Determinant(std::span<double> matrix, int64_t size) {
  const auto row = [&](int64_t i) { return matrix.subspan(i * size, size); };
  double product = 1;
  for (int64_t k = 0; k < size; ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < size; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(best)[k]) || std::isnan(row(i)[k])) best = i;
    }
    const std::span<double> pivots = row(k);
    if (best != k) std::ranges::swap_ranges(pivots, row(best));
    product *= best != k ? -pivots[k] : pivots[k];
    for (int64_t i = k + 1; i < size && pivots[k] != 0; ++i) {
      const std::span<double> target = row(i);
      const double factor = target[k] / pivots[k];
      for (int64_t j = k + 1; j < size; ++j) target[j] -= factor * pivots[j];
    }
  }
  return product;
}

void Det(const Call &call) {
  const int64_t size = call.In(0).shape().back();
  const std::span<double> matrix = call.Scratch<double>(size * size);
  VisitFloat(call.Out().dtype(), [&]<typename T> {
    for (int64_t i = 0; i < call.Out().size(); ++i) {
      std::copy_n(call.In(0).data<T>() + i * size * size, matrix.size(), matrix.begin());
      call.Out().data<T>()[i] = static_cast<T>(Determinant(matrix, size));
    }
  });
}

}  // namespace

KernelDefs LinearKernels() {
  return {IF_KEPT(Portable, "onnx.Det", kWideFloatTypes, DenseKernel(Det)),
          IF_KEPT(Portable, "onnx.MatMul", kNumberTypes, DenseKernel(MatMul))};
}

}  // namespace mindspore::kernels
