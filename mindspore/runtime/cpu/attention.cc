#include <absl/container/inlined_vector.h>

#include "kernels/matrices.h"
#include "runtime/cpu/fused_kernels.h"
#include "runtime/cpu/small_products.h"
#include "runtime/cpu/staging.h"
#include "runtime/cpu/vector_rows.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::MatrixBatch;

/// How many rows of scores exist at a time on each thread.
constexpr int64_t kBlockRows = 24;

int64_t Rows(const Array &matrices) { return matrices.shape()[matrices.rank() - 2]; }

/// One operand, as the matrices that are multiplied.
class Matrices {
 public:
  Matrices(const Array &array, const fused::Attention::Operand &form) : array_(array), form_(form) {
    if (form.transposed) std::swap(rows, columns);
  }

  Matrix At(int64_t head) const {
    const int64_t last = array_.strides().back();
    const int64_t other = array_.strides()[array_.rank() - 2];
    return {MatrixBatch::Matrix<float>(array_, head / form_.repeat), form_.transposed ? last : other,
            columns == 1       ? 1
            : form_.transposed ? other
                               : last};
  }

  /// The matrix with contiguous rows, in `room` if it has to be copied. That is spared if it is there already.
  Matrix Readable(int64_t head, float *room, const float *&in_room) const {
    const Matrix given = At(head);
    if (given.across == 1) return given;
    if (std::exchange(in_room, given.data) != given.data) CopyMatrix(rows, columns, given, 1, room, columns);
    return {room, columns, 1};
  }

 private:
  const Array &array_;
  const fused::Attention::Operand &form_;

 public:
  int64_t rows = Rows(array_);
  int64_t columns = array_.shape().back();
};

/// The other leaves of a stage, broadcast to the scores.
class Leaves {
 public:
  Leaves(const Call &call, const fused::Attention::Stage &stage, const RowProgram &program, kernels::IntSpan scores)
      : program_(program) {
    for (size_t i = stage.first_operand; i < stage.first_operand + stage.leaf_count; ++i) {
      arrays_.push_back(call.Has(i) ? std::optional(call.In(i).BroadcastTo(scores)) : std::nullopt);
    }
  }

  void Apply(int64_t head, int64_t first_row, int64_t rows, float *scores, int64_t length) const {
    if (program_.instructions.empty()) return;
    const Strip own{reinterpret_cast<std::byte *>(scores), 1, sizeof(float)};
    Strips strips;
    kernels::Extents row_bytes;
    for (const std::optional<Array> &array : arrays_) {
      row_bytes.push_back(array ? array->strides()[array->rank() - 2] * array->item_size() : length * own.item_size);
      strips.push_back(array ? Strip{array->bytes() + MatrixBatch::OffsetOf(*array, head) * array->item_size() +
                                       first_row * row_bytes.back(),
                                     array->strides().back(), array->item_size()}
                             : own);
    }
    strips.push_back(own);
    row_bytes.push_back(length * own.item_size);
    for (int64_t row = 0; row < rows; ++row) {
      program_.Run(strips, strips.back(), length);
      for (size_t i = 0; i < strips.size(); ++i) strips[i].start += row_bytes[i];
    }
  }

 private:
  const RowProgram &program_;
  absl::InlinedVector<std::optional<Array>, 6> arrays_;
};

class AttentionRunner final : public kernels::Kernel {
 public:
  AttentionRunner(Call call, fused::Attention attention)
      : Kernel(std::move(call)),
        attention_(std::move(attention)),
        before_softmax_(RowProgram::OfSupported(attention_.before_softmax.chain)),
        after_softmax_(RowProgram::OfSupported(attention_.after_softmax.chain)) {}

 private:
  void Run() const override {
    const Call &c = call();
    const Array &result = c.Out();
    const Matrices queries(c.In(0), attention_.queries);
    const Matrices keys(c.In(1), attention_.keys);
    const Matrices values(c.In(2), attention_.values);
    const int64_t length = keys.columns;
    if (result.size() == 0 || length == 0) return Fill(result, 0);

    kernels::Extents shape = result.shape();
    shape.back() = length;
    const Leaves before(c, attention_.before_softmax, before_softmax_, shape);
    const Leaves after(c, attention_.after_softmax, after_softmax_, shape);
    const int64_t block = std::min(kBlockRows, queries.rows);
    const int64_t blocks = (queries.rows + block - 1) / block;
    const int64_t heads = result.size() / (queries.rows * values.columns);
    const int64_t widths = keys.rows + values.columns;
    ThreadRooms query_rooms(c, block * keys.rows);
    ThreadRooms key_rooms(c, keys.rows * length);
    ThreadRooms score_rooms(c, block * length);
    ThreadRooms value_rooms(c, values.At(0).across == 1 ? 0 : length * values.columns);
    ThreadRooms result_rooms(c, block * values.columns);

    kernels::ParallelFor(c.splitter(), heads * blocks, block * length * widths / 4, [&](int64_t begin, int64_t end) {
      float *scaled = query_rooms.Take();
      float *key_room = key_rooms.Take();
      float *scores = score_rooms.Take();
      float *value_room = value_rooms.Take();
      float *mixed = result_rooms.Take();
      const float *in_key_room = nullptr;
      const float *in_value_room = nullptr;
      for (int64_t task = begin; task < end; ++task) {
        const int64_t head = task / blocks;
        const int64_t first = task % blocks * block;
        const int64_t rows = std::min(block, queries.rows - first);
        Matrix q = queries.At(head);
        q.data += first * q.down;
        CopyMatrix(rows, keys.rows, q, attention_.queries.scale * attention_.keys.scale, scaled, keys.rows);
        q = {scaled, keys.rows, 1};
        const bool as_given = CanMultiply(block, q, keys.At(head));
        Multiply(rows, length, keys.rows, q, as_given ? keys.At(head) : keys.Readable(head, key_room, in_key_room),
                 scores);

        before.Apply(head, first, rows, scores, length);
        for (float *row = scores; row < scores + rows * length; row += length)
          BestVectorRows().softmax(row, row, length, false);
        after.Apply(head, first, rows, scores, length);

        Multiply(rows, values.columns, length, {scores, length, 1}, values.Readable(head, value_room, in_value_room),
                 mixed);
        const int64_t down = result.strides()[result.rank() - 2];
        CopyMatrix(rows, values.columns, {mixed, values.columns, 1}, attention_.values.scale,
                   MatrixBatch::Matrix<float>(result, head) + first * down, down);
      }
    });
  }

  fused::Attention attention_;
  RowProgram before_softmax_;
  RowProgram after_softmax_;
};

}  // namespace

kernels::KernelDef AttentionKernel(fused::Attention attention) {
  return {.make = [attention = std::move(attention)](Call call) {
    return std::make_unique<AttentionRunner>(std::move(call), attention);
  }};
}

}  // namespace mindspore::runtime
