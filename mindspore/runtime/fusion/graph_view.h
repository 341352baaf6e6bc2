#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>

#include "compiler/passes/rewriter.h"
#include "compiler/size_sources.h"
#include "ir/func_graph.h"
#include "runtime/device.h"
#include "runtime/fusion/derived_weights.h"
#include "runtime/fusion/fused_op.h"

namespace mindspore::runtime {

using compiler::TensorTypeOf;
using CNodes = std::vector<CNodePtr>;

/// A lowered graph while one pass rewrites it in place. The nodes that the pass replaces stay until it is over.
class GraphView {
 public:
  /// What holds for a model and all its sub-graphs.
  struct Setting {
    const Device &device;
    DerivedWeights &derived;
    bool may_assign;
  };

  GraphView(FuncGraph &graph, const Setting &setting);

  FuncGraph &graph() const { return graph_; }
  const Device &device() const { return setting_.device; }
  DerivedWeights &derived() const { return setting_.derived; }
  const CNodes &nodes() const { return nodes_; }
  /// The return comes after all nodes.
  size_t PositionOf(const AnfNode &node) const {
    return positions_.contains(&node) ? positions_.at(&node) : nodes_.size();
  }
  bool changed() const { return !taken_.empty(); }
  /// Whether a node or a sub-graph may update a weight. Nothing would order that and a kernel that keeps the weight.
  bool MayAssign() const { return setting_.may_assign; }
  /// How many nodes before this one reveal late sizes. Its type may mention any of those.
  size_t StageOf(const AnfNode &node) const {
    return std::ranges::lower_bound(revealing_, PositionOf(node)) - revealing_.begin();
  }

  /// The application that `node` is, if the pass may still replace it: its sizes are formulas, and the device
  /// allows that.
  CNodePtr Free(const AnfNodePtr &node) const;
  /// The same, if it applies `op` and gives floats.
  CNodePtr Free(const AnfNodePtr &node, std::string_view op) const;

  /// Once for each use. The graph's output counts as one.
  std::span<const CNodePtr> UsersOf(const AnfNode &node) const;
  /// The free node that alone uses `node`, and only once; or null.
  CNodePtr OnlyUser(const AnfNode &node) const;
  bool IsUsedOnlyBy(const AnfNode &node, const CNodes &users) const;

  /// Makes `root` apply `op` to `operands`, in place of itself and the other `members`.
  void Replace(const CNodePtr &root, const CNodes &members, const PrimitivePtr &op, const AnfNodePtrList &operands);
  /// Gives the users of `node` the constant `value` in its place.
  void Bypass(const CNodePtr &node, const AnfNodePtr &value);
  /// `Replace` with a new fused op, if the device supports that. Gives the op, or null.
  FusedOpPtr Fuse(const CNodePtr &root, const CNodes &members, std::string name, Fused description,
                  const AnfNodePtrList &operands);

 private:
  FuncGraph &graph_;
  const Setting &setting_;
  CNodes nodes_;
  std::vector<size_t> revealing_;
  absl::flat_hash_map<const AnfNode *, size_t> positions_;
  absl::flat_hash_map<const AnfNode *, CNodes> users_;
  absl::flat_hash_set<const AnfNode *> taken_;
};

/// The name of the op that `node` applies, or nothing.
std::string_view OpName(const AnfNode &node);
/// Empty for what is no tensor.
DimSpan DimsOf(const AnfNode &node);
bool SameDims(const AnfNode &a, const AnfNode &b);
/// Unknown for what is no tensor.
TypeId DTypeOf(const AnfNode &node);
/// Whether it holds float32 or a half, whose values a `float` holds exactly.
bool IsFloat(const AnfNode &node);

/// The tensor of a weight or constant of floats that is not empty, or null.
tensor::TensorPtr WeightOf(const AnfNodePtr &node);
/// The tensor of a weight or constant of any dtype that is not empty, or null.
tensor::TensorPtr StoredTensor(const AnfNodePtr &node);
/// Whether `node` is a tensor of one element.
bool HasOneElement(const AnfNode &node);
/// Whether `node` quantises float32 to 8 bits, or the reverse, with one scale.
bool QuantisesPerTensor(const CNode &node);
/// The value of a constant that is one float.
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
/// Whether `vector` has the dtype of `tensor`, and one element for each of its positions along the axis that is
/// `from_end`, counted from 1.
bool LiesAlong(const AnfNode &vector, const AnfNode &tensor, size_t from_end);

}  // namespace mindspore::runtime
