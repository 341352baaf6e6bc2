#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/registry.h"
#include "kernels/scalar_types.h"
#include "ops/expansion.h"

namespace mindspore::compiler {
namespace {

class GraphBuilder final : public ops::Builder {
 public:
  GraphBuilder(Rewriter &rewriter, const CNode &composite) : rewriter_(rewriter), composite_(composite) {}

  ops::Ref Add(AnfNodePtr node) {
    nodes_.push_back(std::move(node));
    return {nodes_.size() - 1};
  }
  const AnfNodePtr &NodeOf(ops::Ref value) const { return nodes_[value.id]; }

  ops::Ref Constant(const ValuePtr &value) override { return Add(NewValueNode(value)); }

  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> operands) override {
    primitive->set_written_name(composite_.primitive()->written_name());
    AnfNodePtrList inputs = {NewValueNode(primitive)};
    for (const ops::Ref operand : operands) inputs.push_back(NodeOf(operand));
    return Add(rewriter_.Add(composite_, std::move(inputs)));
  }

 private:
  Rewriter &rewriter_;
  const CNode &composite_;
  AnfNodePtrList nodes_;
};

/// Null where the op is better expanded when it runs: for halves, which are converted around the whole expansion, and
/// for operands of unknown rank.
AnfNodePtr Expanded(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs, std::string_view device) {
  const ops::OpDef *def = OpOf(node);
  if (def == nullptr || def->expand == nullptr) return nullptr;
  GraphBuilder builder(rewriter, node);
  std::vector<ops::Expansion::Input> operands(node.size() - 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (IsValueNode<None>(inputs[i + 1])) continue;
    const abstract::AbstractTensor *type = TensorTypeOf(*node.input(i + 1));
    if (type == nullptr || !type->has_rank() || type->dtype() == kTypeUnknown ||
        kernels::kHalfTypes.contains(type->dtype())) {
      return nullptr;
    }
    operands[i] = {builder.Add(inputs[i + 1]), type->dtype(), type->dims().size()};
  }
  if (kernels::FindKernel(def->name, device, operands[0].dtype) != nullptr) return nullptr;

  const ops::BoundOp op(*node.primitive(), *def);
  ops::Expansion expansion(op, std::move(operands), builder);
  const std::vector<ops::Ref> results = def->expand(expansion);
  if (!op.gives_tuple()) return builder.NodeOf(results[0]);
  return builder.NodeOf(builder.Apply(prim::kPrimMakeTuple->Clone(), std::span(results).first(op.result_count())));
}

}  // namespace

FuncGraphPtr ExpandComposites(const FuncGraphPtr &graph, std::string_view device) {
  return Rewriter::Run(graph, [device](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    return Expanded(rewriter, node, inputs, device);
  });
}

}  // namespace mindspore::compiler
