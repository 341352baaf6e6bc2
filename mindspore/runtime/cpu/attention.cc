#include <absl/container/inlined_vector.h>

#include "kernels/matrices.h"
#include "runtime/cpu/fused_kernels.h"
#include "runtime/cpu/packed_weights.h"
#include "runtime/cpu/panels.h"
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

 private:
  const Array &array_;
  const fused::Attention::Operand &form_;

 public:
  int64_t rows = Rows(array_);
  int64_t columns = array_.shape().back();
};

/// The right side of a product on one thread. It is packed if enough rows will use it, and only once for a head.
class RightSide {
 public:
  RightSide(const Matrices &matrices, int64_t left_rows, float *room)
      : matrices_(matrices), room_(room), packs_(Packs(matrices, left_rows)) {}

  static bool Packs(const Matrices &matrices, int64_t left_rows) {
    return left_rows > BestPanelFunctions().tile_rows || !CanMultiply(left_rows, {nullptr, 0, 1}, matrices.At(0));
  }
  static int64_t RoomFor(const Matrices &matrices, int64_t left_rows) {
    return Packs(matrices, left_rows) ? PanelsSize(matrices.rows, matrices.columns) : 0;
  }

  /// `left` and `product` are row-major.
  void Multiply(int64_t head, const float *left, int64_t rows, float *product) {
    const Matrix given = matrices_.At(head);
    const int64_t depth = matrices_.rows;
    const int64_t columns = matrices_.columns;
    if (!packs_) return runtime::Multiply(rows, columns, depth, {left, depth, 1}, given, product);
    if (std::exchange(in_room_, given.data) != given.data) PackPanels(given, depth, columns, room_);
    const int64_t width = BestPanelFunctions().panel_width;
    for (int64_t column = 0; column < columns; column += width) {
      BestPanelFunctions().multiply({left, depth, rows, depth, room_ + column * depth,
                                     std::min(width, columns - column), product + column, columns});
    }
  }

 private:
  const Matrices &matrices_;
  float *room_;
  bool packs_;
  const float *in_room_ = nullptr;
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
    const auto runs_on = [&](const Strip &strip, int64_t bytes) {
      return bytes == length * strip.step * strip.item_size;
    };
    if (std::ranges::equal(strips, row_bytes, runs_on)) return program_.Run(strips, strips.back(), rows * length);
    for (int64_t row = 0; row < rows; ++row) {
      program_.Run(strips, strips.back(), length);
      for (size_t i = 0; i < strips.size(); ++i) strips[i].start += row_bytes[i];
    }
  }

 private:
  const RowProgram &program_;
  absl::InlinedVector<std::optional<Array>, 6> arrays_;
};

bool AreFinite(std::span<const float> numbers) {
  // Without an early exit, the compiler takes several at a time.
  int others = 0;
  for (const float number : numbers) others |= std::abs(number) <= std::numeric_limits<float>::max() ? 0 : 1;
  return others == 0;
}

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
    ThreadRooms key_rooms(c, RightSide::RoomFor(keys, queries.rows));
    ThreadRooms score_rooms(c, block * length);
    ThreadRooms value_rooms(c, RightSide::RoomFor(values, queries.rows));
    ThreadRooms result_rooms(c, block * values.columns);

    kernels::ParallelFor(
      c.splitter(), heads * blocks, std::max<int64_t>(block, 2) * length * widths / 4, [&](int64_t begin, int64_t end) {
        float *scaled = query_rooms.Take();
        float *scores = score_rooms.Take();
        float *mixed = result_rooms.Take();
        RightSide by_keys(keys, queries.rows, key_rooms.Take());
        RightSide by_values(values, queries.rows, value_rooms.Take());
        for (int64_t task = begin; task < end; ++task) {
          const int64_t head = task / blocks;
          const int64_t first = task % blocks * block;
          const int64_t rows = std::min(block, queries.rows - first);
          Matrix q = queries.At(head);
          q.data += first * q.down;
          CopyMatrix(rows, keys.rows, q, attention_.queries.scale * attention_.keys.scale, scaled, keys.rows);
          by_keys.Multiply(head, scaled, rows, scores);

          before.Apply(head, first, rows, scores, length);
          // Unless more is done to the weights, the shorter rows of the result are divided in their place.
          std::array<float, kBlockRows> factors{};
          BestVectorRows().exponentials(scores, rows, length, factors.data());
          const auto divide_weights = [&] {
            for (int64_t row = 0; row < rows; ++row) {
              CopyMatrix(1, length, {scores + row * length, 0, 1}, std::exchange(factors[row], 1),
                         scores + row * length, 0);
            }
          };
          if (!after_softmax_.instructions.empty()) divide_weights();
          after.Apply(head, first, rows, scores, length);

          by_values.Multiply(head, scores, rows, mixed);
          // Huge values can have a mean although they have no sum.
          if (after_softmax_.instructions.empty() && !AreFinite({mixed, static_cast<size_t>(rows * values.columns)})) {
            divide_weights();
            by_values.Multiply(head, scores, rows, mixed);
          }
          const int64_t down = result.strides()[result.rank() - 2];
          float *out = MatrixBatch::Matrix<float>(result, head) + first * down;
          for (int64_t row = 0; row < rows; ++row) {
            CopyMatrix(1, values.columns, {mixed + row * values.columns, 0, 1}, factors[row] * attention_.values.scale,
                       out + row * down, 0);
          }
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
