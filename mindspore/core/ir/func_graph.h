#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/anf.h"

namespace mindspore {

/// A function in A-normal form. A graph is closed: a sub-graph gets what it needs from outside as parameters.
class FuncGraph final : public Value {
 public:
  explicit FuncGraph(std::string name = "graph") : name_(std::move(name)) {}
  ~FuncGraph() override;
  FuncGraph(const FuncGraph &) = delete;
  FuncGraph &operator=(const FuncGraph &) = delete;

  const std::string &name() const { return name_; }
  std::string ToString() const override;

  /// The inputs, then the weights.
  const AnfNodePtrList &parameters() const { return parameters_; }
  void set_parameters(AnfNodePtrList parameters);
  AnfNodePtrList get_inputs() const;
  /// Adds an input after the others.
  ParameterPtr add_parameter();
  ParameterPtr AddWeightParameter(const std::string &name);

  CNodePtr NewCNode(AnfNodePtrList inputs);
  CNodePtr NewCNode(const PrimitivePtr &primitive, const AnfNodePtrList &operands);
  /// Applies a primitive that reads or changes state, ordered after every earlier such call.
  ///
  /// The order is part of the data flow: the node takes the current state as a last operand, and an `UpdateState` of it
  /// becomes the next state. So any pass that respects operands keeps it.
  CNodePtr NewEffect(const PrimitivePtr &primitive, AnfNodePtrList operands);
  /// Every application made for this graph, in that order, whether or not the output uses it.
  const std::vector<CNodePtr> &order_list() const { return order_; }

  /// The operand of the `Return` node; null before it is set.
  AnfNodePtr output() const;
  /// Returns `value`, through a `Depend` on the side effects so far if there are any.
  void set_output(const AnfNodePtr &value);
  const CNodePtr &get_return() const { return return_; }
  void set_return(CNodePtr node) { return_ = std::move(node); }

  const AttrMap &attrs() const { return attrs_; }
  void set_attr(const std::string &key, ValuePtr value) { attrs_.insert_or_assign(key, std::move(value)); }
  bool has_flag(const std::string &key) const;
  void set_flag(const std::string &key, bool flag) { set_attr(key, MakeValue(flag)); }

 private:
  const std::weak_ptr<FuncGraph> &Self();

  std::string name_;
  std::weak_ptr<FuncGraph> self_;
  AnfNodePtrList parameters_;
  size_t weight_count_ = 0;
  std::vector<CNodePtr> order_;
  AnfNodePtr state_;
  CNodePtr return_;
  AttrMap attrs_;
};

}  // namespace mindspore
