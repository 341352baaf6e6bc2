// The fused kernels that work on one row of the last axis at a time.

#include "kernels/matrices.h"
#include "runtime/cpu/fused_kernels.h"
#include "runtime/cpu/staging.h"
#include "runtime/cpu/vector_rows.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;

class NormRunner final : public kernels::Kernel {
 public:
  NormRunner(Call call, float epsilon, bool centres) : Kernel(std::move(call)), epsilon_(epsilon), centres_(centres) {}

 private:
  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    const Array x = InOrder(c, c.In(0));
    const int64_t length = x.shape().back();
    const float *scale = FloatsOf(c, 1);
    const float *bias = FloatsOf(c, 2);
    const auto normalise = centres_ ? BestVectorRows().layer_norm : BestVectorRows().rms_norm;
    WriteInOrder(c, {}, [&](const Array &y) {
      kernels::ParallelFor(c.splitter(), x.size() / length, 2 * length, [&](int64_t begin, int64_t end) {
        for (int64_t at = begin * length; at < end * length; at += length) {
          normalise(x.data<float>() + at, scale, bias, y.data<float>() + at, length, epsilon_);
        }
      });
    });
  }

  float epsilon_;
  bool centres_;
};

/// `array` with contiguous rows, broadcast to `shape`.
Array RowsOf(const Call &call, const Array &array, kernels::IntSpan shape) {
  return (array.strides().back() == 1 ? array : InOrder(call, array)).BroadcastTo(shape);
}

void Rotate(const Call &call) {
  if (call.Out().size() == 0) return;
  kernels::Extents shape = call.Out().shape();
  if (shape.size() == 1) shape.insert(shape.begin(), 1);
  const int64_t half = shape.back() / 2;
  const int64_t rows = shape[shape.size() - 2];
  const std::array inputs = {RowsOf(call, call.In(0), shape), RowsOf(call, call.In(1), shape),
                             RowsOf(call, call.In(2), shape)};
  WriteInOrder(call, {}, [&](const Array &result) {
    kernels::ParallelFor(
      call.splitter(), result.size() / (2 * half * rows), 2 * half * rows, [&](int64_t begin, int64_t end) {
        for (int64_t matrix = begin; matrix < end; ++matrix) {
          std::array<const float *, 3> in{};
          for (size_t i = 0; i < in.size(); ++i) in[i] = kernels::MatrixBatch::Matrix<float>(inputs[i], matrix);
          for (int64_t row = matrix * rows; row < (matrix + 1) * rows; ++row) {
            BestVectorRows().rotate(in[0], in[1], in[2], result.data<float>() + row * 2 * half, half);
            for (size_t i = 0; i < in.size(); ++i) in[i] += inputs[i].strides()[shape.size() - 2];
          }
        }
      });
  });
}

}  // namespace

kernels::KernelDef NormKernel(float epsilon, bool centres) {
  return {.make = [=](Call call) { return std::make_unique<NormRunner>(std::move(call), epsilon, centres); }};
}

kernels::KernelDef RotaryKernel() { return {.make = kernels::StridedKernel(Rotate)}; }

}  // namespace mindspore::runtime
