#include "ir/anf.h"

#include <absl/container/flat_hash_map.h>

#include <span>

#include "utils/text.h"

namespace mindspore {

std::string AnfNode::scope() const {
  const size_t slash = name_.rfind('/');
  return slash == std::string::npos ? "" : name_.substr(0, slash);
}

CNode::CNode(AnfNodePtrList inputs, std::weak_ptr<FuncGraph> graph) : AnfNode(Kind::kCNode, std::move(graph)) {
  set_inputs(std::move(inputs));
}

CNode::~CNode() {
  // Left to the destructors, a chain of nodes would unwind with one stack frame for each.
  while (!inputs_.empty()) {
    const AnfNodePtr input = std::move(inputs_.back());
    inputs_.pop_back();
    if (input.use_count() == 1 && input->is_cnode()) {
      AnfNodePtrList &orphans = static_cast<CNode &>(*input).inputs_;
      inputs_.insert(inputs_.end(), std::move_iterator(orphans.begin()), std::move_iterator(orphans.end()));
      orphans.clear();
    }
  }
}

void CNode::add_input(AnfNodePtr input) {
  MS_EXCEPTION_IF_NULL(input);
  inputs_.push_back(std::move(input));
}

void CNode::set_input(size_t i, AnfNodePtr input) {
  MS_EXCEPTION_IF_NULL(input);
  inputs_.at(i) = std::move(input);
}

void CNode::set_inputs(AnfNodePtrList inputs) {
  if (inputs.empty()) throw ValueError("an application needs a callee");
  for (const AnfNodePtr &input : inputs) MS_EXCEPTION_IF_NULL(input);
  inputs_ = std::move(inputs);
}

const Primitive *CNode::primitive() const {
  return inputs_[0]->is_value_node() ? static_cast<const ValueNode &>(*inputs_[0]).primitive_ : nullptr;
}

bool CNode::IsApply(const PrimitivePtr &primitive) const {
  const Primitive *callee = this->primitive();
  return callee != nullptr && primitive != nullptr && callee->name() == primitive->name();
}

std::string CNode::DebugString(int level) const {
  const std::string callee = inputs_[0]->is_cnode() ? "call" : inputs_[0]->ToString();
  if (level <= 0) return fullname_with_scope().empty() ? callee : fullname_with_scope();
  const auto operand_text = [level](const AnfNodePtr &operand) { return operand->DebugString(level - 1); };
  return fmt::format("{}({})", callee, JoinText(std::span(inputs_).subspan(1), ", ", operand_text));
}

void ValueNode::set_value(ValuePtr value) {
  MS_EXCEPTION_IF_NULL(value);
  value_ = std::move(value);
  primitive_ = value_->as<Primitive>();
  set_abstract(nullptr);
}

PrimitivePtr GetCNodePrimitive(const AnfNodePtr &node) {
  const auto *application = node != nullptr ? node->as<CNode>() : nullptr;
  return application != nullptr ? GetValueNode<PrimitivePtr>(application->input(0)) : nullptr;
}

bool IsPrimitiveCNode(const AnfNodePtr &node, const PrimitivePtr &primitive) {
  const PrimitivePtr callee = GetCNodePrimitive(node);
  return callee != nullptr && (primitive == nullptr || callee->name() == primitive->name());
}

AnfNodePtrList TopoSort(const AnfNodePtr &root) { return TopoSort(AnfNodePtrList{root}); }

AnfNodePtrList TopoSort(const AnfNodePtrList &roots) {
  AnfNodePtrList order;
  absl::flat_hash_map<const AnfNode *, bool> finished;
  std::vector<std::pair<const AnfNodePtr *, size_t>> path;
  const auto enter = [&](const AnfNodePtr &node) {
    MS_EXCEPTION_IF_NULL(node);
    const auto [entry, is_new] = finished.try_emplace(node.get(), false);
    if (is_new) {
      path.emplace_back(&node, 0);
    } else if (!entry->second) {
      throw ValueError(fmt::format("'{}' depends on its own result", Escaped(node->ToString())));
    }
  };
  for (const AnfNodePtr &root : roots) {
    enter(root);
    while (!path.empty()) {
      const AnfNodePtr &node = *path.back().first;
      const size_t next = path.back().second++;
      if (node->is_cnode() && next < static_cast<const CNode &>(*node).size()) {
        enter(static_cast<const CNode &>(*node).input(next));
      } else {
        finished[node.get()] = true;
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace mindspore
