#include "kernels/matrices.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/epilogue.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/staging.h"

namespace mindspore::runtime::cuda {
namespace {

/// `array` as `shape`, which has rank 3, if cuBLASLt takes that.
std::optional<Array> AsMatrices(const Array &array, IntSpan shape, bool as_result = false) {
  std::optional<Array> matrices = Regrouped(array, shape);
  return matrices && Blas::Takes(*matrices, as_result) ? matrices : std::nullopt;
}

Array OperandAs(const Call &call, const Array &array, IntSpan shape) {
  const std::optional<Array> matrices = AsMatrices(array, shape);
  return matrices ? *matrices : InOrder(call, array).Reshaped(shape);
}

/// Lets `write` fill the elements of `result`, which it sees as `shape`.
template <typename Write>
void WriteAs(const Call &call, const Array &result, IntSpan shape, Write write) {
  if (const std::optional<Array> matrices = AsMatrices(result, shape, true)) return write(*matrices);
  const Array room = RoomFor(call, result);
  write(room.Reshaped(shape));
  Copy(room, result);
}

Runner MatMul(const Call & /*call*/) {
  Blas::Get();
  return [](const Call &call) {
    const kernels::MatrixBatch batch(call.In(0), call.In(1), call.Out());
    if (batch.k == 0) return Fill(call.Out(), 0);
    // All rows that meet the same matrix make one product.
    const bool shares_right = call.In(1).size() == batch.k * batch.n;
    const int64_t count = shares_right ? 1 : batch.count;
    const int64_t rows = batch.count / count * batch.m;
    const Array right = shares_right ? Axes(batch.b, batch.b.rank() - 2, batch.b.rank()) : batch.b;
    WriteAs(call, batch.c, std::array{count, rows, batch.n}, [&](const Array &result) {
      Blas::Get().Multiply(call, {OperandAs(call, batch.a, std::array{count, rows, batch.k}),
                                  OperandAs(call, right, std::array{count, batch.k, batch.n}), result});
    });
  };
}

/// Products of one input with weights.
class Projections {
 public:
  Projections(const Call &call, const fused::Products &products, kernels::Residents &weights) {
    for (const fused::Product &product : products.each) {
      // Either way, the elements that one column of the result needs lie together.
      const Extents order = product.transposed ? Extents() : Extents{1, 0};
      each_.push_back({weights.Of(product.weight, Queue::Current().gpu().AsMemory(), call.Out().dtype(), order),
                       product.transposed,
                       Finisher(product.epilogue, call, 1 + each_.size() * fused::Epilogue::kOperands, &weights),
                       Finisher(product.epilogue, call, call.inputs.size(), &weights)});
      each_.back().weight->Refreshed();
      if (!each_.back().finisher.OnlyAdds()) each_.back().finisher.Prepare(kNumberTypeFloat32);
      if (!each_.back().activation.IsEmpty()) each_.back().activation.Prepare(call.Out().dtype());
      most_operands_ = std::max(most_operands_, 1 + each_.back().finisher.dtypes().size());
    }
    few_rows_ = &Queue::Current().Declare(FewRowsText(call.Out().dtype()));
    Blas::Get();
  }

  void operator()(const Call &call) {
    constexpr int64_t kFewRows = 4;
    const int64_t depth = call.In(0).shape().back();
    const Array input = OperandAs(call, call.In(0), std::array<int64_t, 3>{1, call.In(0).size() / depth, depth});
    if (input.shape()[1] <= kFewRows) return MultiplyFewRows(call, input);
    for (size_t i = 0; i < each_.size(); ++i) MultiplyManyRows(call, input, i);
  }

 private:
  struct Projection {
    std::shared_ptr<kernels::Resident> weight;
    bool transposed;
    Finisher finisher;
    /// The same without its operands.
    Finisher activation;

    /// `[1, depth, columns]`
    Array Matrix() const {
      const Array &stored = weight->Refreshed();
      const Array matrix = transposed ? stored.Transposed(Extents{1, 0}) : stored;
      return matrix.BroadcastTo(std::array<int64_t, 3>{1, matrix.shape()[0], matrix.shape()[1]});
    }
    std::optional<Array> Residual(const Call &call, IntSpan shape) const {
      const Array *given = finisher.Operand(call, fused::Epilogue::kResidual);
      return given != nullptr ? std::optional(OperandAs(call, *given, shape)) : std::nullopt;
    }
  };

