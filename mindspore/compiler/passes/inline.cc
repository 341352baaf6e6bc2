#include "compiler/findings.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace mindspore::compiler {

FuncGraphPtr InlineCalls(const FuncGraphPtr &graph) {
  return Rewriter::Run(graph, [](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    const auto callee = node.primitive() == nullptr ? GetValueNode<FuncGraphPtr>(inputs[0]) : nullptr;
    // What an earlier check found need not hold for this use of the graph.
    return callee != nullptr ? rewriter.Inline(*callee, std::span(inputs).subspan(1)) : rewriter.Add(node, inputs);
  });
}

FuncGraphPtr InlineDecidedBranches(const FuncGraphPtr &graph) {
  return Rewriter::Run(graph, [](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) -> AnfNodePtr {
    const auto only = node.attrs().find(kOnlyBranch);
    if (only == node.attrs().end()) return nullptr;
    return rewriter.Inline(*GetValue<FuncGraphPtr>(GetValueNode(inputs[GetValue<size_t>(only->second)])),
                           std::span(inputs).subspan(4));
  });
}

}  // namespace mindspore::compiler
