#include "runtime/fusion/quantized.h"

#include "kernels/scalar_types.h"

namespace mindspore::runtime {
namespace {

using fused::Codes;

bool IsGiven(const CNode &node, size_t input) { return input < node.size() && !IsValueNode<None>(node.input(input)); }

/// Whether `node` follows from weights in a few steps.
bool FollowsFromWeights(const AnfNodePtr &node, int steps = 4) {
  if (compiler::IsStored(*node)) return true;
  return steps > 0 && node->is_cnode() && TensorTypeOf(*node) != nullptr && TensorTypeOf(*node)->context() == nullptr &&
         std::ranges::all_of(node->as<CNode>()->inputs(),
                             [&](const AnfNodePtr &input) { return FollowsFromWeights(input, steps - 1); });
}

std::optional<Codes> CodesOfNBits(const CNode &node, const ops::BoundOp &op, Codes codes) {
  const auto bits = op.Attr<int64_t>("bits");
  const int64_t blocks = (codes.depth + codes.block - 1) / codes.block;
  codes.codes.bits = bits;
  codes.codes.across = blocks * codes.block;
  codes.scales.across = blocks;
  codes.zero_point = static_cast<float>(1 << (bits - 1));
  if (!IsGiven(node, 4)) return codes;
  codes.zero_points = {StoredTensor(node.input(4)), 0, 1, blocks};
  if (DTypeOf(*node.input(4)) == kNumberTypeUInt8) {
    codes.zero_points.bits = bits;
    codes.zero_points.across = (blocks * bits + 7) / 8 * 8 / bits;
  }
  return codes.zero_points.tensor != nullptr ? std::optional(codes) : std::nullopt;
}

/// Whether the kernel for such codes takes a node with these attributes and operands.
bool IsPlainPackedProduct(const CNode &node) {
  const bool is_nbits = OpName(node) == "microsoft.MatMulNBits";
  if ((!is_nbits && OpName(node) != "microsoft.MatMulBnb4") || DTypeOf(node) != kNumberTypeFloat32) return false;
  const auto op = kernels::Bind(*node.primitive());
  if (is_nbits)
    return 8 % op->Attr<int64_t>("bits") == 0 && op->Attr<int64_t>("weight_prepacked") == 0 && !IsGiven(node, 5);
  // Blocks run on from one column into the next.
  return op->Attr<bool>("transB") && op->Attr<int64_t>("K") % op->Attr<int64_t>("block_size") == 0;
}

}  // namespace

WeightOperand::WeightOperand(AnfNodePtr operand) : node(std::move(operand)) {
  for (const CNode *step = nullptr; (step = node->as<CNode>()) != nullptr; node = step->input(1)) {
    if (SwapsLastAxes(*step) && DimsOf(*step).size() == 2) {
      transposed = !transposed;
    } else if (OpName(*step) != "Cast" || DTypeOf(*step) != kNumberTypeFloat32 ||
               !kernels::kHalfTypes.contains(DTypeOf(*step->input(1)))) {
      return;
    }
  }
}

std::optional<Codes> CodesOfPackedProduct(const CNode &product) {
  if (!IsPlainPackedProduct(product)) return std::nullopt;
  const auto op = kernels::Bind(*product.primitive());
  Codes codes{.depth = op->Attr<int64_t>("K"),
              .columns = op->Attr<int64_t>("N"),
              .block = op->Attr<int64_t>("block_size"),
              .codes = {StoredTensor(product.input(2)), 4, 1},
              .scales = {StoredTensor(product.input(3)), 0, 1}};
  if (codes.codes.tensor == nullptr || codes.scales.tensor == nullptr) return std::nullopt;
  if (op->HasAttr("bits")) return CodesOfNBits(product, *op, codes);
  codes.codes.across = codes.depth;
  codes.scales.across = codes.depth / codes.block;
  codes.levels = &ops::FourBitFloats(op->Attr<int64_t>("quant_type"));
  return codes;
}

std::optional<Codes> CodesOfDequantized(const WeightOperand &weight) {
  constexpr TypeSet kCodes = {kNumberTypeInt4, kNumberTypeUInt4, kNumberTypeInt8, kNumberTypeUInt8};
  // One scale for a whole column is repeated, so that the kernel's sums stay short.
  constexpr int64_t kRepeatedBlock = 128;
  if (OpName(*weight.node) != "onnx.DequantizeLinear" || DimsOf(*weight.node).size() != 2) return std::nullopt;
  const CNode &node = *weight.node->as<CNode>();
  const tensor::TensorPtr matrix = StoredTensor(node.input(1));
  const tensor::TensorPtr scales = WeightOf(node.input(2));
  const tensor::TensorPtr zero_points = IsGiven(node, 3) ? StoredTensor(node.input(3)) : nullptr;
  if (matrix == nullptr || scales == nullptr || !kCodes.contains(matrix->data_type()) ||
      DTypeOf(node) != kNumberTypeFloat32 ||
      (IsGiven(node, 3) && (zero_points == nullptr || zero_points->ElementsNum() != scales->ElementsNum()))) {
    return std::nullopt;
  }
  const auto grid = [&](const tensor::TensorPtr &tensor) {
    const int64_t length = tensor->shape()[1];
    return weight.transposed ? Codes::Grid{tensor, 0, 1, length} : Codes::Grid{tensor, 0, length, 1};
  };
  const size_t depth_axis = weight.transposed ? 1 : 0;
  Codes codes{.depth = matrix->shape()[depth_axis],
              .columns = matrix->shape()[1 - depth_axis],
              .block = kRepeatedBlock,
              .codes = grid(matrix),
              .scales = {scales}};
  if (scales->ElementsNum() != 1) {
    const auto op = kernels::Bind(*node.primitive());
    const bool is_blocked = scales->shape().size() == 2;
    if ((kernels::AxisIndex(op->Attr<int64_t>("axis"), 2) == depth_axis) != is_blocked) return std::nullopt;
    codes.scales = is_blocked ? grid(scales) : Codes::Grid{scales, 0, 0, 1};
    if (is_blocked) codes.block = op->Attr<int64_t>("block_size");
  }
  codes.zero_points = codes.scales;
  codes.zero_points.tensor = zero_points;
  return codes;
}

bool IsUsualRecurrence(const CNode &node) {
  using fused::Recurrence;
  return Recurrence::GatesOf(OpName(node)) != 0 && !IsGiven(node, 1 + Recurrence::kPeepholes) &&
         Recurrence::IsUsual(*kernels::Bind(*node.primitive()));
}

bool IsQuantizedForFusion(const CNode &node) {
  const std::string_view op = OpName(node);
  const auto are_weights = [&](size_t first) {
    return std::ranges::all_of(std::span(node.inputs()).subspan(first),
                               [](const AnfNodePtr &input) { return FollowsFromWeights(input); });
  };
  if (op == "onnx.MatMulInteger" || op == "onnx.ConvInteger") {
    const size_t rank = DimsOf(*node.input(2)).size();
    const bool fits = op == "onnx.MatMulInteger"
                        ? rank == 2
                        : rank <= 5 && kernels::Bind(*node.primitive())->Attr<int64_t>("group") == 1;
    return fits && FollowsFromWeights(node.input(2)) && (!IsGiven(node, 3) || HasOneElement(*node.input(3)));
  }
  if (IsUsualRecurrence(node)) return FollowsFromWeights(node.input(2)) && FollowsFromWeights(node.input(3));
  if (op == "onnx.DequantizeLinear" && are_weights(1)) return true;
  return QuantisesPerTensor(node) || (IsPlainPackedProduct(node) && are_weights(2));
}

}  // namespace mindspore::runtime
