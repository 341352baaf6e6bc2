#include "compiler/effects.h"
#include "compiler/formula_constant.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/eager.h"

namespace mindspore::compiler {
namespace {

/// A larger result is cheaper to compute on each run than to keep.
constexpr int64_t kMaxFoldedElements = 1 << 22;

AnfNodePtr Constant(const ValuePtr &value, AbstractBasePtr type) {
  AnfNodePtr node = NewValueNode(value);
  node->set_abstract(std::move(type));
  return node;
}

AnfNodePtr TensorConstant(const kernels::Array &array) {
  const tensor::TensorPtr tensor = array.ToTensor();
  return Constant(tensor, tensor->ToAbstract());
}

AnfNodePtr Computed(const CNode &node, const AnfNodePtrList &inputs) {
  const ops::OpDef *def = OpOf(node);
  const abstract::AbstractTensor *type = TensorTypeOf(node);
  const auto is_constant = [](const AnfNodePtr &input) {
    return input->is_value_node() && !IsValueNode<FormulaConstant>(input);
  };
  if (def == nullptr || def->impure || type == nullptr || !std::ranges::all_of(inputs, is_constant)) return nullptr;
  if (type->shape()->IsDynamic() || Product(type->dims()).value() > kMaxFoldedElements) return nullptr;
  try {
    std::vector<kernels::Operand> operands;
    for (const AnfNodePtr &operand : std::span(inputs).subspan(1)) operands.emplace_back(GetValueNode(operand));
    return TensorConstant(kernels::Evaluate(*node.primitive(), operands)[0]);
  } catch (const Error &) {
    return nullptr;  // The node may lie in a branch that never runs. If it does run, it reports this itself.
  }
}

}  // namespace

FuncGraphPtr FoldShapes(const FuncGraphPtr &graph) {
  return Rewriter::Run(
    graph, [](Rewriter & /*rewriter*/, const CNode &node, AnfNodePtrList & /*inputs*/) -> AnfNodePtr {
      const abstract::AbstractTensor *type = TensorTypeOf(node);
      // A Depend passes on its operand's elements, but is there for its side effects.
      if (type == nullptr || !HasFormulaContents(*type) || node.IsApply(prim::kPrimDepend)) return nullptr;
      if (ChangesState(node)) return nullptr;
      if (type->context() != nullptr) {
        return Constant(std::make_shared<FormulaConstant>(node.abstract()->cast<abstract::AbstractTensorPtr>()),
                        node.abstract());
      }
      kernels::Array array = ArrayFor(*type);
      kernels::HeapMemoryManager().allocate_memory(array);
      Materialize(*type->contents(), &Dim::value, array);
      return TensorConstant(array);
    });
}

FuncGraphPtr FoldConstants(const FuncGraphPtr &graph) {
  return Rewriter::Run(
    graph, [](Rewriter & /*rewriter*/, const CNode &node, AnfNodePtrList &inputs) { return Computed(node, inputs); });
}

}  // namespace mindspore::compiler
