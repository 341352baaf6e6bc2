#include "runtime/cpu/packed_integers.h"

#include <numeric>

#include "runtime/cpu/integer_panels.h"
#include "runtime/cpu/product_target.h"

namespace mindspore::runtime {

void FlipSigns(const uint8_t *from, int64_t count, uint8_t *to) {
  constexpr int64_t kAtOnce = 16;
  int64_t i = 0;
  for (; i + kAtOnce <= count; i += kAtOnce) {
    std::array<uint8_t, kAtOnce> some{};
    std::copy_n(from + i, kAtOnce, some.begin());
    for (uint8_t &byte : some) byte ^= kSignBit;
    std::ranges::copy(some, to + i);
  }
  for (; i < count; ++i) to[i] = from[i] ^ kSignBit;
}

int32_t SumOfBytes(const uint8_t *bytes, int64_t count) {
  constexpr int64_t kAtOnce = 64;
  uint32_t sum = 0;
  int64_t i = 0;
  for (; i + kAtOnce <= count; i += kAtOnce) sum = std::accumulate(bytes + i, bytes + i + kAtOnce, sum);
  return static_cast<int32_t>(std::accumulate(bytes + i, bytes + count, sum));
}

PackedIntegers::PackedIntegers(tensor::TensorPtr weight, bool has_columns_first, int64_t matrix)
    : weight_(std::move(weight)),
      has_columns_first_(has_columns_first),
      matrix_(matrix),
      columns_(has_columns_first ? weight_->shape().front() : weight_->shape().back()) {}

int64_t PackedIntegers::quads() const { return CeilDiv(depth(), kQuad); }

const int8_t *PackedIntegers::Panel(int64_t column) const { return storage<int8_t>() + column * quads() * kQuad; }

void PackedIntegers::Pack(kernels::Splitter splitter) {
  const PanelFunctions &functions = BestPanelFunctions();
  const int64_t length = depth();
  const int64_t padded = CeilDiv(columns_, functions.vector_width) * functions.vector_width;
  Allocate(padded * quads() * kQuad, *weight_);
  std::vector<uint8_t> given(length * columns_);
  const tensor::Tensor::Stored stored = weight_->Open();
  stored.whole.CopyOut(stored.part.substr(matrix_ * given.size(), given.size()),
                       std::as_writable_bytes(std::span(given)));
  if (weight_->data_type() == kNumberTypeUInt8) FlipSigns(given.data(), std::ssize(given), given.data());
  column_sums_.assign(columns_, 0);
  const int64_t channels = has_columns_first_ ? weight_->shape()[1] : length;
  const int64_t taps = length / channels;
  const int64_t across = has_columns_first_ ? length : 1;
  kernels::ParallelFor(
    splitter, CeilDiv(columns_, functions.panel_width), length * functions.panel_width,
    [&](int64_t begin, int64_t end) {
      for (int64_t column = begin * functions.panel_width; column < end * functions.panel_width;
           column += functions.panel_width) {
        const int64_t width = std::min(functions.panel_width, padded - column);
        int8_t *panel = storage<int8_t>() + column * quads() * kQuad;
        std::fill_n(panel, width * quads() * kQuad, 0);
        int32_t *sums = &column_sums_[column];
        for (int64_t k = 0, used = std::min(width, columns_ - column); k < length; ++k) {
          const uint8_t *from =
            &given[column * across + (has_columns_first_ ? k % channels * taps + k / channels : k * columns_)];
          int8_t *to = panel + k / kQuad * width * kQuad + k % kQuad;
          for (int64_t j = 0; j < used; ++j) sums[j] += to[j * kQuad] = static_cast<int8_t>(from[j * across]);
        }
      }
    });
}

}  // namespace mindspore::runtime
