#include "ir/func_graph.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore {

FuncGraph::~FuncGraph() {
  // Users go before their operands, so each node is freed on its own.
  return_.reset();
  while (!order_.empty()) order_.pop_back();
}

std::string FuncGraph::ToString() const { return "@" + Escaped(name_); }

void FuncGraph::set_parameters(AnfNodePtrList parameters) {
  const auto is_parameter = [](const AnfNodePtr &node) { return node != nullptr && node->isa<Parameter>(); };
  if (!std::ranges::all_of(parameters, is_parameter)) throw ValueError("a graph's parameters must be Parameter nodes");
  const auto is_input = [](const AnfNodePtr &node) { return !node->as<Parameter>()->has_default(); };
  weight_count_ = std::find_if(parameters.rbegin(), parameters.rend(), is_input) - parameters.rbegin();
  parameters_ = std::move(parameters);
}

AnfNodePtrList FuncGraph::get_inputs() const {
  AnfNodePtrList inputs = parameters_;
  inputs.resize(inputs.size() - weight_count_);
  std::erase_if(inputs, [](const AnfNodePtr &node) { return node->as<Parameter>()->has_default(); });
  return inputs;
}

ParameterPtr FuncGraph::add_parameter() {
  auto parameter = std::make_shared<Parameter>(Self());
  parameters_.insert(parameters_.end() - static_cast<ptrdiff_t>(weight_count_), parameter);
  return parameter;
}

ParameterPtr FuncGraph::AddWeightParameter(const std::string &name) {
  auto parameter = std::make_shared<Parameter>(Self());
  parameter->set_name(name);
  parameters_.push_back(parameter);
  ++weight_count_;
  return parameter;
}

CNodePtr FuncGraph::NewCNode(AnfNodePtrList inputs) {
  return order_.emplace_back(std::make_shared<CNode>(std::move(inputs), Self()));
}

CNodePtr FuncGraph::NewCNode(const PrimitivePtr &primitive, const AnfNodePtrList &operands) {
  AnfNodePtrList inputs{NewValueNode(primitive)};
  inputs.insert(inputs.end(), operands.begin(), operands.end());
  return NewCNode(std::move(inputs));
}

CNodePtr FuncGraph::NewEffect(const PrimitivePtr &primitive, AnfNodePtrList operands) {
  if (state_ == nullptr) state_ = NewValueNode(kUMonad);
  operands.push_back(state_);
  CNodePtr effect = NewCNode(primitive, operands);
  state_ = NewCNode(prim::kPrimUpdateState, {state_, effect});
  return effect;
}

AnfNodePtr FuncGraph::output() const { return return_ != nullptr ? return_->input(1) : nullptr; }

void FuncGraph::set_output(const AnfNodePtr &value) {
  const AnfNodePtr result = state_ != nullptr ? NewCNode(prim::kPrimDepend, {value, state_}) : value;
  return_ = std::make_shared<CNode>(AnfNodePtrList{NewValueNode(prim::kPrimReturn), result}, Self());
}

bool FuncGraph::has_flag(const std::string &key) const {
  const auto found = attrs_.find(key);
  return found != attrs_.end() && found->second->isa<BoolImm>() && GetValue<bool>(found->second);
}

const std::weak_ptr<FuncGraph> &FuncGraph::Self() {
  if (self_.expired()) self_ = cast<FuncGraphPtr>();
  return self_;
}

}  // namespace mindspore
