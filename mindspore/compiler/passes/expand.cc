#include "compiler/check.h"
#include "compiler/findings.h"
#include "compiler/gradients/emitter.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/registry.h"
#include "kernels/scalar_types.h"
#include "ops/expansion.h"

namespace mindspore::compiler {
namespace {

/// Null where the op is better expanded when it runs: for halves, which are converted around the whole expansion, for
/// operands of unknown rank, and for sizes that come from data, which only the op's own rule checks.
AnfNodePtr Expanded(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs, std::string_view device,
                    bool &has_more) {
  const ops::OpDef *def = OpOf(node);
  if (def == nullptr || def->expand == nullptr || node.attrs().contains(kMadeFreshSymbol)) return nullptr;
  NodeBuilder builder(*node.primitive(), [&](AnfNodePtrList added) {
    CNodePtr part = rewriter.Add(node, std::move(added));
    const ops::OpDef *op = OpOf(*part);
    has_more = has_more || (op != nullptr && op->expand != nullptr &&
                            kernels::FindKernel(op->name, device, kNumberTypeFloat32) == nullptr);
    return part;
  });
  std::vector<ops::Expansion::Input> operands(node.size() - 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (IsValueNode<None>(inputs[i + 1])) continue;
    const abstract::AbstractTensor *type = TensorTypeOf(*node.input(i + 1));
    if (type == nullptr || !type->has_rank() || type->dtype() == kTypeUnknown ||
        kernels::kHalfTypes.contains(type->dtype())) {
      return nullptr;
    }
    operands[i] = {builder.RefTo(inputs[i + 1], node.input(i + 1)->abstract()), type->dtype(), type->dims().size()};
  }
  if (kernels::FindKernel(def->name, device, operands[0].dtype) != nullptr) return nullptr;

  const ops::BoundOp op(*node.primitive(), *def);
  ops::Expansion expansion(op, std::move(operands), builder);
  const std::vector<ops::Ref> results = def->expand(expansion);
  if (!op.gives_tuple()) return builder.NodeOf(results[0]);
  return builder.NodeOf(builder.Apply(prim::kPrimMakeTuple->Clone(), std::span(results).first(op.result_count())));
}

}  // namespace

FuncGraphPtr ExpandComposites(const FuncGraphPtr &graph, std::string_view device, const NodeTest &keeps,
                              bool *has_more) {
  bool more = false;
  FuncGraphPtr expanded = Rewriter::Run(graph, [&](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    try {
      return keeps != nullptr && keeps(node) ? nullptr : Expanded(rewriter, node, inputs, device, more);
    } catch (const Error &) {
      RethrowWithin(NodeTitle(node.primitive()->written_name(), node.Where()));
    }
  });
  if (has_more != nullptr) *has_more = more;
  return expanded;
}

}  // namespace mindspore::compiler
