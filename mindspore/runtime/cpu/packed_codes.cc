#include "runtime/cpu/packed_codes.h"

#include <bit>
#include <cstring>

#include "kernels/copy.h"
#include "runtime/cpu/product_target.h"

namespace mindspore::runtime {
namespace {

using Grid = fused::Codes::Grid;
constexpr int64_t kWordBits = 32;

int64_t BitsOf(const Grid &grid) {
  return grid.bits != 0 ? grid.bits : static_cast<int64_t>(DTypeBits(grid.tensor->data_type()));
}

bool IsSigned(const Grid &grid) {
  return grid.tensor->data_type() == kNumberTypeInt8 || grid.tensor->data_type() == kNumberTypeInt4;
}

int64_t PackedBits(const fused::Codes &codes) { return BitsOf(codes.codes) <= 4 ? 4 : 8; }

/// The entries of some columns of a grid, read from wherever its tensor is. A signed one is raised to start at 0.
class GridColumns {
 public:
  GridColumns(const Grid &grid, const tensor::Tensor::Stored &stored, int64_t rows, int64_t first, int64_t count)
      : grid_(grid), bits_(BitsOf(grid)), raise_(IsSigned(grid) ? 1 << (bits_ - 1) : 0) {
    const int64_t start = first * grid.across * bits_ / 8;
    const int64_t end = CeilDiv(((first + count - 1) * grid.across + (rows - 1) * grid.down + 1) * bits_, 8);
    first_entry_ = first * grid.across - start * 8 / bits_;
    bytes_.resize(end - start + sizeof(uint32_t));
    stored.whole.CopyOut(stored.part.substr(start, end - start), std::as_writable_bytes(std::span(bytes_)));
    if (bits_ <= 8) return;
    floats_.resize((end - start) * 8 / bits_);
    const kernels::Extents shape = {std::ssize(floats_)};
    const kernels::Extents strides = {1};
    kernels::Copy(kernels::Array::View(grid.tensor->data_type(), bytes_.data(), shape, strides),
                  kernels::Array::View(kNumberTypeFloat32, floats_.data(), shape, strides));
  }

  uint32_t Code(int64_t row, int64_t column) const {
    const int64_t bit = Entry(row, column) * bits_;
    return (bytes_[bit / 8] >> bit % 8 & ((1 << bits_) - 1)) ^ raise_;
  }
  float Number(int64_t row, int64_t column) const {
    return bits_ <= 8 ? static_cast<float>(Code(row, column)) : floats_[Entry(row, column)];
  }

  /// The codes from this row to before `end`, in `bits` each.
  uint32_t Word(int64_t row, int64_t end, int64_t column, int64_t bits) const {
    uint32_t word = 0;
    const int64_t bit = Entry(row, column) * bits_;
    if (grid_.down == 1 && bits == bits_ && raise_ == 0 && bit % 8 == 0) {
      std::memcpy(&word, &bytes_[bit / 8], sizeof(word));
      return word;
    }
    for (int64_t shift = 0; shift < kWordBits && row < end; shift += bits) word |= Code(row++, column) << shift;
    return word;
  }

 private:
  int64_t Entry(int64_t row, int64_t column) const { return first_entry_ + row * grid_.down + column * grid_.across; }

  const Grid &grid_;
  int64_t bits_;
  uint32_t raise_;
  int64_t first_entry_ = 0;
  std::vector<uint8_t> bytes_;
  std::vector<float> floats_;
};

}  // namespace

bool PackedCodes::CanPack(const fused::Codes &codes) {
  return codes.block > 0 && codes.block * PackedBits(codes) % kWordBits == 0;
}

PackedCodes::PackedCodes(fused::Codes codes)
    : codes_(std::move(codes)),
      shape_{.blocks = CeilDiv(codes_.depth, codes_.block),
             .words_per_block = codes_.block * PackedBits(codes_) / kWordBits,
             .bits = PackedBits(codes_),
             .has_zero_points = codes_.zero_points.tensor != nullptr,
             .zero_point =
               codes_.zero_point + static_cast<float>(IsSigned(codes_.codes) ? 1 << (BitsOf(codes_.codes) - 1) : 0),
             .levels = codes_.levels != nullptr ? codes_.levels->data() : nullptr} {}

CodePanel PackedCodes::Panel(int64_t column) const {
  CodePanel panel = shape_;
  panel.data = storage<float>() + column * shape_.blocks * RowsPerBlock();
  return panel;
}

uint64_t PackedCodes::Version() const {
  return codes_.codes.tensor->version() + codes_.scales.tensor->version() +
         (shape_.has_zero_points ? codes_.zero_points.tensor->version() : 0);
}

void PackedCodes::Pack(kernels::Splitter splitter) {
  constexpr uint32_t kLowHalves = 0x0F0F0F0F;
  const int64_t width = BestPanelFunctions().panel_width;
  const int64_t panels = CeilDiv(columns(), width);
  const int64_t panel_size = width * shape_.blocks * RowsPerBlock();
  Allocate(panels * panel_size * int64_t{sizeof(float)}, *codes_.codes.tensor);
  const Grid &zero_grid = shape_.has_zero_points ? codes_.zero_points : codes_.scales;
  const std::array stored = {codes_.codes.tensor->Open(), codes_.scales.tensor->Open(), zero_grid.tensor->Open()};
  // Where the columns lie one after another, only a panel of them is in memory at a time.
  const int64_t piece = codes_.codes.down == 1 ? 1 : panels;
  kernels::ParallelFor(splitter, panels, panel_size, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * width; first < std::min(end * width, columns()); first += piece * width) {
      const int64_t count = std::min({piece * width, end * width - first, columns() - first});
      const GridColumns codes(codes_.codes, stored[0], depth(), first, count);
      const GridColumns scales(codes_.scales, stored[1], shape_.blocks, first, count);
      const GridColumns zero_points(zero_grid, stored[2], shape_.blocks, first, count);
      for (int64_t column = 0; column < count; column += width) {
        auto *row = storage<uint32_t>() + (first + column) / width * panel_size;
        const auto add_row = [&](auto entry) {
          for (int64_t j = 0; j < width; ++j)
            *row++ = column + j < count ? std::bit_cast<uint32_t>(entry(column + j)) : 0;
        };
        for (int64_t block = 0, k = 0; block < shape_.blocks; ++block) {
          add_row([&](int64_t j) { return scales.Number(block, j); });
          if (shape_.has_zero_points) add_row([&](int64_t j) { return zero_points.Number(block, j); });
          for (int64_t i = 0; i < shape_.words_per_block; ++i, k += kWordBits / shape_.bits) {
            add_row([&](int64_t j) {
              const uint32_t word = k < depth() ? codes.Word(k, depth(), j, shape_.bits) : 0;
              return shape_.levels != nullptr ? (word & kLowHalves) << 4 | (word >> 4 & kLowHalves) : word;
            });
          }
        }
      }
    }
  });
}

}  // namespace mindspore::runtime
