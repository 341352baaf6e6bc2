#include <algorithm>
#include <array>

#include "compiler/findings.h"
#include "compiler/formula_constant.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

bool IsNoOp(const CNode &node) {
  const ops::OpDef *def = OpOf(node);
  if (def == nullptr || node.size() < 2) return false;
  if (def->name == "Identity") return true;
  const abstract::AbstractTensor *result = TensorTypeOf(node);
  const abstract::AbstractTensor *operand = TensorTypeOf(*node.input(1));
  if (result == nullptr || operand == nullptr || result->dtype() != operand->dtype() || result->dtype() == kTypeUnknown)
    return false;
  if (def->name == "Cast" || def->name == "onnx.CastLike") return true;
  return (def->idle_if_same_type || def->kind == ops::OpKind::kReshape) && !SizesNeedData(node) &&
         operand->is_exact() && std::ranges::equal(result->dims(), operand->dims());
}

AnfNodePtr KeepNode(Rewriter & /*rewriter*/, const CNode & /*node*/, AnfNodePtrList & /*inputs*/) { return nullptr; }

/// Equal for values that can stand in for each other.
std::string Fingerprint(const Value &value) {
  constexpr size_t kMaxComparedBytes = 4096;
  constexpr size_t kMaxComparedItems = 256;
  if (const auto *primitive = value.as<Primitive>()) {
    std::string text = primitive->name();
    for (const auto &[key, attr] : primitive->attrs()) text += fmt::format(" {}={:?}", key, Fingerprint(*attr));
    return text;
  }
  if (const auto *formula = value.as<FormulaConstant>()) {
    const auto spell = [](const abstract::Element &element) {
      return fmt::format("{}/{}", element.numerator, element.denominator);
    };
    return formula->ToString() + JoinText(*formula->type()->contents(), ",", spell);
  }
  if (const auto *tensor = value.as<tensor::Tensor>();
      tensor != nullptr && tensor->Size() != 0 && tensor->Size() <= kMaxComparedBytes) {
    return tensor->ToString() + std::string(static_cast<const char *>(tensor->data_c()), tensor->Size());
  }
  if (const auto *items = value.as<ValueSequence>(); items != nullptr && items->size() <= kMaxComparedItems) {
    return "(" +
           JoinText(items->value(), ",", [](const ValuePtr &item) { return fmt::format("{:?}", Fingerprint(*item)); }) +
           ")";
  }
  if (const auto *scalar = value.as<Scalar>()) return fmt::format("{} {}", DTypeName(scalar->type_id()), value);
  return fmt::format("{}", fmt::ptr(&value));
}

}  // namespace

FuncGraphPtr DropNoOps(const FuncGraphPtr &graph) {
  return Rewriter::Run(graph, [](Rewriter & /*rewriter*/, const CNode &node, AnfNodePtrList &inputs) {
    return IsNoOp(node) ? inputs[1] : ItemOfWrittenTuple(node, inputs);
  });
}

FuncGraphPtr EliminateCommonSubexpressions(const FuncGraphPtr &graph) {
  absl::flat_hash_map<std::string, const AnfNode *> by_fingerprint;
  absl::flat_hash_map<const AnfNode *, const AnfNode *> representatives;
  absl::flat_hash_map<std::vector<const Base *>, AnfNodePtr> computed;
  return Rewriter::Run(graph, [&](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) -> AnfNodePtr {
    const ops::OpDef *def = OpOf(node);
    // A sub-graph may hold impure ops.
    if (def == nullptr || def->impure || node.IsApply(prim::kPrimIf) || IsLoop(node)) return nullptr;
    std::vector<const Base *> key = {&rewriter.graph()};
    for (const AnfNodePtr &input : inputs) {
      const AnfNode *&representative = representatives[input.get()];
      if (representative == nullptr) {
        const ValuePtr value = GetValueNode(input);
        representative =
          value != nullptr ? by_fingerprint.try_emplace(Fingerprint(*value), input.get()).first->second : input.get();
      }
      key.push_back(representative);
    }
    if (const auto found = computed.find(key); found != computed.end()) return found->second;
    const AnfNodePtr copy = rewriter.Copy(node, inputs);
    return computed[key] = copy;
  });
}

FuncGraphPtr EliminateDeadCode(const FuncGraphPtr &graph) { return Rewriter::Run(graph, KeepNode, SIZE_MAX); }

FuncGraphPtr EliminateOuterDeadCode(const FuncGraphPtr &graph) { return Rewriter::Run(graph, KeepNode, 1); }

}  // namespace mindspore::compiler
