#include <cmath>

#include "runtime/fusion/chains.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

DimSpan BatchOf(const AnfNode &matrices) { return DimsOf(matrices).first(DimsOf(matrices).size() - 2); }

bool HasMatricesOf(const AnfNode &a, const AnfNode &b) {
  return DimsOf(a).size() >= 2 && DimsOf(b).size() >= 2 && std::ranges::equal(DimsOf(a).last(2), DimsOf(b).last(2));
}

/// Whether `node` is a product of as many matrices on either side.
bool IsBatchedProduct(const CNode &node) {
  const auto is_like_result = [&](const AnfNodePtr &operand) {
    return DimsOf(*operand).size() == DimsOf(node).size() && std::ranges::equal(BatchOf(*operand), BatchOf(node));
  };
  return DimsOf(node).size() >= 2 && is_like_result(node.input(1)) && is_like_result(node.input(2));
}

/// By how much an Expand repeats each matrix in turn, if that is all that it does.
std::optional<int64_t> RepeatOf(const CNode &expand) {
  const AnfNode &operand = *expand.input(1);
  const size_t rank = DimsOf(expand).size();
  if (rank < 3 || DimsOf(operand).size() != rank || !HasMatricesOf(expand, operand)) return std::nullopt;
  const Dim repeat = BatchOf(expand).back();
  const bool only_last = std::ranges::equal(DimsOf(expand).first(rank - 3), DimsOf(operand).first(rank - 3));
  return only_last && BatchOf(operand).back() == 1 && repeat.is_static() && repeat != 0 ? std::optional(repeat.value())
                                                                                        : std::nullopt;
}

/// Looks through the nodes that only scale, transpose, regroup or repeat the matrices of an operand.
fused::Attention::Operand Unwrap(const GraphView &graph, AnfNodePtr &value, CNodes &members) {
  fused::Attention::Operand operand;
  while (const CNodePtr node = graph.UsersOf(*value).size() == 1 ? graph.Free(value) : nullptr) {
    const std::string_view op = OpName(*node);
    size_t inner = 1;
    if (op == "Mul" || op == "onnx.Div") {
      inner = op == "Mul" && NumberOf(*node->input(1)) ? 2 : 1;
      const std::optional<float> number = NumberOf(*node->input(3 - inner));
      if (!number || !SameDims(*node, *node->input(inner))) break;
      // The kernel applies the scale elsewhere, where it must not overflow, vanish or meet a zero that it would not.
      const float scale = operand.scale * (op == "Mul" ? *number : 1 / *number);
      if (std::isnan(scale) || std::abs(scale) < 0x1p-10F || std::abs(scale) > 1) break;
      operand.scale = scale;
    } else if (SwapsLastAxes(*node)) {
      operand.transposed = !operand.transposed;
    } else if (const std::optional<int64_t> repeat = op == "onnx.Expand" ? RepeatOf(*node) : std::nullopt) {
      operand.repeat *= *repeat;
    } else if (!IsReshape(*node) || !HasMatricesOf(*node, *node->input(1))) {
      break;
    }
    members.push_back(node);
    value = node->input(inner);
  }
  return operand;
}

bool NormalisesLastAxis(const CNode &softmax) {
  const auto op = kernels::Bind(*softmax.primitive());
  const size_t rank = DimsOf(softmax).size();
  const kernels::Extents axes = op->HasAttr("flatten")
                                  ? kernels::Extents{op->Attr<int64_t>("axis")}
                                  : kernels::Extents(op->IntsAttr("axis").begin(), op->IntsAttr("axis").end());
  return axes.size() == 1 && kernels::AxisIndex(axes[0], rank) + 1 == rank;
}

/// The chain that computes an operand of `user`, whose leaf that `is_source` gives nothing to any other node.
struct ScoreStage {
  ChainOfNodes nodes;
  CNodePtr source;
  size_t source_leaf;
};

