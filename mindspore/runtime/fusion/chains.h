#pragma once

#include <optional>

#include "runtime/cpu/row_program.h"
#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {

/// Element-wise nodes of one shape that compute one value, and what they take from outside.
struct Chain {
  /// In the order of the graph, so the one that gives the value is last.
  CNodes members;
  AnfNodePtrList leaves;
  RowProgram program;
};

/// The function on rows that `node`'s kernel applies, if it is such a kernel.
std::optional<kernels::RowOp> RowOpOf(const CNode &node);

/// All that computes `value` and serves nothing else. If `value` is not element-wise it is the only leaf.
Chain ChainFor(const GraphView &graph, const AnfNodePtr &value);

}  // namespace mindspore::runtime
