#pragma once

#include <memory>
#include <string>
#include <utility>

#include "ir/primitive.h"
#include "kernels/array.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// Several nodes as one. It has no rule, so it stands only where every size is a formula of the input sizes.
class FusedOp : public Primitive {
 public:
  FusedOp(std::string name, Fused what) : Primitive(std::move(name)), description(std::move(what)) {}

  /// What its kernel's call has in place of an op.
  static const std::shared_ptr<const ops::BoundOp> &Bound();

  Fused description;
  /// The order in memory that its result should have, if not the one that its kernel prefers.
  kernels::Extents order;
  /// Those of the nodes that it replaces.
  Dim flops;
  /// Of the weights that its kernel keeps, which are no operands.
  int64_t weight_bytes = 0;
};
using FusedOpPtr = std::shared_ptr<FusedOp>;

}  // namespace mindspore::runtime
