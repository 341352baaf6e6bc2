#pragma once

#include <absl/container/flat_hash_set.h>

#include "abstract/abstract_value.h"
#include "ir/func_graph.h"
#include "ops/backward.h"

namespace mindspore::compiler {

/// The types of the values in `type`, with tuples flattened.
AbstractBasePtrList LeafTypes(const AbstractBasePtr &type);

/// Adds nodes to a new graph. They get the name and the location of the node that they are made for.
class Emitter {
 public:
  explicit Emitter(std::string name) : graph_(std::make_shared<FuncGraph>(std::move(name))) {}

  FuncGraph &graph() { return *graph_; }
  void set_origin(const CNode *origin) { origin_ = origin; }

  /// A node that stays even if nothing uses it, for its effects and its requirements.
  CNodePtr Keep(AnfNodePtrList inputs);
  /// A node that stays only if something uses it.
  CNodePtr Add(AnfNodePtrList inputs);
  CNodePtr Op(std::string_view name, AnfNodePtrList operands, const AttrMap &attrs = {});

  static AnfNodePtr Ints(const std::vector<int64_t> &values);
  AnfNodePtr Item(const AnfNodePtr &tuple, size_t i);
  AnfNodePtr Slice(const AnfNodePtr &list, const AnfNodePtr &start, const AnfNodePtr &end);
  /// A tensor of `number`, with the shape and the dtype of `like`.
  AnfNodePtr Filled(double number, const AnfNodePtr &like, const AbstractBasePtr &type);
  /// A tensor without elements, unless the rank is 0.
  AnfNodePtr Empty(TypeId dtype, size_t rank);

  /// The values in `value`, with tuples flattened.
  AnfNodePtrList Leaves(const AnfNodePtr &value, const AbstractBasePtr &type);
  /// The reverse, which takes what it needs from the front of `leaves`.
  AnfNodePtr Assemble(std::span<const AnfNodePtr> &leaves, const AbstractBasePtr &type);

  /// The graph that returns a tuple of `outputs`, without the nodes that turned out to be of no use.
  FuncGraphPtr Finish(AnfNodePtrList outputs);

 private:
  FuncGraphPtr graph_;
  const CNode *origin_ = nullptr;
  absl::flat_hash_set<const AnfNode *> dispensable_;
};

/// Lets expansions and gradient rules build nodes.
class NodeBuilder final : public ops::BackwardBuilder {
 public:
  using AddNode = std::function<AnfNodePtr(AnfNodePtrList inputs)>;
  using GetResult = std::function<AnfNodePtr(size_t)>;

  /// Messages about the new nodes speak of `origin`.
  NodeBuilder(const Primitive &origin, AddNode add, GetResult result = nullptr)
      : origin_(origin), add_(std::move(add)), result_(std::move(result)) {}

  ops::Ref RefTo(AnfNodePtr node, AbstractBasePtr type = nullptr);
  const AnfNodePtr &NodeOf(ops::Ref value) const { return values_[value.id].first; }

  ops::Ref Constant(const ValuePtr &value) override { return RefTo(NewValueNode(value)); }
  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> operands) override;
  ops::Ref ForwardResult(size_t i) override { return RefTo(result_(i)); }
  AbstractBasePtr TypeOf(ops::Ref operand) const override { return values_[operand.id].second; }

 private:
  const Primitive &origin_;
  AddNode add_;
  GetResult result_;
  std::vector<std::pair<AnfNodePtr, AbstractBasePtr>> values_;
};

/// The inputs of a node that applies the op `name`.
AnfNodePtrList Applying(std::string_view name, AnfNodePtrList operands, const AttrMap &attrs = {});

/// The inputs of a node that gives what `op` asks for, from the tuple of all its results.
AnfNodePtrList AskedResults(const ops::BoundOp &op, const AnfNodePtr &all, const NodeBuilder::AddNode &add);

}  // namespace mindspore::compiler
