#include "runtime/cpu/integer_products.h"

#include "kernels/window_geometry.h"
#include "runtime/cpu/integer_panels.h"
#include "runtime/cpu/product_target.h"

namespace mindspore::runtime {
namespace {

using fused::IntegerProduct;
using kernels::Array;
using kernels::Call;

/// Copies `count` windows of bytes, from number `first` of the batch on, to rows that are `down` apart.
void GatherBytes(const Windows &w, const uint8_t *images, uint8_t padding, int64_t first, int64_t count, uint8_t *rows,
                 int64_t down) {
  for (int64_t window = first; window < first + count; ++window, rows += down) {
    const int64_t line = window / w.counts[2];
    const int64_t left = window % w.counts[2] * w.strides[2] - w.pads[2];
    const int64_t top = line % w.counts[1] * w.strides[1] - w.pads[1];
    const int64_t front = line / w.counts[1] % w.counts[0] * w.strides[0] - w.pads[0];
    const uint8_t *image = images + line / (w.counts[0] * w.counts[1]) * SizeOf(w.image) * w.channels;
    const int64_t run = w.dilations[2] == 1 && left >= 0 && left + w.kernel[2] <= w.image[2] ? w.kernel[2] : 1;
    uint8_t *to = rows;
    for (int64_t z = front, plane = 0; plane < w.kernel[0]; ++plane, z += w.dilations[0]) {
      for (int64_t y = top, row = 0; row < w.kernel[1]; ++row, y += w.dilations[1]) {
        for (int64_t tap = 0; tap < w.kernel[2]; tap += run) {
          const int64_t x = left + tap * w.dilations[2];
          const bool is_inside = std::min({x, y, z}) >= 0 && z < w.image[0] && y < w.image[1] && x < w.image[2];
          to = is_inside
                 ? std::copy_n(image + ((z * w.image[1] + y) * w.image[2] + x) * w.channels, run * w.channels, to)
                 : std::fill_n(to, run * w.channels, padding);
        }
      }
    }
  }
}

class IntegerRunner final : public kernels::Kernel {
 public:
  IntegerRunner(Call call, std::shared_ptr<PackedIntegers> weights, const IntegerProduct &product)
      : Kernel(std::move(call)),
        weights_(std::move(weights)),
        finisher_(product.epilogue),
        convolution_{product.convolution} {
    weights_->Update(this->call().splitter());
  }

  void prepare() override {
    if (convolution_.bound_op == nullptr) return;
    const Array filters(kNumberTypeInt8, weights_->weight().shape());
    windows_ =
      Windows::Of(kernels::WindowGeometry(convolution_, call().In(0), call().Out(), &filters), call().In(0).shape()[1]);
    order_ = ChannelsLast(filters.rank());
  }

 private:
  /// What the zero points and the scales come to for each column.
  struct Columns {
    std::span<int32_t> offsets;
    std::span<int32_t> zero_points;
    std::span<float> scales;
    uint8_t input_zero_point;
  };

  /// Operand `i` with an element for each column, and zeros up to a whole panel.
  template <typename T>
  std::span<T> PerColumn(size_t i, T absent) const {
    const int64_t columns = weights_->columns();
    const std::span<T> values = call().Scratch<T>(columns + BestPanelFunctions().panel_width);
    std::ranges::fill(values.subspan(columns), 0);
    const auto convert = [&]<typename From>(const From *given) {
      if (call().In(i).size() == 1) return void(std::fill_n(values.begin(), columns, *given));
      std::copy_n(given, columns, values.begin());
    };
    if (!call().Has(i)) {
      std::fill_n(values.begin(), columns, absent);
    } else if (const Array given = InOrder(call(), call().In(i)); given.item_size() == sizeof(T)) {
      convert(given.data<T>());
    } else {
      given.dtype() == kNumberTypeInt8 ? convert(given.data<int8_t>()) : convert(given.data<uint8_t>());
    }
    return values;
  }

