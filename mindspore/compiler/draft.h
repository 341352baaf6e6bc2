#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "compiler/report.h"
#include "ir/func_graph.h"
#include "kernels/array.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// Where the user's program asks for a node.
struct Place {
  /// The op as the user wrote it.
  std::string op;
  /// The path of the layers around it.
  std::string scope;
  std::shared_ptr<const SourceLocation> location;
};

/// A graph under construction. Each node is checked as it is added, since a program that is traced reads its type.
class Draft {
 public:
  explicit Draft(std::string name);
  /// A graph that is read from a file. A node with a fault or an unknown op does not throw: it stays, with one unknown
  /// result, for the check of the whole graph to report.
  Draft(std::string name, symbolic::ContextPtr context);
  /// A sub-graph that knows what `outer` does, and may use its nodes. `outer` gets no new nodes meanwhile.
  Draft(std::shared_ptr<Draft> outer, std::string name);

  const symbolic::ContextPtr &context() const { return shared_->context; }
  const FuncGraph &graph() const { return *graph_; }
  symbolic::Facts &facts() { return facts_; }
  size_t node_count() const { return graph_->order_list().size(); }
  /// What the nodes so far demand of the input sizes.
  std::vector<Requirement> Requirements() const;

  AnfNodePtr AddInput(const std::string &name, AbstractBasePtr type);
  /// Adds it to the outermost graph.
  AnfNodePtr AddWeight(const std::string &name, const tensor::TensorPtr &value, const Place &declared);

  // These give the results one by one. They throw ValueError or TypeError with the broken rule alone.
  AnfNodePtrList Apply(const PrimitivePtr &primitive, const AnfNodePtrList &operands, const Place &place);
  AnfNodePtrList If(const AnfNodePtr &condition, Draft &yes, Draft &no, const Place &place);
  /// `body` has an input for each value of `state`.
  AnfNodePtrList While(const AnfNodePtr &condition, Draft &body, const AnfNodePtrList &state, const Place &place);

  /// Calls a whole model. `weights` gives the nodes that take the place of some of its weights, by their tensors.
  AnfNodePtrList Call(const FuncGraphPtr &model, AnfNodePtrList inputs,
                      const absl::flat_hash_map<const Value *, AnfNodePtr> &weights, const Place &place);

  /// Calls `function`, which has an input for each of `arguments`. After its results come the gradients of those
  /// inputs, from the results at the positions `seeded`. `seeds` has a value for each of those, or is empty for ones.
  AnfNodePtrList CallWithGradients(Draft &function, AnfNodePtrList arguments, std::vector<size_t> seeded,
                                   const AnfNodePtrList &seeds, const Place &place);

  /// `results` again, through which gradients then reach only `sources`, as `backward` computes them. That has an input
  /// for each result, and a result for each source.
  AnfNodePtrList WithGradient(const AnfNodePtrList &results, const AnfNodePtrList &sources, Draft &backward,
                              const Place &place);

  /// Ends a sub-graph.
  void Return(const AnfNodePtrList &results);
  /// Ends the outermost graph, which at last gives each weight in `updates` its new value.
  FuncGraphPtr Finish(AnfNodePtrList results, std::vector<std::pair<AnfNodePtr, AnfNodePtr>> updates);

  /// The value of a tensor that depends on no input and no weight.
  std::optional<kernels::Array> ConstantValue(const AnfNodePtr &node) const;

 private:
  struct Shared {
    symbolic::ContextPtr context = symbolic::Context::Create();
    /// An origin is a position in this list, counted from 1.
    std::vector<CNodePtr> nodes;
    absl::flat_hash_set<const AnfNode *> constants;
    std::vector<PrimitivePtr> own_gradients;
    bool keeps_faults = false;
  };

  /// `node` as this graph can use it: through a parameter if it belongs to an outer one.
  AnfNodePtr Local(const AnfNodePtr &node);
  CNodePtr NewNode(const ValuePtr &callee, AnfNodePtrList operands, const Place &place);
  /// Gives `node` its place, and makes it the origin of what is required from now on.
  CNodePtr AsOrigin(const CNodePtr &node, const Place &place);
  AnfNodePtrList CallSubgraphs(const CNodePtr &node, const Place &place);
  AnfNodePtrList Unpacked(const CNodePtr &node, const Place &place);
  bool IsConstant(const AnfNodePtr &node) const;

  std::shared_ptr<Draft> outer_;
  std::shared_ptr<Shared> shared_;
  FuncGraphPtr graph_;
  symbolic::Facts facts_;
  /// The nodes of `outer_` that the parameters after the inputs stand for.
  AnfNodePtrList captured_;
  absl::flat_hash_map<const AnfNode *, AnfNodePtr> stand_ins_;
};

}  // namespace mindspore::compiler
