#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace mindspore::compiler {
namespace {

bool IsMatrix(const AnfNode &node) {
  const abstract::AbstractTensor *type = TensorTypeOf(node);
  return type != nullptr && type->dims().size() == 2;
}

bool Applies(const AnfNode &node, std::string_view op) {
  const ops::OpDef *def = node.is_cnode() ? OpOf(*node.as<CNode>()) : nullptr;
  return def != nullptr && def->name == op;
}

bool TransposesMatrix(const AnfNode &node) {
  if (!Applies(node, "Transpose") || !IsMatrix(node) || node.as<CNode>()->size() != 3) return false;
  const abstract::AbstractTensor *perm = TensorTypeOf(*node.as<CNode>()->input(2));
  return perm != nullptr && perm->contents() != nullptr && perm->contents()->front().numerator == 1;
}

}  // namespace

FuncGraphPtr SwapTransposedProducts(const FuncGraphPtr &graph) {
  absl::flat_hash_map<const AnfNode *, size_t> uses;
  for (const CNodePtr &node : graph->order_list()) {
    for (const AnfNodePtr &input : node->inputs()) ++uses[input.get()];
  }
  return Rewriter::Run(graph, [&](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) -> AnfNodePtr {
    if (!TransposesMatrix(node) || uses[node.input(1).get()] != 1 || !Applies(*inputs[1], "onnx.MatMul"))
      return nullptr;
    const CNode &product = *inputs[1]->as<CNode>();
    if (!TransposesMatrix(*product.input(1)) || !IsMatrix(*product.input(2))) return nullptr;
    const CNode &left = *product.input(1)->as<CNode>();
    const abstract::AbstractTensor &right = *TensorTypeOf(*product.input(2));
    const CNodePtr turned = rewriter.Add(left, {left.input(0), product.input(2), left.input(2)});
    turned->set_abstract(std::make_shared<abstract::AbstractTensor>(
      right.dtype(), abstract::Shape(DimVector{right.dims()[1], right.dims()[0]})));
    const CNodePtr swapped = rewriter.Add(product, {product.input(0), turned, left.input(1)});
    swapped->set_abstract(node.abstract());
    return swapped;
  });
}

}  // namespace mindspore::compiler
