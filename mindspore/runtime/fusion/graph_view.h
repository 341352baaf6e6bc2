#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>

#include "compiler/passes/rewriter.h"
#include "compiler/size_sources.h"
#include "ir/func_graph.h"
#include "runtime/fusion/fused_op.h"

namespace mindspore::runtime {

using compiler::TensorTypeOf;
using CNodes = std::vector<CNodePtr>;

/// A lowered graph while one pass rewrites it in place. The nodes that the pass replaces stay until it is over.
class GraphView {
 public:
  explicit GraphView(FuncGraph &graph);

  FuncGraph &graph() const { return graph_; }
  const CNodes &nodes() const { return nodes_; }
  /// The return comes after all nodes.
  size_t PositionOf(const AnfNode &node) const {
    return positions_.contains(&node) ? positions_.at(&node) : nodes_.size();
  }
  bool changed() const { return !taken_.empty(); }
  /// Whether a node or a sub-graph may update a weight. Nothing would order that and a kernel that keeps the weight.
  bool MayAssign() const;

  /// The application that `node` is, if the pass may still replace it: its sizes are formulas, and it runs with a
  /// kernel of ours.
  CNodePtr Free(const AnfNodePtr &node) const;
  /// The same, if it applies `op` and gives float32.
  CNodePtr Free(const AnfNodePtr &node, std::string_view op) const;

  /// Once for each use. The graph's output counts as one.
  std::span<const CNodePtr> UsersOf(const AnfNode &node) const;
  /// The free node that alone uses `node`, and only once; or null.
  CNodePtr OnlyUser(const AnfNode &node) const;
  bool IsUsedOnlyBy(const AnfNode &node, const CNodes &users) const;

  /// Makes `root` apply `op` to `operands`, in place of itself and the other `members`.
  void Replace(const CNodePtr &root, const CNodes &members, const PrimitivePtr &op, const AnfNodePtrList &operands);

 private:
  FuncGraph &graph_;
  CNodes nodes_;
  absl::flat_hash_map<const AnfNode *, size_t> positions_;
  absl::flat_hash_map<const AnfNode *, CNodes> users_;
  absl::flat_hash_set<const AnfNode *> taken_;
};

/// The name of the op that `node` applies, or nothing.
std::string_view OpName(const AnfNode &node);
/// Empty for what is no tensor.
DimSpan DimsOf(const AnfNode &node);
bool SameDims(const AnfNode &a, const AnfNode &b);
bool IsFloat(const AnfNode &node);

/// The tensor of a float32 weight or constant that is not empty, or null.
tensor::TensorPtr WeightOf(const AnfNodePtr &node);
/// The value of a float32 constant with one element.
std::optional<float> NumberOf(const AnfNode &node);
/// The elements of a list of integers, if they are all numbers.
std::optional<kernels::Extents> IntsOf(const AnfNode &node);
/// For each axis of a Transpose's result, the axis of its operand.
std::optional<kernels::Extents> PermOf(const CNode &transpose);
/// Whether `node` is a Transpose of only the last two axes.
bool SwapsLastAxes(const AnfNode &node);
/// Whether `node` keeps its operand's elements in their order.
bool IsReshape(const AnfNode &node);
/// The operand of a binary `node` other than `operand`.
const AnfNodePtr &OtherOperand(const CNode &node, const AnfNode &operand);
/// Whether `vector` has one float32 for each position of `tensor` along the axis that is `from_end`, counted from 1.
bool LiesAlong(const AnfNode &vector, const AnfNode &tensor, size_t from_end);

}  // namespace mindspore::runtime
