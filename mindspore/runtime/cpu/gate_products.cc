#include "runtime/cpu/gate_products.h"

#include "runtime/cpu/dynamic_range.h"
#include "runtime/cpu/integer_panels.h"
#include "runtime/cpu/product_target.h"
#include "runtime/cpu/vector_codes.h"

namespace mindspore::runtime {
namespace {

/// Calls `multiply` with the first column and the width of each panel, whose columns are `depth` vectors.
template <typename Multiply>
void ForEachGatePanel(kernels::Splitter splitter, int64_t rows, int64_t depth, int64_t columns, Multiply multiply) {
  const int64_t width = BestPanelFunctions().panel_width;
  kernels::ParallelFor(splitter, CeilDiv(columns, width), CeilDiv(rows, 8) * depth * width / 2,
                       [&](int64_t begin, int64_t end) {
                         for (int64_t column = begin * width; column < end * width; column += width)
                           multiply(column, std::min(width, columns - column));
                       });
}

class FloatGateProduct final : public GateProduct {
 public:
  FloatGateProduct(const float *panels, int64_t depth, int64_t columns)
      : panels_(panels), depth_(depth), columns_(columns), size_(PanelsSize(depth, columns)) {}

  void Multiply(kernels::Splitter splitter, int64_t direction, const Rows &rows) const override {
    ForEachGatePanel(splitter, rows.count, depth_, columns_, [&](int64_t column, int64_t used) {
      BestPanelFunctions().multiply({rows.a, depth_, rows.count, depth_, panels_ + direction * size_ + column * depth_,
                                     used, rows.result + column, rows.down, rows.finish.From(column, column)});
    });
  }

 private:
  const float *panels_;
  int64_t depth_;
  int64_t columns_;
  int64_t size_;
};

class IntegerGateProduct final : public GateProduct {
 public:
  IntegerGateProduct(const kernels::Call &call, std::span<const std::shared_ptr<PackedIntegers>> matrices,
                     size_t scales, bool together)
      : together_(together) {
    const kernels::Array given_scales = InOrder(call, call.In(scales));
    const kernels::Array given_zeros = InOrder(call, call.In(scales + 1));
    const bool is_signed = given_zeros.dtype() == kNumberTypeInt8;
    for (const std::shared_ptr<PackedIntegers> &matrix : matrices) {
      matrix->Update(call.splitter());
      const int64_t padded = matrix->columns() + BestPanelFunctions().panel_width;
      // There is one for each direction, or for each of its columns.
      const auto place = [&, direction = std::ssize(directions_)](const kernels::Array &given, int64_t column) {
        return given.rank() == 1 ? direction : direction * matrix->columns() + column;
      };
      Direction &own = directions_.emplace_back(Direction{matrix.get(), std::vector<int32_t>(padded),
                                                          std::vector<int32_t>(padded), std::vector<float>(padded)});
      for (int64_t j = 0; j < matrix->columns(); ++j) {
        const int32_t byte = given_zeros.data<uint8_t>()[place(given_zeros, j)];
        own.zero_points[j] = (is_signed ? byte ^ kSignBit : byte) - kSignBit;
        own.sums[j] = static_cast<int32_t>(matrix->column_sums()[j] - matrix->depth() * own.zero_points[j]);
        own.scales[j] = given_scales.data<float>()[place(given_scales, j)];
      }
    }
  }

  void Multiply(kernels::Splitter splitter, int64_t direction, const Rows &rows) const override {
    const Direction &own = directions_[direction];
    const PackedIntegers &matrix = *own.matrix;
    const int64_t depth = matrix.depth();
    const int64_t down = matrix.quads() * kQuad;
    const int64_t group = together_ ? rows.count : 1;
    std::vector<uint8_t> codes(rows.count * down);
    std::vector<int32_t> row_sums(rows.count);
    std::vector<DynamicRange> ranges(rows.count / group);
    for (int64_t row = 0; row < rows.count; ++row) {
      const float *a = rows.a + row * depth;
      if (row % group == 0) ranges[row / group].Take(a, 1, group * depth);
      float scale = ranges[row / group].scale();
      uint8_t zero_point = ranges[row / group].zero_point();
      const auto bytes = [](const auto *data) {
        return reinterpret_cast<std::byte *>(const_cast<void *>(static_cast<const void *>(data)));
      };
      BestCodeRows().quantize[0][1](
        {{bytes(&codes[row * down]), bytes(a), bytes(&scale), bytes(&zero_point)}, {1, 1, 0, 0}, depth}, {});
      row_sums[row] = SumOfBytes(&codes[row * down], depth);
    }
    ForEachGatePanel(splitter, rows.count, matrix.quads(), matrix.columns(), [&](int64_t column, int64_t used) {
      for (int64_t row = 0; const DynamicRange &range : ranges) {
        const int64_t offset = row * rows.down + column;
        BestIntegerPanelFunctions().multiply({&codes[row * down], down, group, matrix.quads(), matrix.Panel(column),
                                              used, &own.sums[column], &row_sums[row], &own.zero_points[column],
                                              &own.scales[column], rows.result + offset, rows.down,
                                              rows.finish.From(offset, column), -range.zero_point(), range.scale()});
        row += group;
      }
    });
  }

 private:
  struct Direction {
    const PackedIntegers *matrix;
    /// Of each column less its zero point.
    std::vector<int32_t> sums;
    std::vector<int32_t> zero_points;
    std::vector<float> scales;
  };

  std::vector<Direction> directions_;
  bool together_;
};

}  // namespace

void PackedGates::Pack(kernels::Splitter splitter) {
  const ShapeVector &shape = weight_->shape();
  const int64_t depth = shape[2];
  const int64_t size = PanelsSize(depth, columns_.count);
  Allocate(shape[0] * size * int64_t{sizeof(float)}, *weight_);
  const tensor::Tensor::Stored stored = weight_->Open();
  for (int64_t direction = 0; direction < shape[0]; ++direction) {
    ForEachGatePanel(splitter, 1, depth, columns_.count, [&](int64_t column, int64_t used) {
      std::vector<float> piece(used * depth);
      const size_t start = (direction * shape[1] + columns_.first + column) * depth * sizeof(float);
      stored.whole.CopyOut(stored.part.substr(start, piece.size() * sizeof(float)),
                           std::as_writable_bytes(std::span(piece)));
      PackPanels({piece.data(), 1, depth}, depth, used, storage<float>() + direction * size + column * depth);
    });
  }
}

std::unique_ptr<GateProduct> FloatGates(const float *panels, int64_t depth, int64_t columns) {
  return std::make_unique<FloatGateProduct>(panels, depth, columns);
}

std::unique_ptr<GateProduct> FloatGates(const kernels::Call &call, const kernels::Array &weight, GateColumns columns) {
  const int64_t depth = weight.shape()[2];
  const int64_t size = PanelsSize(depth, columns.count);
  float *panels = call.Scratch<float>(weight.shape()[0] * size).data();
  const kernels::Extents &strides = weight.strides();
  for (int64_t direction = 0; direction < weight.shape()[0]; ++direction) {
    PackPanels({weight.data<float>() + direction * strides[0] + columns.first * strides[1], strides[2], strides[1]},
               depth, columns.count, panels + direction * size);
  }
  return FloatGates(panels, depth, columns.count);
}

std::unique_ptr<GateProduct> IntegerGates(const kernels::Call &call,
                                          std::span<const std::shared_ptr<PackedIntegers>> matrices, size_t scales,
                                          bool together) {
  return std::make_unique<IntegerGateProduct>(call, matrices, scales, together);
}

}  // namespace mindspore::runtime
