#include "runtime/fusion/chains.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

using fused::Epilogue;

/// Takes in the nodes after a product, for as long as its kernel can apply them in their order.
class EpilogueFinder {
 public:
  /// The product's columns lie along the axis that is `from_end`.
  EpilogueFinder(const GraphView &graph, const CNodePtr &product, size_t from_end, bool may_reshape)
      : members{product},
        operands(Epilogue::kOperands, NewValueNode(kNone)),
        graph_(graph),
        from_end_(from_end),
        may_reshape_(may_reshape) {}

  Epilogue Run() {
    Epilogue epilogue;
    const auto is_vector = [this](const AnfNode &other) { return LiesAlong(other, *members.back(), from_end_); };
    if (IsValueNode<None>(operands[Epilogue::kBias])) Take("Add", is_vector, Epilogue::kBias);
    Take("Sub", is_vector, Epilogue::kMean);
    Take("Mul", is_vector, Epilogue::kScale);
    Take("Add", is_vector, Epilogue::kShift);
    Take("Add", [this](const AnfNode &other) { return SameDims(other, *members.back()); }, Epilogue::kResidual);

    if (const CNodePtr relu = Next(); relu != nullptr && OpName(*relu) == "ReLU") {
      members.push_back(relu);
      epilogue.least = 0;
    } else {
      TakeBound("Maximum", epilogue.least);
    }
    TakeBound("Minimum", epilogue.most);
    if (const CNodePtr unary = Next(); unary != nullptr && unary->size() == 2) {
      if (std::optional<fused::Chain> activation = AsChain(graph_, *unary)) {
        epilogue.activation = std::move(*activation);
        members.push_back(unary);
      }
    }
    return epilogue;
  }

  CNodes members;
  AnfNodePtrList operands;

 private:
  /// The node of the same dtype that alone uses the last member, after any reshapes that keep the columns.
  CNodePtr Next() {
    for (;;) {
      CNodePtr user = graph_.OnlyUser(*members.back());
      if (user == nullptr || DTypeOf(*user) != DTypeOf(*members.back())) return nullptr;
      const bool keeps_columns = !DimsOf(*user).empty() && DimsOf(*user).back() == DimsOf(*members.back()).back();
      if (!may_reshape_ || !IsReshape(*user) || !keeps_columns) return user;
      members.push_back(user);
    }
  }

  template <typename Predicate>
  void Take(std::string_view op, Predicate fits, size_t operand) {
    const CNodePtr user = Next();
    if (user == nullptr || OpName(*user) != op || !fits(*OtherOperand(*user, *members.back()))) return;
    if (op == "Sub" && user->input(1) != members.back()) return;
    operands[operand] = OtherOperand(*user, *members.back());
    members.push_back(user);
  }

  void TakeBound(std::string_view op, float &bound) {
    const CNodePtr user = Next();
    if (user == nullptr || OpName(*user) != op || !SameDims(*user, *members.back())) return;
    const std::optional<float> number = NumberOf(*OtherOperand(*user, *members.back()));
    // Of 0 and -0 the first operand wins, which for the kernel is the sum.
    if (!number || std::isnan(*number) || (*number == 0 && user->input(1) != members.back())) return;
    bound = *number;
    members.push_back(user);
  }

  const GraphView &graph_;
  size_t from_end_;
  bool may_reshape_;
};

/// Replaces `node` and the epilogue that `finder` has found, if the device supports that.
void FuseWithWeight(GraphView &graph, const CNodePtr &node, EpilogueFinder &finder, std::string name, Fused description,
                    const tensor::Tensor &weight) {
  finder.operands.insert(finder.operands.begin(), node->input(1));
  const CNodePtr root = finder.members.back();
  const FusedOpPtr op = graph.Fuse(root, finder.members, std::move(name), std::move(description), finder.operands);
  if (op == nullptr) return;
  op->weight_bytes = static_cast<int64_t>(weight.Size());
  root->set_fullname_with_scope(node->fullname_with_scope());
  root->set_debug_info(node->debug_info());
}

void FuseDense(GraphView &graph, const CNodePtr &node) {
  const bool transposed = SwapsLastAxes(*node->input(2));
  const tensor::TensorPtr weight = WeightOf(transposed ? node->input(2)->as<CNode>()->input(1) : node->input(2));
  if (weight == nullptr || weight->shape().size() != 2) return;
  EpilogueFinder finder(graph, node, 1, true);
  const fused::Product product{weight, transposed, finder.Run()};
  FuseWithWeight(graph, node, finder, "MatMul", {DTypeOf(*node), fused::Products{{product}}}, *weight);
}

void FuseConvolution(GraphView &graph, const CNodePtr &node, bool by_winograd) {
  const tensor::TensorPtr weight = WeightOf(node->input(2));
  if (weight == nullptr) return;
  EpilogueFinder finder(graph, node, weight->shape().size() - 1, false);
  if (node->size() > 3) finder.operands[Epilogue::kBias] = node->input(3);
  const DimSpan image = DimsOf(*node).subspan(2);
  const fused::Convolution convolution{kernels::Bind(*node->primitive()), weight, finder.Run(),
                                       DimVector(image.begin(), image.end()), by_winograd};
  const char *name = convolution.is_depthwise() ? "DepthwiseConv" : by_winograd ? "WinogradConv" : "Conv";
  FuseWithWeight(graph, node, finder, name, {DTypeOf(*node), convolution}, *weight);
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
  const auto merged = std::make_shared<FusedOp>("MatMul", Fused{DTypeOf(*nodes[0]), fused::Products()});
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
    if (graph.Free(node, "onnx.Conv") != nullptr) FuseConvolution(graph, node, false);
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
      if (user->size() > 1 && IsProjection(*user, *input)) nodes.push_back(user);
      if (nodes.size() == kMaxMerged) break;
    }
    if (nodes.size() > 1) Merge(graph, nodes);
  }
}

}  // namespace mindspore::runtime
