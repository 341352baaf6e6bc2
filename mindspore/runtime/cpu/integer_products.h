#pragma once

#include "runtime/cpu/finisher.h"
#include "runtime/cpu/packed_weights.h"

namespace mindspore::runtime {

/// A weight of bytes as signed panels. One that is unsigned is lowered by 128, and so are its zero points.
class PackedIntegers final : public PackedOnce {
 public:
  /// A matrix with its columns first counts as filters of one tap.
  PackedIntegers(tensor::TensorPtr weight, bool has_columns_first);

  const tensor::Tensor &weight() const { return *weight_; }
  int64_t depth() const { return weight_->ElementsNum() / columns_; }
  int64_t quads() const;
  int64_t columns() const { return columns_; }
  const int8_t *Panel(int64_t column) const;
  std::span<const int32_t> column_sums() const { return column_sums_; }

 private:
  uint64_t Version() const override { return weight_->version(); }
  void Pack(kernels::Splitter splitter) override;

  tensor::TensorPtr weight_;
  bool has_columns_first_;
  int64_t columns_;
  std::vector<int32_t> column_sums_;
};

kernels::KernelDef IntegerProductKernel(std::shared_ptr<PackedIntegers> weights, const fused::IntegerProduct &product);

}  // namespace mindspore::runtime
