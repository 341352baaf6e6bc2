// What depends only on weights is computed before the first run.

#include "compiler/formula_constant.h"
#include "kernels/scalar_types.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

/// Up to this many elements, memory is no concern.
constexpr int64_t kFewElements = 1 << 18;

int64_t ElementsOf(const AnfNode &node) { return symbolic::Product(DimsOf(node)).value(); }

bool IsFixed(const AnfNodePtr &node) {
  return compiler::IsStored(*node) && !IsValueNode<compiler::FormulaConstant>(node);
}

bool TakesAsWeight(const CNode &user, const AnfNode &node) {
  const std::string_view op = OpName(user);
  return (op == "onnx.MatMul" || op == "onnx.Conv" || op == "onnx.ConvTranspose" || op == "onnx.MatMulInteger") &&
         user.input(2).get() == &node;
}

/// Whether a product will look through `node`, and pack the weight behind it without a copy in between.
bool WillBePacked(const GraphView &graph, const CNode &node) {
  const bool widens = OpName(node) == "Cast" && kernels::kHalfTypes.contains(DTypeOf(*node.input(1)));
  if (!widens && OpName(node) != "onnx.DequantizeLinear" && !(SwapsLastAxes(node) && DimsOf(node).size() == 2))
    return false;
  return std::ranges::any_of(graph.UsersOf(node), [&](const CNodePtr &user) {
    return TakesAsWeight(*user, node) || WillBePacked(graph, *user);
  });
}

bool IsWorthKeeping(const GraphView &graph, const CNode &node, const DerivedWeights &derived) {
  // Dequantising quadruples a weight. What grows more is a fill, and is cheaper to repeat than to keep.
  constexpr int64_t kMaxGrowth = 4;
  if (ElementsOf(node) <= kFewElements) return true;
  int64_t given = 0;
  for (const AnfNodePtr &operand : node.inputs()) given += TensorTypeOf(*operand) != nullptr ? ElementsOf(*operand) : 0;
  if (ElementsOf(node) / kMaxGrowth > given) return false;
  if ((!IsReshape(node) && OpName(node) != "Transpose") || derived.Contains(*compiler::StoredValue(node.input(1))))
    return true;
  // A view costs nothing, so it is copied only for a user that needs a weight.
  return std::ranges::any_of(graph.UsersOf(node), [&](const CNodePtr &user) {
    const auto is_ready = [&](const AnfNodePtr &input) { return input.get() == &node || IsFixed(input); };
    return TakesAsWeight(*user, node) || std::ranges::all_of(user->inputs(), is_ready);
  });
}

void Derive(GraphView &graph, bool before_products) {
  if (graph.MayAssign()) return;
  for (const CNodePtr &node : graph.nodes()) {
    const ops::OpDef *def = compiler::OpOf(*node);
    if (def == nullptr || def->impure || def->results[0].kind == ops::Port::Kind::kAny || graph.Free(node) == nullptr)
      continue;
    if (!std::ranges::all_of(node->inputs(), IsFixed) || TensorTypeOf(*node)->context() != nullptr ||
        DTypeBits(DTypeOf(*node)) < 8)
      continue;
    if (before_products && WillBePacked(graph, *node)) continue;
    ValuePtrList operands;
    std::ranges::transform(std::span(node->inputs()).subspan(1), std::back_inserter(operands), compiler::StoredValue);
    try {
      if (!IsWorthKeeping(graph, *node, graph.derived())) continue;
      const tensor::TensorPtr result = graph.derived().Add(GetCNodePrimitive(node), operands);
      const AnfNodePtr value = NewValueNode(result);
      // Patterns look at the numbers of constants, which a weight's type does not give away.
      const auto is_constant = [](const AnfNodePtr &input) {
        return TensorTypeOf(*input) == nullptr || TensorTypeOf(*input)->value() != nullptr;
      };
      value->set_abstract(std::ranges::all_of(node->inputs(), is_constant) ? result->ToAbstract() : node->abstract());
      graph.Bypass(node, value);
    } catch (const Error &) {
      continue;  // The node may lie in a branch that never runs. If it does run, it reports this itself.
    }
  }
}

}  // namespace

void DeriveWeights(GraphView &graph) { Derive(graph, true); }

void DeriveUnpackedWeights(GraphView &graph) { Derive(graph, false); }

}  // namespace mindspore::runtime
