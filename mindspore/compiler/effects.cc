#include "compiler/effects.h"

#include "ops/registry.h"

namespace mindspore::compiler {

bool ChangesState(const CNode &node) {
  if (node.IsApply(prim::kPrimAssign) || node.IsApply(prim::kPrimRequire)) return true;
  if (node.IsApply(prim::kPrimLoad)) return false;
  return std::ranges::any_of(node.inputs(), [&](const AnfNodePtr &input) {
    if (const auto graph = input->is_value_node() ? GetValueNode<FuncGraphPtr>(input) : nullptr) {
      return std::ranges::any_of(graph->order_list(), [](const CNodePtr &inner) { return ChangesState(*inner); });
    }
    if (!IsValueNode<UMonad>(input) && !IsPrimitiveCNode(input, prim::kPrimUpdateState)) return false;
    const ops::OpDef *def = node.primitive() != nullptr ? ops::FindOp(node.primitive()->name()) : nullptr;
    return def != nullptr && def->impure;
  });
}

bool Assigns(const CNode &node) {
  return node.IsApply(prim::kPrimAssign) || std::ranges::any_of(node.inputs(), [](const AnfNodePtr &input) {
           const auto graph = input->is_value_node() ? GetValueNode<FuncGraphPtr>(input) : nullptr;
           return graph != nullptr && Assigns(*graph);
         });
}

bool Assigns(const FuncGraph &graph) {
  return std::ranges::any_of(graph.order_list(), [](const CNodePtr &node) { return Assigns(*node); });
}

AnfNodePtr WithoutDepend(AnfNodePtr node) {
  while (IsPrimitiveCNode(node, prim::kPrimDepend) && node->as<CNode>()->size() > 1) node = node->as<CNode>()->input(1);
  return node;
}

}  // namespace mindspore::compiler
