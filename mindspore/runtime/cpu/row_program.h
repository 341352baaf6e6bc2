#pragma once

#include <span>
#include <vector>

#include "kernels/elementwise.h"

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
  static constexpr size_t kMaxInstructions = 16;
  static constexpr size_t kMaxItemSize = 4;

  struct Operand {
    /// An earlier instruction's result, or else a leaf.
    bool is_result;
    size_t index;
  };
  struct Instruction {
    kernels::RowOp op;
    absl::InlinedVector<Operand, 3> operands;
  };

  /// The last instruction writes `output`, which may be one of the leaves.
  void Run(std::span<const Strip> leaves, Strip output, int64_t length) const;

  std::vector<Instruction> instructions;
};

}  // namespace mindspore::runtime
