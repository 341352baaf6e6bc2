#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/primitive.h"
#include "utils/source_location.h"

namespace mindspore {

namespace abstract {
class BaseShape;
using BaseShapePtr = std::shared_ptr<BaseShape>;
}  // namespace abstract

class FuncGraph;
using FuncGraphPtr = std::shared_ptr<FuncGraph>;

/// A value in a graph: a parameter, a constant or the result of an application.
class AnfNode : public Base {
 public:
  /// Null for a constant, which any graph may use, and once the graph is gone.
  FuncGraphPtr func_graph() const { return graph_.lock(); }

  /// Null until the graph is checked.
  const AbstractBasePtr &abstract() const { return abstract_; }
  void set_abstract(AbstractBasePtr abstract) { abstract_ = std::move(abstract); }
  // Defined in abstract/.
  TypePtr Type() const;
  abstract::BaseShapePtr Shape() const;
  std::string AbstractText() const;

  /// The node's name, with the path of the layers around it.
  const std::string &fullname_with_scope() const { return name_; }
  void set_fullname_with_scope(std::string name) { name_ = std::move(name); }
  /// The name up to its last slash.
  std::string scope() const;
  /// The line that made the node; null if there is none.
  const std::shared_ptr<const SourceLocation> &debug_info() const { return location_; }
  void set_debug_info(std::shared_ptr<const SourceLocation> location) { location_ = std::move(location); }
  /// Where a message points: `file.py:LINE`, or else the node's name.
  std::string Where() const { return location_ != nullptr ? location_->ToString() : name_; }

  /// The node with its operands, `level` deep.
  virtual std::string DebugString(int level = 1) const = 0;
  std::string ToString() const override { return DebugString(0); }

  // Walks use these where `isa` would be too slow.
  bool is_cnode() const { return kind_ == Kind::kCNode; }
  bool is_value_node() const { return kind_ == Kind::kValueNode; }

 protected:
  enum class Kind : uint8_t { kCNode, kParameter, kValueNode };

  AnfNode(Kind kind, std::weak_ptr<FuncGraph> graph) : kind_(kind), graph_(std::move(graph)) {}

 private:
  Kind kind_;
  std::weak_ptr<FuncGraph> graph_;
  AbstractBasePtr abstract_;
  std::string name_;
  std::shared_ptr<const SourceLocation> location_;
};
using AnfNodePtr = std::shared_ptr<AnfNode>;
using AnfNodePtrList = std::vector<AnfNodePtr>;

/// An application. Input 0 is the callee, and the operands follow. Made by `FuncGraph::NewCNode`.
class CNode final : public AnfNode {
 public:
  CNode(AnfNodePtrList inputs, std::weak_ptr<FuncGraph> graph);
  ~CNode() override;
  CNode(const CNode &) = delete;
  CNode &operator=(const CNode &) = delete;

  size_t size() const { return inputs_.size(); }
  const AnfNodePtr &input(size_t i) const { return inputs_.at(i); }
  const AnfNodePtrList &inputs() const { return inputs_; }
  void add_input(AnfNodePtr input);
  void set_input(size_t i, AnfNodePtr input);
  void set_inputs(AnfNodePtrList inputs);

  /// The callee, if it is a primitive.
  const Primitive *primitive() const;
  /// Whether the callee is a primitive with the name of `primitive`.
  bool IsApply(const PrimitivePtr &primitive) const;

  const AttrMap &attrs() const { return attrs_; }
  void AddAttr(const std::string &key, ValuePtr value) { attrs_.insert_or_assign(key, std::move(value)); }
  void EraseAttr(const std::string &key) { attrs_.erase(key); }

  std::string DebugString(int level = 1) const override;

 private:
  AnfNodePtrList inputs_;
  AttrMap attrs_;
};
using CNodePtr = std::shared_ptr<CNode>;

/// An input of a graph, or a weight if it has a default.
class Parameter final : public AnfNode {
 public:
  explicit Parameter(std::weak_ptr<FuncGraph> graph) : AnfNode(Kind::kParameter, std::move(graph)) {}

  const std::string &name() const { return fullname_with_scope(); }
  void set_name(std::string name) { set_fullname_with_scope(std::move(name)); }
  bool has_default() const { return default_ != nullptr; }
  const ValuePtr &default_param() const { return default_; }
  void set_default_param(ValuePtr value) { default_ = std::move(value); }

  std::string DebugString(int /*level*/ = 1) const override { return name(); }

 private:
  ValuePtr default_;
};
using ParameterPtr = std::shared_ptr<Parameter>;

/// A constant, a primitive or a graph.
class ValueNode final : public AnfNode {
 public:
  explicit ValueNode(ValuePtr value) : AnfNode(Kind::kValueNode, {}) { set_value(std::move(value)); }

  const ValuePtr &value() const { return value_; }
  void set_value(ValuePtr value);

  std::string DebugString(int /*level*/ = 1) const override { return value_->ToString(); }

 private:
  friend class CNode;

  ValuePtr value_;
  const Primitive *primitive_ = nullptr;
};
using ValueNodePtr = std::shared_ptr<ValueNode>;

template <typename T>
ValueNodePtr NewValueNode(const T &value) {
  return std::make_shared<ValueNode>(MakeValue(value));
}

/// The node's constant as a `Ptr`; null if it is no constant or holds something else.
template <typename Ptr = ValuePtr>
Ptr GetValueNode(const AnfNodePtr &node) {
  const auto *constant = node != nullptr ? node->as<ValueNode>() : nullptr;
  return constant != nullptr ? constant->value()->cast<Ptr>() : nullptr;
}

template <typename T>
bool IsValueNode(const AnfNodePtr &node) {
  return GetValueNode<std::shared_ptr<T>>(node) != nullptr;
}

/// The primitive that `node` applies, or null.
PrimitivePtr GetCNodePrimitive(const AnfNodePtr &node);
/// Whether `node` applies `primitive`, or any primitive if that is null.
bool IsPrimitiveCNode(const AnfNodePtr &node, const PrimitivePtr &primitive = nullptr);

/// All that `root` depends on, each node after its inputs. Throws ValueError for a cycle.
AnfNodePtrList TopoSort(const AnfNodePtr &root);
AnfNodePtrList TopoSort(const AnfNodePtrList &roots);

}  // namespace mindspore
