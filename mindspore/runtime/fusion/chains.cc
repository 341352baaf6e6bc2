#include "runtime/fusion/chains.h"

#include <map>
#include <ranges>

#include "ops/registry.h"
#include "runtime/cpu/device.h"
#include "runtime/cpu/fused_kernels.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {

std::optional<kernels::RowOp> RowOpOf(const CNode &node) {
  if (ops::FindOp(OpName(node)) == nullptr || node.size() > kernels::Row::kMaxArrays) return std::nullopt;
  std::array<kernels::Array, kernels::Row::kMaxArrays> arrays;
  kernels::Call call{.outputs = {arrays.data()}};
  for (size_t i = 0; i < node.size(); ++i) {
    const abstract::AbstractTensor *type = i == 0 ? TensorTypeOf(node) : TensorTypeOf(*node.input(i));
    const size_t bits = type != nullptr ? DTypeBits(type->dtype()) : 0;
    if (bits < 8 || (i == 0 && bits > 8 * RowProgram::kMaxItemSize)) return std::nullopt;
    arrays.at(i) = kernels::Array(type->dtype());
    if (i != 0) call.inputs.push_back(&arrays.at(i));
  }
  call.bound_op = kernels::Bind(*node.primitive());
  const kernels::KernelDef *def = kernels::FindKernel(call.op().def().name, kCpu, call.KernelDType());
  return def != nullptr && def->elementwise ? kernels::RowOpOf(*def->make(std::move(call))) : std::nullopt;
}

Chain ChainFor(const GraphView &graph, const AnfNodePtr &value) {
  Chain chain;
  std::vector<kernels::RowOp> row_ops;
  // The latest comes first, so that all the users of a node have had their turn.
  std::map<size_t, CNodePtr, std::greater<>> waiting;
  const auto consider = [&](const AnfNodePtr &operand) {
    const CNodePtr node = SameDims(*operand, *value) ? graph.Free(operand) : nullptr;
    if (node != nullptr) waiting.emplace(graph.PositionOf(*node), node);
  };
  for (consider(value); !waiting.empty() && chain.members.size() < RowProgram::kMaxInstructions;) {
    const CNodePtr node = waiting.extract(waiting.begin()).mapped();
    if (node != value && !graph.IsUsedOnlyBy(*node, chain.members)) continue;
    const std::optional<kernels::RowOp> row_op = RowOpOf(*node);
    if (!row_op) continue;
    chain.members.insert(chain.members.begin(), node);
    row_ops.insert(row_ops.begin(), *row_op);
    std::ranges::for_each(std::span(node->inputs()).subspan(1), consider);
  }
  if (chain.members.empty()) chain.leaves = {value};

  for (size_t i = 0; i < chain.members.size(); ++i) {
    RowProgram::Instruction &instruction = chain.program.instructions.emplace_back(RowProgram::Instruction{row_ops[i]});
    for (const AnfNodePtr &operand : std::span(chain.members[i]->inputs()).subspan(1)) {
      const auto member = std::ranges::find_if(chain.members, [&](const CNodePtr &node) { return node == operand; });
      if (member != chain.members.end()) {
        instruction.operands.push_back({true, static_cast<size_t>(member - chain.members.begin())});
        continue;
      }
      const size_t leaf = std::ranges::find(chain.leaves, operand) - chain.leaves.begin();
      if (leaf == chain.leaves.size()) chain.leaves.push_back(operand);
      instruction.operands.push_back({false, leaf});
    }
  }
  return chain;
}

void FuseChains(GraphView &graph) {
  for (const CNodePtr &node : graph.nodes() | std::views::reverse) {
    Chain chain = ChainFor(graph, node);
    if (chain.members.size() < 2) continue;
    graph.Replace(node, chain.members, std::make_shared<FusedOp>("Elementwise", ChainKernel(std::move(chain.program))),
                  chain.leaves);
  }
}

}  // namespace mindspore::runtime
