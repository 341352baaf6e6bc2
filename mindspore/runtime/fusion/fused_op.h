#pragma once

#include <memory>
#include <string>
#include <utility>

#include "ir/primitive.h"
#include "kernels/registry.h"

namespace mindspore::runtime {

/// Several nodes as one. It has no rule, so it stands only where every size is a formula of the input sizes.
class FusedOp : public Primitive {
 public:
  FusedOp(std::string name, kernels::KernelDef def) : Primitive(std::move(name)), kernel(std::move(def)) {}

  /// What its kernel's call has in place of an op.
  static const std::shared_ptr<const ops::BoundOp> &Bound();

  kernels::KernelDef kernel;
  /// The order in memory that its result should have, if not that of `kernel.layout`.
  kernels::Extents order;
  /// Those of the nodes that it replaces.
  Dim flops;
  /// Of the weights that its kernel keeps, which are no operands.
  int64_t weight_bytes = 0;
};
using FusedOpPtr = std::shared_ptr<FusedOp>;

}  // namespace mindspore::runtime
