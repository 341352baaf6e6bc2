#pragma once

// Nodes for which ONNX Runtime takes more sizes than the specification, or gives others. Private to the project.

#include <optional>
#include <vector>

#include "ir/anf.h"
#include "ops/bound_op.h"
#include "symbolic/context.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// What the node's rule requires does not hold for every run in ONNX Runtime.
struct Departure {
  /// The axes of its results that may have other sizes there.
  std::vector<size_t> axes;

  /// `result` with a fresh symbol on each of these axes.
  AbstractBasePtr Applied(const AbstractBasePtr &result, symbolic::Context &context) const;
};

/// Nothing if the two agree for all sizes that `facts` allows. The node's operands must have their types.
std::optional<Departure> DepartureOf(const CNode &node, const ops::BoundOp &op, const symbolic::Facts &facts);

}  // namespace mindspore::compiler
