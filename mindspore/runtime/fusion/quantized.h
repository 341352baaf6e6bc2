#pragma once

// The forms that quantised weights take in a graph.

#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {

/// A weight of a product, behind the transposes and the widening that packing does on its way.
struct WeightOperand {
  explicit WeightOperand(AnfNodePtr operand);

  AnfNodePtr node;
  bool transposed = false;
};

/// The matrix of a `MatMulNBits` or a `MatMulBnb4`, if it is stored in a form that `Codes` can describe.
std::optional<fused::Codes> CodesOfPackedProduct(const CNode &product);
/// The same for a `DequantizeLinear` of a matrix, which the product may transpose.
std::optional<fused::Codes> CodesOfDequantized(const WeightOperand &weight);

/// Whether `fused::Recurrence` can describe the node, given its weights.
bool IsUsualRecurrence(const CNode &node);

/// Whether a pass will fuse this composite node, or derive a weight from it.
bool IsQuantizedForFusion(const CNode &node);

}  // namespace mindspore::runtime
