#include "kernels/matrices.h"
#include "runtime/cpu/dnnl.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/staging.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::MatrixBatch;

/// How Gemm reads the matrices of a batch, if it can.
std::optional<Matrix> AsMatrix(const Array &batch) {
  const int64_t rows = batch.shape()[batch.rank() - 2];
  const int64_t columns = batch.shape().back();
  const int64_t down = rows == 1 ? columns : batch.strides()[batch.rank() - 2];
  const int64_t across = columns == 1 ? 1 : batch.strides().back();
  if (across == 1 && down >= columns) return Matrix{nullptr, false, down};
  if ((rows == 1 || down == 1) && across >= rows) return Matrix{nullptr, true, across};
  return std::nullopt;
}

/// Both operands change from run to run, as in attention.
void MultiplyBatch(const Call &call, const Array &product) {
  const auto readable = [&](const Array &operand) {
    return operand.rank() >= 2 && AsMatrix(operand) ? operand : InOrder(call, operand);
  };
  const Array left = readable(call.In(0));
  const Array right = readable(call.In(1));
  const MatrixBatch batch(left, right, product);
  const Matrix a = *AsMatrix(batch.a);
  const Matrix b = *AsMatrix(batch.b);
  kernels::ParallelFor(call.splitter(), batch.count, batch.m * batch.n * batch.k / 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Gemm(batch.m, batch.n, batch.k, {MatrixBatch::Matrix<float>(batch.a, i), a.transposed, a.stride},
           {MatrixBatch::Matrix<float>(batch.b, i), b.transposed, b.stride}, MatrixBatch::Matrix<float>(batch.c, i));
    }
  });
}

class MatMulKernel final : public kernels::Kernel {
 public:
  using Kernel::Kernel;

  void prepare() override {
    const Array &right = call().In(1);
    by_weights_ = right.rank() == 2 && right.source() != nullptr && right.size() != 0 && call().Out().size() != 0 &&
                  dnnl_.SetMatMul(call().Out().size() / right.shape()[1], right);
  }

 private:
  void Run() const override {
    const Call &c = call();
    if (c.In(0).size() == 0 || c.Out().size() == 0) return Fill(c.Out(), 0);
    WriteInOrder(c, {}, [&](const Array &product) {
      by_weights_ ? dnnl_.Run(InOrder(c, c.In(0)), &c.In(1), nullptr, product, *c.environment)
                  : MultiplyBatch(c, product);
    });
  }

  DnnlOp dnnl_;
  bool by_weights_ = false;
};

}  // namespace

std::vector<kernels::KernelDef> MatMulKernels() {
  return {{.op = "onnx.MatMul", .make = [](Call call) { return std::make_unique<MatMulKernel>(std::move(call)); }}};
}

}  // namespace mindspore::runtime
