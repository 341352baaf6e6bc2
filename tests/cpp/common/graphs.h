#pragma once

#include "common/arrays.h"
#include "ir/func_graph.h"
#include "ops/primitive_c.h"

namespace mindspore {

/// Builds a graph by hand.
class Net {
 public:
  AnfNodePtr Input(const std::string &name = "", const AbstractBasePtr &type = nullptr) const {
    ParameterPtr input = graph->add_parameter();
    input->set_name(name);
    input->set_abstract(type);
    return input;
  }
  AnfNodePtr Weight(const tensor::TensorPtr &value) const {
    ParameterPtr weight = graph->AddWeightParameter("w");
    weight->set_default_param(value);
    return weight;
  }
  AnfNodePtr Op(std::string_view name, const AnfNodePtrList &operands, const AttrMap &attrs = {}) const {
    const auto primitive = std::make_shared<ops::PrimitiveC>(name);
    primitive->SetAttrs(attrs);
    return graph->NewCNode(primitive, operands);
  }
  AnfNodePtr Call(const FuncGraphPtr &callee, AnfNodePtrList arguments) const {
    arguments.insert(arguments.begin(), NewValueNode(callee));
    return graph->NewCNode(std::move(arguments));
  }
  AnfNodePtr Load(const AnfNodePtr &weight) const { return graph->NewEffect(prim::kPrimLoad, {weight}); }
  void Assign(const AnfNodePtr &weight, const AnfNodePtr &value) const {
    graph->NewEffect(prim::kPrimAssign, {weight, value});
  }
  FuncGraphPtr Return(const AnfNodePtr &value) const {
    graph->set_output(value);
    return graph;
  }
  FuncGraphPtr ReturnAll(const AnfNodePtrList &values) const { return Return(Op("MakeTuple", values)); }

  FuncGraphPtr graph = std::make_shared<FuncGraph>("net");
};

inline AnfNodePtr Constant(const kernels::Array &array) { return NewValueNode(array.ToTensor()); }
inline AnfNodePtr Number(float value) { return Constant(kernels::Floats({}, {value})); }
inline AnfNodePtr Sizes(const std::vector<int64_t> &sizes) {
  return Constant(kernels::Array::Of({std::ssize(sizes)}, sizes));
}

/// A graph that applies `op` to its one argument.
inline FuncGraphPtr Applying(std::string_view op) {
  const Net net;
  return net.Return(net.Op(op, {net.Input()}));
}

/// A graph that adds 1 to `counter`, and gives its one argument.
inline FuncGraphPtr Incrementing(const tensor::TensorPtr &counter) {
  const Net net;
  const AnfNodePtr weight = net.Weight(counter);
  net.Assign(weight, net.Op("Add", {net.Load(weight), Number(1)}));
  return net.Return(net.Input());
}

}  // namespace mindspore
