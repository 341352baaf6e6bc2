#pragma once

// The nodes of the default domain that hold graphs.

#include <functional>

#include "formats/onnx/operator_mapper.h"
#include "ir/func_graph.h"

namespace mindspore::onnx {

/// What a sub-graph must look like for its node.
struct SubgraphForm {
  std::string_view attribute;
  size_t inputs = 0;
  size_t outputs = 0;
  /// Whether even a single output comes in a tuple.
  bool gives_tuple = false;
  /// How many of the first inputs are scalars, which a file may declare as lists of one element.
  size_t scalars = 0;
};

/// Imports a sub-graph. After its own inputs it takes all the values that the node's graphs have used from outside.
using SubgraphReader = std::function<FuncGraphPtr(const SubgraphForm &, std::string_view bytes)>;

/// An application whose operands are `leading`, and then the values from outside.
struct ControlNode {
  struct Operand {
    /// One of the node's inputs, or else a constant. With neither the operand is left out.
    std::optional<size_t> input;
    AnfNodePtr constant;
  };

  AnfNodePtr callee;
  bool gives_tuple = true;
  std::vector<Operand> leading;
};

inline bool HoldsGraphs(const NodeView &node) {
  const std::string_view op = node.op_type;
  return (op == "If" || op == "Loop" || op == "Scan" || op == "SequenceMap") && node.in_default_domain();
}

/// Throws ValueError if the node does not have the inputs, outputs and attributes of its operator.
ControlNode ReadControlNode(const NodeView &node, std::string_view where, int64_t opset, const SubgraphReader &read);

}  // namespace mindspore::onnx
