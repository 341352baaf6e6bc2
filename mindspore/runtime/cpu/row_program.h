#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/elementwise.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// A run of elements in one array.
struct Strip {
  std::byte *start = nullptr;
  /// In elements.
  int64_t step = 0;
  int64_t item_size = 0;
};
using Strips = absl::InlinedVector<Strip, 8>;

/// Element-wise ops that work on a block of a row in turn, so that their results stay in the cache.
struct RowProgram {
  static constexpr size_t kMaxItemSize = 4;

  struct Instruction {
    kernels::RowOp op;
    absl::InlinedVector<fused::Chain::Operand, 3> operands;
    /// Which of the temporary rows holds its result.
    size_t room = 0;
  };

  /// Nothing unless the kernel of each op applies a function to rows.
  static std::optional<RowProgram> Of(const fused::Chain &chain);
  /// The same for a chain that the device supports.
  static RowProgram OfSupported(const fused::Chain &chain);

  /// The last instruction writes `output`, which may be one of the leaves.
  void Run(std::span<const Strip> leaves, Strip output, int64_t length) const;

  std::vector<Instruction> instructions;
};

}  // namespace mindspore::runtime
