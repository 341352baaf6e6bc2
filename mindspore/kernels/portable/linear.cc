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

}  // namespace

KernelDefs LinearKernels() { return {IF_KEPT(Portable, "onnx.MatMul", kNumberTypes, DenseKernel(MatMul))}; }

}  // namespace mindspore::kernels