  Columns ColumnsOfRun() const {
    const Call &c = call();
    const uint8_t given =
      c.Has(IntegerProduct::kInputZeroPoint) ? *c.In(IntegerProduct::kInputZeroPoint).data<uint8_t>() : 0;
    const Columns columns{PerColumn<int32_t>(IntegerProduct::kIntegerBias, 0),
                          PerColumn<int32_t>(IntegerProduct::kWeightZeroPoint, 0),
                          PerColumn<float>(IntegerProduct::kWeightScale, 1),
                          static_cast<uint8_t>(c.In(0).dtype() == kNumberTypeInt8 ? given ^ kSignBit : given)};
    const float input_scale = c.Has(IntegerProduct::kInputScale) ? *c.In(IntegerProduct::kInputScale).data<float>() : 1;
    const int32_t lowered = weights_->weight().data_type() == kNumberTypeUInt8 ? kSignBit : 0;
    const int64_t depth = weights_->depth();
    for (size_t j = 0; const int64_t sum : weights_->column_sums()) {
      columns.zero_points[j] -= lowered;
      columns.offsets[j] =
        static_cast<int32_t>(columns.offsets[j] - columns.input_zero_point * (sum - depth * columns.zero_points[j]));
      columns.scales[j++] *= input_scale;
    }
    return columns;
  }

  void Run() const override {
    const Call &c = call();
    if (c.Out().size() == 0) return;
    weights_->Update(c.splitter());
    const Array input = InOrder(c, c.In(0), order_);
    const uint8_t *bytes = input.data<uint8_t>();
    if (input.dtype() == kNumberTypeInt8) {
      uint8_t *raised = c.Scratch<uint8_t>(input.size()).data();
      kernels::ParallelFor(c.splitter(), input.size() / kQuad + 1, 1, [&](int64_t begin, int64_t end) {
        FlipSigns(bytes + begin * kQuad, std::min(end * kQuad, input.size()) - begin * kQuad, raised + begin * kQuad);
      });
      bytes = raised;
    }
    WriteInOrder(c, order_, [&](const Array &result) {
      Multiply(bytes, Target(c, finisher_, weights_->columns(), 0, result, order_));
    });
  }

  void Multiply(const uint8_t *input, const Target &target) const {
    const Columns columns = ColumnsOfRun();
    const bool needs_row_sums =
      std::ranges::any_of(columns.zero_points, [](int32_t zero_point) { return zero_point != 0; });
    const bool gathers = convolution_.bound_op != nullptr && !windows_.is_pointwise();
    const int64_t depth = weights_->depth();
    const int64_t down = weights_->quads() * kQuad;
    const int64_t width = BestPanelFunctions().panel_width;
    const Sharing sharing(call().Out().size() / target.columns, CeilDiv(target.columns, width), weights_->quads(),
                          false);
    ThreadRooms rooms(call(), sharing.block * (1 + weights_->quads()));
    sharing.Run(call(), [&] {
      auto *row_sums = reinterpret_cast<int32_t *>(rooms.Take());
      return [&, row_sums, room = reinterpret_cast<uint8_t *>(row_sums + sharing.block)](const Share &share) {
        const uint8_t *a = gathers || down != depth ? room : input + share.first * depth;
        if (share.has_new_rows && gathers)
          GatherBytes(windows_, input, columns.input_zero_point, share.first, share.count, room, down);
        for (int64_t i = 0; share.has_new_rows && i < share.count; ++i) {
          if (!gathers && down != depth) std::copy_n(input + (share.first + i) * depth, depth, room + i * down);
          if (needs_row_sums) row_sums[i] = SumOfBytes(a + i * down, depth);
        }
        target.ForEachPanel(share, [&](int64_t column, int64_t used) {
          const int64_t offset = share.first * target.columns + column;
          BestIntegerPanelFunctions().multiply(
            {a, down, share.count, weights_->quads(), weights_->Panel(column), used, &columns.offsets[column],
             needs_row_sums ? row_sums : nullptr, &columns.zero_points[column],
             call().Out().dtype() == kNumberTypeFloat32 ? &columns.scales[column] : nullptr, target.result + offset,
             target.columns, target.finish.From(offset, column)});
        });
      };
    });
  }

  std::shared_ptr<PackedIntegers> weights_;
  Finisher finisher_;
  Call convolution_;
  Windows windows_;
  kernels::Extents order_;
};

}  // namespace

kernels::KernelDef IntegerProductKernel(std::shared_ptr<PackedIntegers> weights, const IntegerProduct &product) {
  return {.make = [weights = std::move(weights),
                   product](Call call) { return std::make_unique<IntegerRunner>(std::move(call), weights, product); },
          .layout = product.convolution != nullptr ? kernels::Layout::kChannelsLast : kernels::Layout::kRowMajor};
}

}  // namespace mindspore::runtime