  std::string FewRowsText(TypeId dtype) const {
    std::string branches;
    for (size_t i = 0; i < each_.size(); ++i) {
      branches += fmt::format("if (product == {}) {{\n", i);
      for (size_t k = 1; const TypeId operand : each_[i].finisher.dtypes()) {
        branches +=
          fmt::format("const auto x{0} = Load<{1}>(operands[{0}].At(row, column));\n", k++, TypeName(operand));
      }
      branches +=
        fmt::format("{}Store<{}>(operands[0].At(row, column), y0);\n}}\n", each_[i].finisher.Body(), TypeName(dtype));
    }
    return fmt::format(R"(#include "few_rows.cuh"
EARLY_KERNEL(FewRowsArguments<{}, {}>) {{
MultiplyFewRows<{}>(arguments, [](int product, const Matrix *operands, Index row, Index column, float x0) {{
{}}});
}}
)",
                       each_.size(), most_operands_, TypeName(dtype), branches);
  }

  void MultiplyFewRows(const Call &call, const Array &input) {
    constexpr int kWarps = 4;
    Words words;
    words.reserve(6 + each_.size() * (2 + 3 * most_operands_));
    const auto add_matrix = [&words](const Array &matrix) {
      words.insert(words.end(), {AddressOf(matrix), StepOf(matrix, 1), StepOf(matrix, 2)});
    };
    add_matrix(input);
    words.insert(words.end(), {input.shape()[1], input.shape()[2], HasPackedRows(input) ? 1 : 0});
    int64_t columns = 0;
    absl::InlinedVector<Array, 4> rooms;
    for (size_t i = 0; i < each_.size(); ++i) {
      const Array weight = each_[i].Matrix();
      const std::array<int64_t, 3> shape = {1, input.shape()[1], weight.shape()[2]};
      columns += shape[2];
      words.insert(words.end(), {AddressOf(weight), shape[2]});
      const size_t end = words.size() + 3 * most_operands_;
      add_matrix(rooms.emplace_back(RoomFor(call, call.Out(i))).Reshaped(shape));
      for (const Array &operand : each_[i].finisher.Arrays(call, 0, each_[i].Residual(call, shape)))
        add_matrix(operand.BroadcastTo(shape));
      words.resize(end);
    }
    Queue::Current().Launch(*few_rows_, (columns + kWarps - 1) / kWarps, 32 * kWarps, std::move(words));
    for (size_t i = 0; i < each_.size(); ++i) {
      if (rooms[i].bytes() != call.Out(i).bytes()) Copy(rooms[i], call.Out(i));
    }
  }

  void MultiplyManyRows(const Call &call, const Array &input, size_t i) {
    Finisher &finisher = each_[i].finisher;
    const Array weight = each_[i].Matrix();
    const std::array<int64_t, 3> shape = {1, input.shape()[1], weight.shape()[2]};
    const std::optional<Array> residual = each_[i].Residual(call, shape);
    const Array *bias = finisher.Operand(call, fused::Epilogue::kBias);
    WriteAs(call, call.Out(i), shape, [&](const Array &result) {
      const bool suits_library = finisher.OnlyAdds() &&
                                 (bias == nullptr || (bias->size() == shape[2] && bias->is_contiguous())) &&
                                 (!residual || (residual->is_contiguous() && result.is_contiguous()));
      if (suits_library &&
          Blas::Get().Multiply(
            call, {input, weight, result, bias != nullptr ? std::optional(*bias) : std::nullopt, residual})) {
        // The library's own activations are not known to keep a NaN.
        if (!each_[i].activation.IsEmpty()) each_[i].activation.Apply(call, result, result, 0, std::nullopt);
        return;
      }
      // A sum may be too large for a half until it is scaled or shifted.
      const Array sums =
        result.dtype() == kNumberTypeFloat32 ? result : call.environment->Scratch(kNumberTypeFloat32, shape);
      Blas::Get().Multiply(call, {input, weight, sums});
      finisher.Apply(call, sums, result, 0, residual);
    });
  }

  std::vector<Projection> each_;
  size_t most_operands_ = 0;
  const Function *few_rows_;
};

}  // namespace

OpKernels ProductKernels() { return {{Defined("onnx.MatMul", kLayerTypes, MatMul)}}; }

kernels::KernelDef KernelFor(const fused::Products &products, kernels::Residents &weights) {
  return {.make = Prepared([products, &weights](const Call &call) { return Projections(call, products, weights); })};
}

}  // namespace mindspore::runtime::cuda
