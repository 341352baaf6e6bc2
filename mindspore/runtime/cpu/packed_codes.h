#pragma once

#include "runtime/cpu/code_panels.h"
#include "runtime/cpu/packed_weights.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// A quantised matrix as panels of 4 or 8 bits for each weight.
class PackedCodes final : public PackedOnce {
 public:
  /// Whether each block is whole words.
  static bool CanPack(const fused::Codes &codes);

  explicit PackedCodes(fused::Codes codes);

  int64_t depth() const { return codes_.depth; }
  /// With the last block filled up.
  int64_t padded_depth() const { return shape_.blocks * codes_.block; }
  int64_t columns() const { return codes_.columns; }
  /// The panel whose first column is this.
  CodePanel Panel(int64_t column) const;

 private:
  uint64_t Version() const override;
  void Pack(kernels::Splitter splitter) override;
  int64_t RowsPerBlock() const { return (shape_.has_zero_points ? 2 : 1) + shape_.words_per_block; }

  fused::Codes codes_;
  /// All but the data.
  CodePanel shape_;
};

}  // namespace mindspore::runtime
