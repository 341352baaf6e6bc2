// The layers of language models that their expansions would serve badly, or that have none.

#include <numeric>

#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"
#include "utils/checked_math.h"

namespace mindspore::kernels {
namespace {

void TensorScatter(const Call &call) {
  const Array &cache = call.Out();
  const size_t axis = AxisIndex(call.Attr<int64_t>("axis"), cache.rank());
  const int64_t capacity = cache.shape()[axis];
  const int64_t count = call.In(1).shape()[axis];
  const Extents starts = call.Has(2) ? call.Ints(2) : Extents(cache.shape()[0], 0);
  const bool circular = call.op().StringAttr("mode") == "circular";
  Copy(call.In(0), cache, call.splitter());
  for (int64_t sample = 0; sample < std::ssize(starts); ++sample) {
    const int64_t start = circular ? FloorRemainder(starts[sample], capacity) : starts[sample];
    if (!circular && (start < 0 || start > capacity - count)) {
      throw ValueError(fmt::format("{} positions from {} on do not fit a cache of {}", count, start, capacity));
    }
    const auto write = [&](int64_t from, int64_t to, int64_t length) {
      Copy(call.In(1).Sliced(0, sample, 1).Sliced(axis, from, length),
           cache.Sliced(0, sample, 1).Sliced(axis, to, length));
    };
    const int64_t before_end = std::min(count, capacity - start);
    write(0, start, before_end);
    write(before_end, 0, count - before_end);
  }
}

/// `sum += factor * row`
template <typename T>
void AddMultiple(T *sum, T factor, const T *row, int64_t length) {
  for (int64_t i = 0; i < length; ++i) sum[i] += factor * row[i];
}

void GroupedMatMul(const Call &call) {
  const Extents groups = call.Ints(2);
  const int64_t group_count = call.In(1).shape()[0];
  for (const int64_t group : groups) {
    if (group < 0 || group >= group_count) {
      throw ValueError(fmt::format("the index {} is out of range for {} groups", group, group_count));
    }
  }
  const int64_t inner = call.In(0).shape()[1];
  const int64_t choices = call.Out().shape()[1];
  const int64_t columns = call.Out().shape()[2];
  const bool transposed = call.Flag("transpose_b");
  VisitFloat(call.Out().dtype(), [&]<typename T> {
    ParallelFor(call.splitter(), std::ssize(groups), inner * columns, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T *x = call.In(0).data<T>() + row / choices * inner;
        const T *weights = call.In(1).data<T>() + groups[row] * inner * columns;
        T *y = call.Out().data<T>() + row * columns;
        if (transposed) {
          for (int64_t j = 0; j < columns; ++j) y[j] = std::transform_reduce(x, x + inner, weights + j * inner, T{0});
        } else {
          std::fill_n(y, columns, 0);
          for (int64_t i = 0; i < inner; ++i) AddMultiple(y, x[i], weights + i * columns, columns);
        }
        if (call.Has(3)) AddMultiple(y, T{1}, call.In(3).data<T>() + groups[row] * columns, columns);
      }
    });
  });
}

/// The recurrence of `onnx.LinearAttention`, which keeps its matrices in the result `present_state`.
class Recurrence {
 public:
  explicit Recurrence(const Call &call)
      : call_(call),
        steps_(call.In(kQuery).shape()[1]),
        heads_(call.Out(1).shape()[1]),
        rows_(call.Out(1).shape()[2]),
        columns_(call.Out(1).shape()[3]),
        readers_(call.Out().shape()[2] / columns_ / heads_),
        scale_(call.Attr<float>("scale") != 0 ? call.Attr<float>("scale") : 1 / std::sqrt(static_cast<float>(rows_))) {}

  void Run() const {
    call_.Has(kPastState) ? Copy(call_.In(kPastState), call_.Out(1)) : Fill(call_.Out(1), 0);
    const int64_t matrices = call_.Out(1).shape()[0] * heads_;
    const std::span<float> updates = call_.Scratch<float>(matrices * columns_);
    ParallelFor(call_.splitter(), matrices, steps_ * rows_ * columns_, [&](int64_t begin, int64_t end) {
      for (int64_t matrix = begin; matrix < end; ++matrix) {
        float *state = call_.Out(1).data<float>() + matrix * rows_ * columns_;
        for (int64_t step = 0; step < steps_; ++step) {
          const int64_t token = matrix / heads_ * steps_ + step;
          Update(state, token, matrix % heads_, &updates[matrix * columns_]);
          Report(state, token, matrix % heads_);
        }
      }
    });
  }

 private:
  enum Operand : uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kBeta };

  int64_t Width(size_t operand) const { return call_.In(operand).shape()[2]; }

  /// The `size` elements of a token that belong to one of `heads`. Neighbours share them if the operand has fewer.
  const float *Part(size_t operand, int64_t token, int64_t head, int64_t heads, int64_t size) const {
    return call_.In(operand).data<float>() + token * Width(operand) + head / (heads * size / Width(operand)) * size;
  }

  /// `sum = weights @ state`
  void Read(const float *state, const float *weights, float *sum) const {
    std::fill_n(sum, columns_, 0);
    for (int64_t i = 0; i < rows_; ++i) AddMultiple(sum, weights[i], state + i * columns_, columns_);
  }

  void Update(float *state, int64_t token, int64_t head, float *correction) const {
    if (call_.Has(kDecay)) {
      const int64_t rates = Width(kDecay) / heads_;
      const float *decay = Part(kDecay, token, head, heads_, rates);
      for (int64_t i = 0; i < rows_; ++i) {
        const float kept = std::exp(decay[i % rates]);
        for (float &element : std::span(state + i * columns_, columns_)) element *= kept;
      }
    }
    const float *key = Part(kKey, token, head, heads_, rows_);
    const float *update = Part(kValue, token, head, heads_, columns_);
    if (call_.Has(kBeta)) {
      const float beta = *Part(kBeta, token, head, heads_, 1);
      Read(state, key, correction);
      for (int64_t j = 0; j < columns_; ++j) correction[j] = beta * (update[j] - correction[j]);
      update = correction;
    }
    for (int64_t i = 0; i < rows_; ++i) AddMultiple(state + i * columns_, key[i], update, columns_);
  }

  void Report(const float *state, int64_t token, int64_t head) const {
    for (int64_t reader = head * readers_; reader < (head + 1) * readers_; ++reader) {
      float *y = call_.Out().data<float>() + (token * heads_ * readers_ + reader) * columns_;
      Read(state, Part(kQuery, token, reader, heads_ * readers_, rows_), y);
      for (float &element : std::span(y, columns_)) element *= scale_;
    }
    if (call_.outputs.size() < 3) return;
    std::copy_n(state, rows_ * columns_, call_.Out(2).data<float>() + (token * heads_ + head) * rows_ * columns_);
  }

  const Call &call_;
  int64_t steps_;
  int64_t heads_;
  int64_t rows_;
  int64_t columns_;
  /// The output heads for each matrix.
  int64_t readers_;
  float scale_;
};

void LinearAttention(const Call &call) { Recurrence(call).Run(); }

}  // namespace

KernelDefs AttentionKernels() {
  return {
    IF_KEPT(Portable, "onnx.TensorScatter", TypeSet::All(), StridedKernel(TensorScatter)),
    IF_KEPT(Portable, "onnx.GroupedMatMul", kWideFloatTypes, DenseKernel(GroupedMatMul)),
    IF_KEPT(Portable, "onnx.LinearAttention", TypeSet{kNumberTypeFloat32}, DenseKernel(LinearAttention)),
  };
}

}  // namespace mindspore::kernels
