#pragma once

// How the packing ops lay out their data, for rules and kernels alike.

#include <cstdint>
#include <string_view>

#include "ops/bound_op.h"

namespace mindspore::ops {

/// `group_size` codes are the digits of one number in base `radix`, which takes `width` bits.
struct CodeGroups {
  int64_t radix = 2;
  int64_t group_size = 1;
  int64_t width = 1;
  /// `radix ** group_size`
  int64_t combinations = 2;

  /// From the attributes of `onnx.Pack` or `onnx.Unpack`. Throws ValueError if they are not valid.
  static CodeGroups Of(const BoundOp &op);
};

/// A GGUF format, in which each block of `bytes` holds `elements` values.
struct BlockFormat {
  std::string_view name;
  int64_t elements;
  int64_t bytes;

  /// Throws ValueError for an unknown name.
  static const BlockFormat &Named(std::string_view name);
};

}  // namespace mindspore::ops
