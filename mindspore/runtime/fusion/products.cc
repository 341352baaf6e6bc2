#include "runtime/cpu/packed_products.h"
#include "runtime/fusion/chains.h"
#include "runtime/fusion/passes.h"

namespace mindspore::runtime {
namespace {

constexpr size_t kMaxImageRank = 5;

/// A fused product, which may still be merged with others.
class ProjectionOp final : public FusedOp {
 public:
  ProjectionOp(std::string name, Product made)
      : FusedOp(std::move(name), ProductKernel({made})), product(std::move(made)) {}

  Product product;
};

/// Takes in the nodes after a product, for as long as its kernel can apply them in their order.
class EpilogueFinder {
 public:
  /// The product's columns lie along the axis that is `from_end`.
  EpilogueFinder(const GraphView &graph, const CNodePtr &product, size_t from_end, bool may_reshape)
      : members{product},
        operands(Product::kOperands, NewValueNode(kNone)),
        graph_(graph),
        from_end_(from_end),
        may_reshape_(may_reshape) {}

  void Run(Product &product) {
    const auto is_vector = [this](const AnfNode &other) { return LiesAlong(other, *members.back(), from_end_); };
    if (IsValueNode<None>(operands[Product::kBias])) Take("Add", is_vector, Product::kBias);
    Take("Sub", is_vector, Product::kMean);
    Take("Mul", is_vector, Product::kScale);
    Take("Add", is_vector, Product::kShift);
    Take("Add", [this](const AnfNode &other) { return SameDims(other, *members.back()); }, Product::kResidual);

    if (const CNodePtr relu = Next(); relu != nullptr && OpName(*relu) == "ReLU") {
      members.push_back(relu);
      product.least = 0;
    } else {
      TakeBound("Maximum", product.least);
    }
    TakeBound("Minimum", product.most);
    if (const CNodePtr unary = Next(); unary != nullptr && unary->size() == 2) {
      product.activation = RowOpOf(*unary);
      if (product.activation) members.push_back(unary);
    }
  }

  CNodes members;
  AnfNodePtrList operands;

