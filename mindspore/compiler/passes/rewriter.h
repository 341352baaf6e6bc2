#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <span>

#include "abstract/abstract_value.h"
#include "ir/func_graph.h"
#include "ops/op_def.h"

namespace mindspore::compiler {

/// Copies a graph and its sub-graphs node by node, and lets a rule put something else in a node's place.
class Rewriter {
 public:
  /// Gets a node and its inputs in the new graph, which it may change. Gives the replacement, or null for a copy.
  using Rule = std::function<AnfNodePtr(Rewriter &, const CNode &node, AnfNodePtrList &inputs)>;

  /// Unused nodes are dropped in so many levels of graphs.
  static FuncGraphPtr Run(const FuncGraphPtr &graph, const Rule &rule, size_t dropping_levels = 0);

  /// A node of the new graph, with the name and the location of `like` and no type.
  CNodePtr Add(const CNode &like, AnfNodePtrList inputs);
  /// A copy of `node` with other inputs.
  CNodePtr Copy(const CNode &node, AnfNodePtrList inputs);
  /// Rewrites the nodes of `callee` into the new graph, and gives its result.
  AnfNodePtr Inline(const FuncGraph &callee, std::span<const AnfNodePtr> arguments);

  const FuncGraph &graph() const { return *graph_; }

 private:
  using NodeMap = absl::flat_hash_map<const AnfNode *, AnfNodePtr>;

  Rewriter(const Rule &rule, size_t dropping_levels, size_t depth)
      : rule_(rule), dropping_levels_(dropping_levels), depth_(depth) {}
  FuncGraphPtr Whole(const FuncGraph &graph);
  AnfNodePtr Body(const FuncGraph &graph, NodeMap &map);
  AnfNodePtr Leaf(const AnfNodePtr &node);

  const Rule &rule_;
  size_t dropping_levels_;
  size_t depth_;
  FuncGraphPtr graph_;
};

/// The node's type if it is a tensor, or null.
const abstract::AbstractTensor *TensorTypeOf(const AnfNode &node);

/// If `node` with these `inputs` takes an item of a `MakeTuple`, that item. Otherwise null.
AnfNodePtr ItemOfWrittenTuple(const CNode &node, const AnfNodePtrList &inputs);

/// The op that the node applies, or null.
const ops::OpDef *OpOf(const CNode &node);

}  // namespace mindspore::compiler
