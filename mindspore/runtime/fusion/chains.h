#pragma once

#include <optional>

#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {

/// Element-wise nodes of one shape that compute one value, and what they take from outside.
struct ChainOfNodes {
  /// In the order of the graph, so the one that gives the value is last.
  CNodes members;
  AnfNodePtrList leaves;
  fused::Chain chain;
};

/// `node` alone, with a leaf for each operand, if the device takes it as part of a chain.
std::optional<fused::Chain> AsChain(const GraphView &graph, const CNode &node);

/// All that computes `value` and serves nothing else. If `value` is not element-wise it is the only leaf.
ChainOfNodes ChainFor(const GraphView &graph, const AnfNodePtr &value);

}  // namespace mindspore::runtime
