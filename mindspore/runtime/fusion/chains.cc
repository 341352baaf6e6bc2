#include "runtime/fusion/chains.h"

#include <map>
#include <ranges>

#include "ops/registry.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {

std::optional<fused::Chain> AsChain(const GraphView &graph, const CNode &node) {
  const auto holds_numbers = [](const AnfNode &value) { return DTypeBits(DTypeOf(value)) != 0; };
  if (ops::FindOp(OpName(node)) == nullptr || !holds_numbers(node)) return std::nullopt;
  if ((OpName(node) == "onnx.QuantizeLinear" || OpName(node) == "onnx.DequantizeLinear") && !QuantisesPerTensor(node))
    return std::nullopt;
  std::span<const AnfNodePtr> operands = std::span(node.inputs()).subspan(1);
  while (!operands.empty() && IsValueNode<None>(operands.back())) operands = operands.first(operands.size() - 1);
  // The instruction has the dtype.
  if (OpName(node) == "Cast") operands = operands.first(1);
  fused::Chain::Instruction instruction{.dtype = DTypeOf(node)};
  for (const AnfNodePtr &operand : operands) {
    if (!holds_numbers(*operand)) return std::nullopt;
    instruction.operands.push_back({false, instruction.operands.size(), DTypeOf(*operand)});
  }
  instruction.op = kernels::Bind(*node.primitive());
  fused::Chain chain{{std::move(instruction)}};
  return graph.device().Supports({DTypeOf(node), chain}) ? std::optional(std::move(chain)) : std::nullopt;
}

ChainOfNodes ChainFor(const GraphView &graph, const AnfNodePtr &value) {
  ChainOfNodes found;
  auto &[members, leaves, chain] = found;
  // The latest comes first, so that all the users of a node have had their turn.
  std::map<size_t, CNodePtr, std::greater<>> waiting;
  const auto consider = [&](const AnfNodePtr &operand) {
    const CNodePtr node = SameDims(*operand, *value) ? graph.Free(operand) : nullptr;
    if (node != nullptr) waiting.emplace(graph.PositionOf(*node), node);
  };
  for (consider(value); !waiting.empty() && members.size() < fused::Chain::kMaxInstructions;) {
    const CNodePtr node = waiting.extract(waiting.begin()).mapped();
    if (node != value && !graph.IsUsedOnlyBy(*node, members)) continue;
    std::optional<fused::Chain> alone = AsChain(graph, *node);
    if (!alone) continue;
    members.insert(members.begin(), node);
    chain.instructions.insert(chain.instructions.begin(), std::move(alone->instructions[0]));
    std::ranges::for_each(std::span(node->inputs()).subspan(1), consider);
  }
  if (members.empty()) leaves = {value};

  for (size_t i = 0; i < members.size(); ++i) {
    for (fused::Chain::Operand &operand : chain.instructions[i].operands) {
      const AnfNodePtr &source = members[i]->input(1 + operand.index);
      const auto member = std::ranges::find_if(members, [&](const CNodePtr &node) { return node == source; });
      operand.is_result = member != members.end();
      operand.index = operand.is_result ? member - members.begin() : std::ranges::find(leaves, source) - leaves.begin();
      if (!operand.is_result && operand.index == leaves.size()) leaves.push_back(source);
    }
  }
  return found;
}

void FuseChains(GraphView &graph) {
  for (const CNodePtr &node : graph.nodes() | std::views::reverse) {
    auto [members, leaves, chain] = ChainFor(graph, node);
    // One op gains too if it has no kernel of its own, or repeats an operand.
    const auto is_repeated = [&](const AnfNodePtr &leaf) { return !SameDims(*leaf, *node) && !HasOneElement(*leaf); };
    if (members.empty() ||
        (members.size() == 1 && !QuantisesPerTensor(*node) && std::ranges::none_of(leaves, is_repeated)))
      continue;
    const std::string name = members.size() == 1 ? node->primitive()->written_name() : "Elementwise";
    graph.Fuse(node, members, name, {DTypeOf(*node), std::move(chain)}, leaves);
  }
}

}  // namespace mindspore::runtime