 private:
  /// The float32 node that alone uses the last member, after any reshapes that keep the columns.
  CNodePtr Next() {
    for (;;) {
      CNodePtr user = graph_.OnlyUser(*members.back());
      if (user == nullptr || !IsFloat(*user)) return nullptr;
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

class ProductFuser {
 public:
  explicit ProductFuser(GraphView &graph) : graph_(graph) {}

  void Dense(const CNodePtr &node) {
    const bool transposed = SwapsLastAxes(*node->input(2));
    const tensor::TensorPtr weight = WeightOf(transposed ? node->input(2)->as<CNode>()->input(1) : node->input(2));
    if (weight == nullptr || weight->shape().size() != 2) return;
    Product product{Packed(weight, transposed ? PackedWeights::Form::kTransposedMatrix : PackedWeights::Form::kMatrix)};
    EpilogueFinder finder(graph_, node, 1, true);
    finder.Run(product);
    Replace(node, finder, std::make_shared<ProjectionOp>("MatMul", product), *weight);
  }

  void Convolution(const CNodePtr &node, bool by_winograd = false) {
    const tensor::TensorPtr weight = WeightOf(node->input(2));
    if (weight == nullptr || weight->shape().size() > kMaxImageRank) return;
    const auto op = kernels::Bind(*node->primitive());
    const auto groups = op->Attr<int64_t>("group");
    const bool is_depthwise = groups > 1 && groups == weight->shape()[0] && weight->shape()[1] == 1;
    if (groups != 1 && !is_depthwise) return;
    using enum PackedWeights::Form;
    Product product{Packed(weight, is_depthwise ? kDepthwise : kFilters)};
    const std::shared_ptr<PackedWeights> points = by_winograd ? Packed(weight, kWinograd) : nullptr;
    EpilogueFinder finder(graph_, node, weight->shape().size() - 1, false);
    if (node->size() > 3) finder.operands[Product::kBias] = node->input(3);
    finder.Run(product);
    const char *name = is_depthwise ? "DepthwiseConv" : by_winograd ? "WinogradConv" : "Conv";
    Replace(node, finder, std::make_shared<FusedOp>(name, ConvolutionKernel(product, points, op)), *weight);
  }

 private:
  std::shared_ptr<PackedWeights> Packed(const tensor::TensorPtr &weight, PackedWeights::Form form) {
    std::shared_ptr<PackedWeights> &packed = packed_[std::pair(weight.get(), form)];
    if (packed == nullptr) packed = std::make_shared<PackedWeights>(weight, form);
    return packed;
  }

  void Replace(const CNodePtr &node, EpilogueFinder &finder, const FusedOpPtr &op, const tensor::Tensor &weight) {
    op->weight_bytes = static_cast<int64_t>(weight.Size());
    finder.operands.insert(finder.operands.begin(), node->input(1));
    const CNodePtr root = finder.members.back();
    graph_.Replace(root, finder.members, op, finder.operands);
    root->set_fullname_with_scope(node->fullname_with_scope());
    root->set_debug_info(node->debug_info());
  }

  GraphView &graph_;
  absl::flat_hash_map<std::pair<const tensor::Tensor *, PackedWeights::Form>, std::shared_ptr<PackedWeights>> packed_;
};

bool SuitsWinograd(const CNode &convolution) {
  // With fewer channels the transforms take more than they save. The points are held beside the weights and are 16/9 as
  // large, so many of them pay for their memory only on an image that is sure to use each often.
  constexpr int64_t kMinChannels = 16;
  constexpr int64_t kMinPixels = 16;
  constexpr int64_t kManyPixels = 144;
  const tensor::TensorPtr weight = WeightOf(convolution.input(2));
  if (weight == nullptr || weight->shape().size() != 4) return false;
  const ShapeVector &shape = weight->shape();
  const auto op = kernels::Bind(*convolution.primitive());
  const auto all_one = [&](std::string_view name) {
    return !op->HasAttr(name) || std::ranges::all_of(op->IntsAttr(name), [](int64_t each) { return each == 1; });
  };
  const Dim pixels = symbolic::Product(DimsOf(convolution).subspan(2));
  const int64_t most_filters = pixels.range().lo >= kManyPixels ? 1 << 18 : 1 << 16;
  return shape[2] == 3 && shape[3] == 3 && std::min(shape[0], shape[1]) >= kMinChannels &&
         shape[0] * shape[1] <= most_filters && op->Attr<int64_t>("group") == 1 && all_one("strides") &&
         all_one("dilations") && pixels.range().hi >= kMinPixels;
}

/// A product whose other operands are all there from the start, and which can so run as early as any of its kind.
const ProjectionOp *AsProjection(const CNode &node, const AnfNode &input) {
  const auto *op = node.primitive() != nullptr ? node.primitive()->as<ProjectionOp>() : nullptr;
  const auto is_stored = [](const AnfNodePtr &operand) { return compiler::IsStored(*operand); };
  return op != nullptr && node.input(1).get() == &input &&
             std::ranges::all_of(std::span(node.inputs()).subspan(2), is_stored)
           ? op
           : nullptr;
}

void Merge(GraphView &graph, const CNodes &nodes) {
  std::vector<Product> products;
  AnfNodePtrList operands = {nodes[0]->input(1)};
  AbstractBasePtrList types;
  products.reserve(nodes.size());
  types.reserve(nodes.size());
  const auto merged = std::make_shared<FusedOp>("MatMul", kernels::KernelDef());
  for (const CNodePtr &node : nodes) {
    const auto &op = *node->primitive()->as<ProjectionOp>();
    products.push_back(op.product);
    operands.insert(operands.end(), node->inputs().begin() + 2, node->inputs().end());
    types.push_back(node->abstract());
    merged->flops += op.flops;
    merged->weight_bytes += op.weight_bytes;
  }
  merged->kernel = ProductKernel(std::move(products));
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
  ProductFuser fuser(graph);
  for (const CNodePtr &node : graph.nodes()) {
    if (graph.Free(node, "onnx.Conv") != nullptr && SuitsWinograd(*node)) fuser.Convolution(node, true);
  }
}

void FuseProducts(GraphView &graph) {
  if (graph.MayAssign()) return;
  ProductFuser fuser(graph);
  for (const CNodePtr &node : graph.nodes()) {
    if (graph.Free(node, "onnx.MatMul") != nullptr) fuser.Dense(node);
    if (graph.Free(node, "onnx.Conv") != nullptr) fuser.Convolution(node);
  }
}

void MergeProjections(GraphView &graph) {
  // More would keep too many results alive at once, as when each layer of a decoder projects the encoder's output.
  constexpr size_t kMaxMerged = 4;
  for (const CNodePtr &first : graph.nodes()) {
    if (first->size() < 2 || AsProjection(*first, *first->input(1)) == nullptr) continue;
    const AnfNodePtr input = first->input(1);
    const std::span<const CNodePtr> users = graph.UsersOf(*input);
    const auto position = [&](const CNodePtr &user) { return graph.PositionOf(*user); };
    CNodes nodes;
    for (const CNodePtr &user :
         users.subspan(std::ranges::lower_bound(users, position(first), {}, position) - users.begin())) {
      if (user->size() > 1 && AsProjection(*user, *input) != nullptr) nodes.push_back(user);
      if (nodes.size() == kMaxMerged) break;
    }
    if (nodes.size() > 1) Merge(graph, nodes);
  }
}

}  // namespace mindspore::runtime
