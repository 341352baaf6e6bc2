#pragma once

#include "runtime/cpu/packed_weights.h"

namespace mindspore::runtime {

/// Turns a signed byte into the unsigned one that is 128 more, and back.
constexpr uint8_t kSignBit = 0x80;

void FlipSigns(const uint8_t *from, int64_t count, uint8_t *to);
int32_t SumOfBytes(const uint8_t *bytes, int64_t count);

/// A weight of bytes as signed panels. One that is unsigned is lowered by 128, and so are its zero points.
class PackedIntegers final : public PackedOnce {
 public:
  /// A matrix with its columns first counts as filters of one tap. Any other is number `matrix` of a stack of them.
  PackedIntegers(tensor::TensorPtr weight, bool has_columns_first, int64_t matrix = 0);

  const tensor::Tensor &weight() const { return *weight_; }
  int64_t depth() const { return has_columns_first_ ? weight_->ElementsNum() / columns_ : weight_->shape().end()[-2]; }
  int64_t quads() const;
  int64_t columns() const { return columns_; }
  const int8_t *Panel(int64_t column) const;
  std::span<const int32_t> column_sums() const { return column_sums_; }

 private:
  uint64_t Version() const override { return weight_->version(); }
  void Pack(kernels::Splitter splitter) override;

  tensor::TensorPtr weight_;
  bool has_columns_first_;
  int64_t matrix_;
  int64_t columns_;
  std::vector<int32_t> column_sums_;
};

}  // namespace mindspore::runtime
