#pragma once

#include <vector>

#include "ops/bound_op.h"

namespace mindspore::ops {

/// How onnx.Scan walks along one of its inputs or outputs.
struct ScanAxis {
  /// May count from the end.
  int64_t axis = 0;
  bool backwards = false;
};

/// `role` is "input" or "output". Throws ValueError if the attributes do not describe `count` of them.
std::vector<ScanAxis> ScanAxes(const BoundOp &scan, std::string_view role, size_t count);

}  // namespace mindspore::ops