template <typename Predicate>
std::optional<ScoreStage> StageFor(const GraphView &graph, const CNodePtr &user, Predicate is_source) {
  const AnfNodePtr &value = user->input(1);
  if (graph.UsersOf(*value).size() != 1) return std::nullopt;
  ChainOfNodes chain = ChainFor(graph, value);
  for (size_t leaf = 0; leaf < chain.leaves.size(); ++leaf) {
    const CNodePtr source = graph.Free(chain.leaves[leaf]);
    if (source != nullptr && DTypeOf(*source) == DTypeOf(*user) && SameDims(*source, *value) && is_source(*source) &&
        (source == value || graph.IsUsedOnlyBy(*source, chain.members))) {
      return ScoreStage{std::move(chain), source, leaf};
    }
  }
  return std::nullopt;
}

/// Adds the stage's nodes and its other leaves, and gives what the kernel needs of it.
fused::Attention::Stage Take(ScoreStage stage, CNodes &members, AnfNodePtrList &operands) {
  members.insert(members.end(), stage.nodes.members.begin(), stage.nodes.members.end());
  members.push_back(stage.source);
  fused::Attention::Stage taken{.chain = std::move(stage.nodes.chain), .first_operand = operands.size()};
  stage.nodes.leaves[stage.source_leaf] = NewValueNode(kNone);
  taken.leaf_count = stage.nodes.leaves.size();
  operands.insert(operands.end(), stage.nodes.leaves.begin(), stage.nodes.leaves.end());
  return taken;
}

/// Takes in the `Where` after `product` that gives zeros for the queries which see no key. Gives that node and its new
/// op, or null for the op.
std::pair<CNodePtr, FusedOpPtr> FuseWithWhere(GraphView &graph, const CNodePtr &product, const CNodes &members,
                                              fused::Attention attention, AnfNodePtrList operands) {
  const CNodePtr where = graph.OnlyUser(*product);
  if (where == nullptr || OpName(*where) != "Where" || !SameDims(*where, *product)) return {};
  std::optional<fused::Chain> chain = AsChain(graph, *where);
  if (!chain) return {};
  attention.last = {std::move(*chain), operands.size(), where->size() - 1};
  for (const AnfNodePtr &leaf : std::span(where->inputs()).subspan(1)) {
    if (leaf != product && !DimsOf(*leaf).empty() && DimsOf(*leaf).back() != 1) return {};
    operands.push_back(leaf == product ? NewValueNode(kNone) : leaf);
  }
  return {where, graph.Fuse(where, members, "Attention", {DTypeOf(*where), std::move(attention)}, operands)};
}

}  // namespace

void FuseAttention(GraphView &graph) {
  const auto is_softmax = [](const CNode &node) {
    return (OpName(node) == "onnx.Softmax" || OpName(node) == "Softmax") && NormalisesLastAxis(node);
  };
  const auto is_product = [](const CNode &node) { return OpName(node) == "onnx.MatMul" && IsBatchedProduct(node); };
  for (const CNodePtr &node : graph.nodes()) {
    if (graph.Free(node, "onnx.MatMul") == nullptr || !IsBatchedProduct(*node)) continue;
    std::optional<ScoreStage> weights = StageFor(graph, node, is_softmax);
    std::optional<ScoreStage> scores = weights ? StageFor(graph, weights->source, is_product) : std::nullopt;
    if (!weights || !scores) continue;

    CNodes members = {node};
    AnfNodePtrList operands = {scores->source->input(1), scores->source->input(2), node->input(2)};
    const fused::Attention attention{.queries = Unwrap(graph, operands[0], members),
                                     .keys = Unwrap(graph, operands[1], members),
                                     .values = Unwrap(graph, operands[2], members),
                                     .before_softmax = Take(std::move(*scores), members, operands),
                                     .after_softmax = Take(std::move(*weights), members, operands)};
    auto [root, op] = FuseWithWhere(graph, node, members, attention, operands);
    if (op == nullptr) op = graph.Fuse(root = node, members, "Attention", {DTypeOf(*node), attention}, operands);
    if (op == nullptr) continue;
    // Heads are usually put side by side next, which then needs no copy.
    const CNodePtr user = graph.OnlyUser(*root);
    const auto perm = user != nullptr && OpName(*user) == "Transpose" ? PermOf(*user) : std::nullopt;
    if (perm && perm->back() + 1 == std::ssize(*perm)) op->order = *perm;
  }
}

}  // namespace mindspore::runtime
