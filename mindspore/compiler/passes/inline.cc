#include "compiler/findings.h"
#include "compiler/formula_constant.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/value_name.h"

namespace mindspore::compiler {
namespace {

bool DependsOnData(const AnfNode &condition) {
  const abstract::AbstractTensor *type = TensorTypeOf(condition);
  return type != nullptr && !HasFormulaContents(*type);
}

}  // namespace

void RequireBranch(Rewriter &rewriter, const CNode &node, const AnfNodePtr &condition, size_t position) {
  const auto require = std::make_shared<Primitive>("Require");
  require->set_written_name(node.primitive()->written_name());
  require->set_attr("relations", MakeValue(std::vector<std::string>{position == 2 ? "!=" : "=="}));
  require->set_attr("message", MakeValue("the condition chooses a branch that cannot run"));
  const AnfNodePtr taken = rewriter.Add(
    node, {NewValueNode(std::make_shared<Primitive>("Cast")), condition, NewValueNode(TypeIdToType(kNumberTypeInt64))});
  if (const abstract::AbstractTensor *type = TensorTypeOf(*node.input(1))) {
    taken->set_abstract(std::make_shared<abstract::AbstractTensor>(kNumberTypeInt64, *type->shape()));
  }
  rewriter.Add(node, {NewValueNode(require), taken})
    ->set_abstract(std::make_shared<abstract::AbstractTensor>(kNumberTypeBool, abstract::Shape()));
}

FuncGraphPtr InlineCalls(const FuncGraphPtr &graph) {
  return Rewriter::Run(graph, [](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    const auto callee = node.primitive() == nullptr ? GetValueNode<FuncGraphPtr>(inputs[0]) : nullptr;
    // What an earlier check found need not hold for this use of the graph.
    AnfNodePtr result =
      callee != nullptr ? rewriter.Inline(*callee, std::span(inputs).subspan(1)) : rewriter.Add(node, inputs);
    if (const auto name = node.attrs().find(kValueName); name != node.attrs().end() && result->is_cnode()) {
      auto &made = static_cast<CNode &>(*result);
      if (!made.attrs().contains(kValueName)) made.AddAttr(kValueName, name->second);
    }
    return result;
  });
}

FuncGraphPtr InlineDecidedBranches(const FuncGraphPtr &graph) {
  return Rewriter::Run(graph, [](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) -> AnfNodePtr {
    const auto only = node.attrs().find(kOnlyBranch);
    if (only == node.attrs().end()) return nullptr;
    if (DependsOnData(*node.input(1))) RequireBranch(rewriter, node, inputs[1], GetValue<size_t>(only->second));
    return rewriter.Inline(*GetValue<FuncGraphPtr>(GetValueNode(inputs[GetValue<size_t>(only->second)])),
                           std::span(inputs).subspan(4));
  });
}

}  // namespace mindspore::compiler
