#include "runtime/fusion/epilogue.h"
#include "runtime/fusion/passes.h"
#include "runtime/fusion/quantized.h"

namespace mindspore::runtime {
namespace {

using fused::IntegerProduct;

constexpr TypeSet kBytes = {kNumberTypeInt8, kNumberTypeUInt8};

AnfNodePtr OperandOrNone(const CNode &node, size_t input) {
  return input < node.size() ? node.input(input) : NewValueNode(kNone);
}

/// The parts of an integer product, however the graph spells it.
struct IntegerParts {
  AnfNodePtr input;
  IntegerProduct product;
  AnfNodePtrList operands = AnfNodePtrList(IntegerProduct::kOperands, NewValueNode(kNone));

  /// False unless the weight is a matrix of bytes, or such filters without groups.
  bool SetWeight(const CNode &node, const WeightOperand &weight) {
    product.weight = StoredTensor(weight.node);
    product.transposed = weight.transposed;
    if (OpName(node).starts_with("onnx.Conv")) product.convolution = kernels::Bind(*node.primitive());
    if (product.weight == nullptr || !kBytes.contains(product.weight->data_type())) return false;
    return product.convolution != nullptr ? product.convolution->Attr<int64_t>("group") == 1
                                          : product.weight->shape().size() == 2;
  }

  EpilogueFinder FinderFor(const GraphView &graph, const CNodePtr &node) const {
    return {graph, node, product.convolution != nullptr ? product.weight->shape().size() - 1 : 1,
            product.convolution == nullptr};
  }

  void Fuse(GraphView &graph, EpilogueFinder &finder) const {
    finder.Fuse(graph, product.convolution != nullptr ? "IntegerConv" : "IntegerMatMul",
                {DTypeOf(*finder.members.back()), product}, product.weight->Size(), input,
                {operands.begin() + IntegerProduct::kInputZeroPoint, operands.end()});
  }
};

/// `MatMulInteger` or `ConvInteger`, with the conversion and the scale that usually follow.
void FuseExplicit(GraphView &graph, const CNodePtr &node) {
  IntegerParts parts{node->input(1)};
  const AnfNodePtr zero_point = parts.operands[IntegerProduct::kInputZeroPoint] = OperandOrNone(*node, 3);
  parts.operands[IntegerProduct::kWeightZeroPoint] = OperandOrNone(*node, 4);
  if (!parts.SetWeight(*node, WeightOperand(node->input(2))) ||
      !(IsValueNode<None>(zero_point) || HasOneElement(*zero_point)))
    return;
  EpilogueFinder finder = parts.FinderFor(graph, node);
  if (const AnfNodePtr bias = finder.TakeVector("Add")) parts.operands[IntegerProduct::kIntegerBias] = bias;
  const CNodePtr cast = graph.OnlyUser(*finder.members.back());
  if (cast != nullptr && OpName(*cast) == "Cast" && DTypeOf(*cast) == kNumberTypeFloat32) {
    finder.members.push_back(cast);
    if (const AnfNodePtr scale = finder.TakeVector("Mul")) parts.operands[IntegerProduct::kWeightScale] = scale;
    parts.product.epilogue = finder.Run();
  }
  parts.Fuse(graph, finder);
}

/// A product of floats whose operands have both just been dequantised.
void FuseDequantized(GraphView &graph, const CNodePtr &node) {
  // Beyond this many terms the sums could leave int32, as the floats would not.
  constexpr int64_t kMaxTerms = 1 << 15;
  const CNode *left = node->input(1)->as<CNode>();
  const WeightOperand weight(node->input(2));
  const CNode *right = weight.node->as<CNode>();
  if (left == nullptr || OpName(*left) != "onnx.DequantizeLinear" || !QuantisesPerTensor(*left) ||
      OpName(*weight.node) != "onnx.DequantizeLinear" || DTypeOf(*right->input(2)) != kNumberTypeFloat32 ||
      DTypeOf(*right) != kNumberTypeFloat32) {
    return;
  }
  IntegerParts parts{left->input(1)};
  WeightOperand codes(right->input(1));
  codes.transposed = codes.transposed != weight.transposed;
  if (!parts.SetWeight(*node, codes)) return;
  const bool convolves = parts.product.convolution != nullptr;
  const size_t column_axis = convolves || weight.transposed ? 0 : 1;
  const size_t axis =
    kernels::AxisIndex(kernels::Bind(*right->primitive())->Attr<int64_t>("axis"), DimsOf(*right).size());
  if (!HasOneElement(*right->input(2)) && (DimsOf(*right->input(2)).size() != 1 || axis != column_axis)) return;
  if (parts.product.weight->ElementsNum() / DimsOf(*right)[column_axis].value() > kMaxTerms) return;
  // Scales that are not ordinary numbers would meet the zeros of other terms.
  const std::optional<float> scale = NumberOf(*left->input(2));
  if (scale && !std::isnormal(*scale)) return;

  parts.operands[IntegerProduct::kInputScale] = left->input(2);
  parts.operands[IntegerProduct::kInputZeroPoint] = OperandOrNone(*left, 3);
  parts.operands[IntegerProduct::kWeightScale] = right->input(2);
  parts.operands[IntegerProduct::kWeightZeroPoint] = OperandOrNone(*right, 3);
  EpilogueFinder finder = parts.FinderFor(graph, node);
  if (convolves) finder.operands[fused::Epilogue::kBias] = OperandOrNone(*node, 3);
  parts.product.epilogue = finder.Run();
  parts.Fuse(graph, finder);
}

}  // namespace

void FuseIntegerProducts(GraphView &graph) {
  if (graph.MayAssign()) return;
  for (const CNodePtr &node : graph.nodes()) {
    if (graph.Free(node) == nullptr) continue;
    const std::string_view op = OpName(*node);
    if (op == "onnx.MatMulInteger" || op == "onnx.ConvInteger") {
      FuseExplicit(graph, node);
    } else if (op == "onnx.MatMul" || op == "onnx.Conv") {
      FuseDequantized(graph, node);
    }
  }
}

}  // namespace mindspore::runtime
