#include "runtime/fusion/epilogue.h"
#include "runtime/fusion/passes.h"
#include "runtime/fusion/quantized.h"

namespace mindspore::runtime {
namespace {

using fused::Epilogue;

void FuseWithCodes(GraphView &graph, const CNodePtr &node, const fused::Codes &codes) {
  constexpr size_t kBiasOfNBits = 6;
  EpilogueFinder finder(graph, node, 1, true);
  if (node->size() > kBiasOfNBits) finder.operands[Epilogue::kBias] = node->input(kBiasOfNBits);
  const fused::Product product{.epilogue = finder.Run(), .codes = codes};
  finder.Fuse(graph, "PackedMatMul", {DTypeOf(*node), fused::Products{{product}}},
              codes.codes.tensor->Size() + codes.scales.tensor->Size(), node->input(1));
}

void FuseDense(GraphView &graph, const CNodePtr &node) {
  const WeightOperand operand(node->input(2));
  if (const std::optional<fused::Codes> codes = CodesOfDequantized(operand)) return FuseWithCodes(graph, node, *codes);
  const tensor::TensorPtr weight = WeightOf(operand.node);
  if (weight == nullptr || weight->shape().size() != 2) return;
  EpilogueFinder finder(graph, node, 1, true);
  const fused::Product product{weight, operand.transposed, finder.Run()};
  finder.Fuse(graph, "MatMul", {DTypeOf(*node), fused::Products{{product}}}, weight->Size(), node->input(1));
}

void FuseConvolution(GraphView &graph, const CNodePtr &node, bool by_winograd) {
  const tensor::TensorPtr weight = WeightOf(WeightOperand(node->input(2)).node);
  if (weight == nullptr) return;
  EpilogueFinder finder(graph, node, weight->shape().size() - 1, false);
  if (node->size() > 3) finder.operands[Epilogue::kBias] = node->input(3);
  const DimSpan image = DimsOf(*node).subspan(2);
  const fused::Convolution convolution{kernels::Bind(*node->primitive()), weight, finder.Run(),
                                       DimVector(image.begin(), image.end()), by_winograd};
  const char *name = convolution.is_transposed()  ? "ConvTranspose"
                     : convolution.is_depthwise() ? "DepthwiseConv"
                     : by_winograd                ? "WinogradConv"
                                                  : "Conv";
  finder.Fuse(graph, name, {DTypeOf(*node), convolution}, weight->Size(), node->input(1));
}

/// A product whose other operands are all there from the start, and which can so run as early as any of its kind.
bool IsProjection(const CNode &node, const AnfNode &input) {
  const auto *op = node.primitive() != nullptr ? node.primitive()->as<FusedOp>() : nullptr;
  const auto is_stored = [](const AnfNodePtr &operand) { return compiler::IsStored(*operand); };
  return op != nullptr && std::holds_alternative<fused::Products>(op->description.work) &&
         node.input(1).get() == &input && std::ranges::all_of(std::span(node.inputs()).subspan(2), is_stored);
}

void Merge(GraphView &graph, const CNodes &nodes) {
  AnfNodePtrList operands = {nodes[0]->input(1)};
  AbstractBasePtrList types;
  types.reserve(nodes.size());
  const auto merged =
    std::make_shared<FusedOp>(nodes[0]->primitive()->name(), Fused{DTypeOf(*nodes[0]), fused::Products()});
  for (const CNodePtr &node : nodes) {
    const auto &op = *node->primitive()->as<FusedOp>();
    std::get<fused::Products>(merged->description.work)
      .each.push_back(std::get<fused::Products>(op.description.work).each[0]);
    operands.insert(operands.end(), node->inputs().begin() + 2, node->inputs().end());
    types.push_back(node->abstract());
    merged->flops += op.flops;
    merged->weight_bytes += op.weight_bytes;
  }
  if (!graph.device().Supports(merged->description)) return;
  const CNodePtr all = graph.graph().NewCNode(merged, operands);
  all->set_abstract(std::make_shared<abstract::AbstractTuple>(std::move(types)));
  all->set_fullname_with_scope(nodes[0]->fullname_with_scope());
  all->set_debug_info(nodes[0]->debug_info());
  for (int64_t i = 0; i < std::ssize(nodes); ++i)
    graph.Replace(nodes[i], {}, prim::kPrimTupleGetItem, {all, NewValueNode(i)});
}

}  // namespace

void FuseWinograd(GraphView &graph) {
  if (graph.MayAssign()) return;
  for (const CNodePtr &node : graph.nodes()) {
    if (graph.Free(node, "onnx.Conv") != nullptr) FuseConvolution(graph, node, true);
  }
}

void FuseProducts(GraphView &graph) {
  if (graph.MayAssign()) return;
  for (const CNodePtr &node : graph.nodes()) {
    if (graph.Free(node, "onnx.MatMul") != nullptr) FuseDense(graph, node);
    if (graph.Free(node, "onnx.Conv") != nullptr || graph.Free(node, "onnx.ConvTranspose") != nullptr)
      FuseConvolution(graph, node, false);
    if (const auto codes = graph.Free(node) != nullptr ? CodesOfPackedProduct(*node) : std::nullopt)
      FuseWithCodes(graph, node, *codes);
  }
}

void MergeProjections(GraphView &graph) {
  // More would keep too many results alive at once, as when each layer of a decoder projects the encoder's output.
  constexpr size_t kMaxMerged = 4;
  for (const CNodePtr &first : graph.nodes()) {
    if (first->size() < 2 || !IsProjection(*first, *first->input(1))) continue;
    const AnfNodePtr input = first->input(1);
    const std::span<const CNodePtr> users = graph.UsersOf(*input);
    const auto position = [&](const CNodePtr &user) { return graph.PositionOf(*user); };
    CNodes nodes;
    for (const CNodePtr &user :
         users.subspan(std::ranges::lower_bound(users, position(first), {}, position) - users.begin())) {
      if (graph.StageOf(*user) != graph.StageOf(*first)) break;
      if (user->size() > 1 && IsProjection(*user, *input) && OpName(*user) == OpName(*first)) nodes.push_back(user);
      if (nodes.size() == kMaxMerged) break;
    }
    if (nodes.size() > 1) Merge(graph, nodes);
  }
}

}  // namespace mindspore::runtime
