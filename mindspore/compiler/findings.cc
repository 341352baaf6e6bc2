#include "compiler/findings.h"

#include "ops/registry.h"

#include "compiler/formula_constant.h"
#include "ir/func_graph.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

bool IsOpen(const AbstractBasePtr &value) {
  if (value == nullptr) return false;
  if (const auto *items = value->as<abstract::AbstractSequence>())
    return std::ranges::any_of(items->elements(), IsOpen);
  const auto *type = value->as<abstract::AbstractTensor>();
  return type != nullptr && (!type->is_exact() || (type->contents() != nullptr && !FollowsFromSizes(*type)));
}

}  // namespace

void ThrowTooDeep(const FuncGraph &graph) {
  throw ValueError(fmt::format("{} calls itself, or is nested more than {} deep", graph.ToString(), kMaxCallDepth));
}

void CheckArgumentCount(const FuncGraph &graph, size_t count) {
  const size_t inputs = graph.get_inputs().size();
  if (inputs == count) return;
  throw ValueError(fmt::format("{} takes {}, but gets {}", graph.ToString(), Counted(inputs, "argument"), count));
}

const SubgraphConditions &ConditionsOf(const CNode &node, size_t position) {
  return *node.attrs().at(SubgraphConditions::Key(position))->as<SubgraphConditions>();
}

bool IsLoop(const CNode &node) {
  const ops::OpDef *def = node.primitive() != nullptr ? ops::FindOp(node.primitive()->name()) : nullptr;
  return def != nullptr && def->kind == ops::OpKind::kLoop;
}

std::span<const size_t> SubgraphPositions(const CNode &node) {
  static constexpr std::array<size_t, 2> kPositions = {2, 3};
  if (node.size() < 3 || !IsValueNode<FuncGraph>(node.input(2))) return {};
  return std::span(kPositions).first(node.IsApply(prim::kPrimIf) ? 2 : IsLoop(node) ? 1 : 0);
}

bool SizesNeedData(const CNode &node) {
  return node.attrs().contains(kMadeFreshSymbol) || IsOpen(node.abstract()) ||
         std::ranges::any_of(node.inputs(), IsOpen, &AnfNode::abstract);
}

}  // namespace mindspore::compiler
