#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "compiler/gradients/emitter.h"

namespace mindspore::compiler {

/// A tensor of the forward pass that the backward pass cannot compute again.
struct Record {
  AnfNodePtr value;
  abstract::AbstractTensorPtr type;
};

/// What the sweeps over a graph and its sub-graphs share.
struct SweepContext {
  symbolic::Facts facts;
  /// The weights that are differentiated by, and those that are assigned to, by `Identity`.
  absl::flat_hash_set<const Base *> varied;
  absl::flat_hash_set<const Base *> assigned;
  /// The types of the records that each If and While has made.
  absl::flat_hash_map<const CNode *, std::vector<abstract::AbstractTensorPtr>> record_types;
};

/// What a parameter stands for: a weight's tensor, which several parameters may share, or else the input itself.
const Base *Identity(const AnfNode &parameter);

/// Whether `test` holds for the node, or for one in its sub-graphs.
bool AnyWithin(const CNode &node, bool (*test)(const CNode &));

/// Copies one prepared graph into another, and adds the nodes of its gradients.
///
/// A gradient is a list with an entry for each leaf of the value's type, in which null stands for zeros.
class Sweep {
 public:
  /// Gives the next record in place of a draw. `users` are the operands of the node that drew.
  using Replay = std::function<AnfNodePtr(const abstract::AbstractTensor &type, std::span<const Record> users)>;

  Sweep(const FuncGraph &source, Emitter &out, SweepContext &context) : source_(source), out_(out), context_(context) {}

  /// Says what stands for an input. A gradient is followed only to the inputs that are `active`.
  void Bind(const AnfNodePtr &input, AnfNodePtr value, bool active);
  /// Copies the graph, and gives the leaves of its output. Without `will_reverse` only draws are recorded.
  AnfNodePtrList Forward(bool will_reverse, const Replay &replay = nullptr);
  /// All that `Forward` drew, in the order in which a replay asks for it.
  const std::vector<Record> &draws() const { return draws_; }

  void Reverse(AnfNodePtrList seeds);
  /// With zeros filled in. `parameter` is one of the source's, or a weight of the same identity.
  AnfNodePtrList GradientOf(const AnfNode &parameter, const AnfNodePtr &value, const AbstractBasePtr &type);

 private:
  struct Copy {
    AnfNodePtr value;
    bool active = false;
    AnfNodePtrList operands;
    /// For a Load: the node that last wrote to the weight, if any has.
    const CNode *writer = nullptr;
    std::vector<Record> records;
    /// The tuple of all results, once a rule has asked for an optional one.
    AnfNodePtr all_results;
  };

  const Copy &CopyOf(const AnfNodePtr &node);
  bool IsActive(const CNode &node);
  AnfNodePtr Operand(const CNode &user, size_t position);
  void CopyNode(const CNode &node, bool will_reverse, const Replay &replay);
  void ReplayNode(const CNode &node, Copy &copy, const Replay &replay);
  void NoteWrites(const CNode &node);

  void Accumulate(const AnfNodePtr &node, std::span<const AnfNodePtr> gradient, size_t first_leaf = 0);
  void ReverseNode(const CNode &node, const AnfNodePtrList &gradient);
  void ReverseOwn(const CNode &node, const AnfNodePtrList &gradient);
  bool ReverseStructure(const CNode &node, const AnfNodePtrList &gradient);
  void ReverseOp(const CNode &node, const AnfNodePtrList &gradient);
  AnfNodePtr ResultOf(const CNode &node, const ops::BoundOp &op, size_t i);

  // In control_flow.cc.
  class ControlFlow;
  void RecordControlFlow(const CNode &node, Copy &copy);
  void ReverseControlFlow(const CNode &node, const AnfNodePtrList &gradient);

  const FuncGraph &source_;
  Emitter &out_;
  SweepContext &context_;
  absl::node_hash_map<const AnfNode *, Copy> copies_;
  absl::flat_hash_map<const Base *, AnfNodePtrList> gradients_;
  absl::flat_hash_map<const Base *, const CNode *> writers_;
  std::vector<Record> draws_;
};

/// Thrown once the op and its place are in the message, so that enclosing nodes add nothing.
class NoGradient : public ValueError {
 public:
  NoGradient(const CNode &node, std::string_view reason);
};

}  // namespace mindspore::compiler
