#include "kernels/matrices.h"
#include "runtime/cpu/dnnl.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/small_products.h"
#include "runtime/cpu/staging.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::MatrixBatch;

/// From this many multiplications on, creating a primitive and packing the right matrix pays even for one use.
constexpr double kLargeProduct = 1 << 26;

Matrix MatrixOf(const Array &batch, int64_t i) {
  const int64_t across = batch.shape().back() == 1 ? 1 : batch.strides().back();
  return {MatrixBatch::Matrix<float>(batch, i), batch.strides()[batch.rank() - 2], across};
}

/// For operands that both change from run to run, as in attention.
void MultiplyBatch(const Call &call, const Array &product) {
  const MatrixBatch given(call.In(0), call.In(1), product);
  const bool readable = CanMultiply(given.m, MatrixOf(given.a, 0), MatrixOf(given.b, 0));
  const Array right = readable ? call.In(1) : InOrder(call, call.In(1));
  const MatrixBatch batch(call.In(0), right, product);
  kernels::ParallelFor(call.splitter(), batch.count * batch.m, batch.n * batch.k / 4, [&](int64_t row, int64_t end) {
    while (row < end) {
      const int64_t rows = std::min(end - row, batch.m - row % batch.m);
      Matrix a = MatrixOf(batch.a, row / batch.m);
      a.data += row % batch.m * a.down;
      Multiply(rows, batch.n, batch.k, a, MatrixOf(batch.b, row / batch.m), product.data<float>() + row * batch.n);
      row += rows;
    }
  });
}

class MatMulKernel final : public kernels::Kernel {
 public:
  using Kernel::Kernel;

  void prepare() override {
    const Array &right = call().In(1);
    const double work = static_cast<double>(call().Out().size()) * static_cast<double>(right.shape()[0]);
    // The gradient of a weight is such a product, whose left matrix a primitive would need transposed.
    by_gemm_ = right.rank() == 2 && call().In(0).rank() == 2 && right.source() == nullptr &&
               work >= kLargeProduct / 64 && !(call().In(0).is_contiguous() && call().Out().is_contiguous());
    by_primitive_ = !by_gemm_ && right.rank() == 2 && work > 0 &&
                    (right.source() != nullptr || work >= kLargeProduct) &&
                    dnnl_.SetMatMul(call().Out().size() / right.shape()[1], right);
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.In(0).size() == 0 || c.Out().size() == 0) return Fill(c.Out(), 0);
    if (by_gemm_ && MultiplyLarge(c.In(0), c.In(1), c.Out())) return;
    WriteInOrder(c, {}, [&](const Array &product) {
      by_primitive_ ? dnnl_.Run(InOrder(c, c.In(0)), &c.In(1), nullptr, product, *c.environment)
                    : MultiplyBatch(c, product);
    });
  }

  DnnlOp dnnl_;
  bool by_primitive_ = false;
  bool by_gemm_ = false;
};

}  // namespace

std::vector<kernels::KernelDef> MatMulKernels() {
  return {{.op = "onnx.MatMul", .make = [](Call call) { return std::make_unique<MatMulKernel>(std::move(call)); }}};
}

}  // namespace mindspore::runtime
