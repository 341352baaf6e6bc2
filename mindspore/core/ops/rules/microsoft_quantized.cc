// ONNX Runtime's ops on quantised tensors.

#include <algorithm>
#include <array>
#include <bit>

#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

/// Requires that operand `i`, if given, has one entry, or is a list of `count`.
void RequireOneOr(Inference &op, size_t i, Dim count, std::string_view each) {
  if (!op.Has(i) || op.Rank(i) == 0) return;
  const Dim length = op.DimsOfRank(i, 1)[0];
  op.Require(Eq(length, 1) || Eq(length, count), "{} has {} entries, but needs 1, or {}: one for each {}", op.Name(i),
             length, count, each);
}

void RequireElements(Inference &op, size_t i, Dim count, const Condition &unless = {}) {
  if (!op.HasRank(i)) return;
  const Dim found = Product(op.Dims(i));
  op.Require(Eq(found, count) || unless, "{} must have {} elements, but has {}", op.Name(i), count, found);
}

int64_t BlockSize(const Inference &op) {
  const auto size = op.Attr<int64_t>("block_size");
  op.Check(size >= 16 && std::has_single_bit(static_cast<uint64_t>(size)),
           "the attribute block_size must be a power of 2 from 16 on, but is {}", size);
  return size;
}

/// The product of operand 0 with a matrix that only attributes describe.
void SetProductWithPacked(Inference &op, Dim rows, Dim columns, size_t result = 0) {
  if (!op.HasRank(0)) return;
  op.RequireRankAtLeast(0, 1);
  DimVector dims = op.CopyDims(0);
  op.Unify(dims.back(), rows, "the inner sizes must be equal, but a gives {} and b gives {}", dims.back(), rows);
  dims.back() = columns;
  op.SetShape(result, std::move(dims));
}

}  // namespace

void InferDequantizeAlongAxis(Inference &op) {
  op.CopyShape(0, 0);
  if (!op.HasRank(0) || !op.HasRank(1) || op.Proves(Eq(Product(op.Dims(1)), 1))) return;
  const Dim size = op.Dims(0)[op.Axis(op.Attr<int64_t>("axis"), op.Rank(0))];
  RequireOneOr(op, 1, size, "place along axis");
  RequireShape(op, 2, op.CopyDims(1), "that of scale");
}

void InferQuantizeAlongAxis(Inference &op) {
  if (!op.Has(2)) op.SetDType(0, kNumberTypeUInt8);
  InferDequantizeAlongAxis(op);
}

void InferQLinearSoftmax(Inference &op) {
  if (op.HasRank(0)) op.Axis(op.Attr<int64_t>("axis"), op.Rank(0));
  InferWithScalars(op);
}

void InferQLinearReduceMean(Inference &op) {
  RequireScalars(op, 1, op.size());
  const IntVector axes = op.Axes(op.op().IntsAttr("axes"), op.Rank(0));
  DimVector dims;
  for (const int64_t axis : FirstAxes(op.Rank(0))) {
    const bool reduced = axes.empty() || std::ranges::find(axes, axis) != axes.end();
    if (!reduced || op.Flag("keepdims")) dims.push_back(reduced ? 1 : op.Dims(0)[axis]);
  }
  op.SetShape(std::move(dims));
}

void InferQLinearBinary(Inference &op) {
  for (const size_t i : {1, 2, 4, 5, 6, 7}) op.RequireOneElement(i);
  op.SetShape(BroadcastShapes(op, op.Dims(0), op.Dims(3)));
}

void InferQLinearWhere(Inference &op) {
  for (const size_t i : {2, 3, 5, 6, 7, 8}) op.RequireOneElement(i);
  op.SetShape(BroadcastShapes(op, op.Dims(0), BroadcastShapes(op, op.Dims(1), op.Dims(4))));
}

void InferQLinearConcat(Inference &op) {
  op.Check(op.size() % 3 == 2, "each tensor needs a scale and a zero point, but there are {} inputs", op.size() - 2);
  RequireScalars(op, 0, 2);
  std::vector<DimVector> shapes;
  shapes.reserve(op.size() / 3);
  for (size_t i = 2; i < op.size(); i += 3) {
    RequireScalars(op, i + 1, i + 3);
    shapes.push_back(op.CopyDims(i));
  }
  op.SetShape(ShapeByRuleOf(op, "Concat", shapes));
}

void InferQLinearConvInLayout(Inference &op) {
  for (const size_t i : {1, 2, 6, 7}) op.RequireOneElement(i);
  const bool last = op.Flag("channels_last");
  std::optional<DimVector> dims = ConvolvedInLayout(op, {.weight = 3, .bias = 8, .channels_last = last});
  if (!dims) return;
  for (const size_t i : {4, 5}) RequireOneOr(op, i, last ? dims->back() : (*dims)[1], "output channel");
  op.SetShape(std::move(*dims));
}

void InferQGemm(Inference &op) {
  for (const size_t i : {1, 2, 7, 8}) op.RequireOneElement(i);
  op.SetDType(0, op.Has(8) ? op.DType(8) : kNumberTypeFloat32);
  DimVector dims = ShapeByRuleOf(op, "MatMul", {op.DimsOfRank(0, 2), op.DimsOfRank(3, 2)});
  for (const size_t i : {4, 5}) RequireOneOr(op, i, dims[1], "column");
  RequireBroadcastsTo(op, 6, dims);
  op.SetShape(std::move(dims));
}

void InferMatMulInteger16(Inference &op) {
  const auto both = [&](auto holds) { return holds(op.DType(0)) && holds(op.DType(1)); };
  if (both([](TypeId dtype) { return dtype != kTypeUnknown; })) {
    op.SetDType(0,
                both([](TypeId dtype) { return dtype == kNumberTypeUInt16; }) ? kNumberTypeUInt32 : kNumberTypeInt32);
  }
  InferBiasedProduct(op);
}

void InferMatMulNBits(Inference &op) {
  // The fused ops have several matrices, each of which its scales follow.
  struct Matrix {
    std::string_view operand;
    std::string_view bias;
    std::string_view columns;
    size_t result = 0;
  };
  static constexpr auto kMatrices = std::to_array<Matrix>({
    {"b", "bias", "N"},
    {"gate", "gate_bias", "N"},
    {"up", "up_bias", "N"},
    {"query", "query_bias", "Nq"},
    {"key", "key_bias", "Nkv", 1},
    {"value", "value_bias", "Nkv", 2},
  });
  const Dim rows = PositiveAttr(op, "K");
  const auto bits = op.Attr<int64_t>("bits");
  op.Check(2 <= bits && bits <= 8, "the attribute bits must be from 2 to 8, but is {}", bits);
  const int64_t block = BlockSize(op);
  const bool prepacked = op.op().HasAttr("weight_prepacked") && op.Attr<int64_t>("weight_prepacked") != 0;
  // A fused op's last result is the sum of `a` and `skip`.
  if (const size_t results = op.op().def().results.size(); results > 1) op.CopyShape(results - 1, 0);
  for (const Matrix &matrix : kMatrices) {
    const size_t i = OperandNamed(op, matrix.operand);
    if (!op.Has(i)) continue;
    const Dim columns = PositiveAttr(op, matrix.columns);
    const Dim blocks = columns * CeilDiv(rows, block);
    if (op.HasRank(i) && !prepacked) {
      // An empty weight stands for zeros.
      const Condition empty = Eq(Product(op.Dims(i)), 0);
      RequireElements(op, i, blocks * (block / 8) * bits, empty);
      RequireElements(op, i + 1, blocks, empty);
      if (const size_t zeros = OperandNamed(op, "zero_points"); op.Has(zeros) && op.DType(zeros) != kTypeUnknown) {
        // Integers are packed like the weights, each column into whole bytes.
        const Dim packed = columns * CeilDiv(CeilDiv(rows, block) * bits, 8);
        RequireElements(op, zeros, op.DType(zeros) == kNumberTypeUInt8 ? packed : blocks, empty);
      }
    }
    RequireShape(op, OperandNamed(op, matrix.bias), {columns}, matrix.columns);
    SetProductWithPacked(op, rows, columns, matrix.result);
  }
}

void InferMatMulBnb4(Inference &op) {
  const Dim k = PositiveAttr(op, "K");
  const Dim n = PositiveAttr(op, "N");
  RequireElements(op, 1, CeilDiv(n * k, 2));
  RequireElements(op, 2, CeilDiv(n * k, BlockSize(op)));
  op.Flag("transB") ? SetProductWithPacked(op, k, n) : SetProductWithPacked(op, n, k);
}

void InferMatMulFpQ4(Inference &op) {
  RequireShape(op, 2, {2}, "rows and columns");
  const std::optional<DimVector> stated = op.Sizes(2);
  const DimVector b = stated ? *stated : op.FreshDims(2);
  op.Require(Ge(b[1], 0), "b_shape has {} columns", b[1]);
  SetProductWithPacked(op, b[0], b[1]);
}

void InferBlockScaledProduct(Inference &op) {
  const DimVector b = op.DimsOfRank(1, 2);
  const Dim inner = b[1] * (op.op().def().operands[1].dtypes.contains(kNumberTypeUInt8) ? 2 : 1);
  RequireShape(op, 2, {b[0], CeilDiv(inner, PositiveAttr(op, "block_size"))}, "one entry for each block of b");
  RequireScalars(op, 3, OperandNamed(op, "bias"));
  RequireShape(op, OperandNamed(op, "bias"), {b[0]}, "one entry for each column");
  SetProductWithPacked(op, inner, b[0]);
}

void InferGemmFloat8(Inference &op) {
  RequireScalars(op, 3, op.size());
  op.SetDType(0, op.Attr<TypeId>("dtype"));
  DimVector dims = ShapeByRuleOf(op, "MatMul", {op.DimsOfRank(0, 2), op.DimsOfRank(1, 2)});
  RequireBroadcastsTo(op, 2, dims);
  op.SetShape(std::move(dims));
}

void InferDequantizeWithOrder(Inference &op) {
  op.SetDType(0, op.Attr<TypeId>("to"));
  InferWithScalars(op);
}

void InferGatherBlockQuantized(Inference &op) {
  DimVector table = op.CopyDims(0);
  const size_t axis = op.Axis(op.Attr<int64_t>("gather_axis"), table.size());
  const size_t quantized = op.Axis(op.Attr<int64_t>("quantize_axis"), table.size());
  if (op.DType(0) == kTypeUnknown) {
    table.back() = op.Fresh();
  } else if (op.DType(0) == kNumberTypeUInt8) {
    const auto bits = op.Attr<int64_t>("bits");
    op.Check(bits == 2 || bits == 4 || bits == 8, "the attribute bits must be 2, 4 or 8, but is {}", bits);
    table.back() *= 8 / bits;
  }
  // The scales of small floats may broadcast.
  if (TypeSet{kNumberTypeUInt8, kNumberTypeUInt4, kNumberTypeInt4}.contains(op.DType(0))) {
    DimVector blocks = table;
    blocks[quantized] = CeilDiv(table[quantized], BlockSize(op));
    RequireShape(op, 2, blocks, "one entry for each block of data");
    const int64_t per_byte = op.DType(0) == kNumberTypeUInt8 ? 8 / op.Attr<int64_t>("bits") : 1;
    blocks.back() = CeilDiv(blocks.back(), per_byte);
    if (per_byte == 1 || quantized + 1 == table.size()) RequireShape(op, 3, blocks, "packed like data");
  } else if (op.DType(0) != kTypeUnknown) {
    op.Check(!op.Has(3), "data of {} takes no zero_points", DTypeName(op.DType(0)));
    DimVector blocks = table;
    blocks[quantized] = op.Attr<int64_t>("block_size") == 0 ? 1 : CeilDiv(table[quantized], BlockSize(op));
    op.DimsOfRank(2, table.size());
    RequireBroadcastsTo(op, 2, blocks);
  }
  DimVector dims(table.begin(), table.begin() + axis);
  Append(dims, op.Dims(1));
  Append(dims, DimSpan(table).subspan(axis + 1));
  op.SetShape(std::move(dims));
}

void InferDynamicQuantizeLstm(Inference &op) {
  const DimVector x = op.DimsOfRank(0, 3);
  const auto swapped = [&](size_t i) {
    const DimVector dims = op.DimsOfRank(i, 3);
    return DimVector{dims[0], dims[2], dims[1]};
  };
  const DimVector y = ShapeByRuleOf(op, "onnx.LSTM", {x, swapped(1), swapped(2)});
  const DimVector state(y.begin() + 1, y.end());
  RequireShape(op, 3, {y[1], y[3] * 8}, "directions, 8*hidden");
  RequireShape(op, 4, {y[2]}, "batch");
  for (const size_t i : {5, 6}) RequireShape(op, i, state, "directions, batch, hidden");
  RequireShape(op, 7, {y[1], y[3] * 3}, "directions, 3*hidden");
  for (const size_t i : {8, 10}) {
    if (!op.HasRank(i)) continue;
    const DimVector each = op.Rank(i) == 2 ? DimVector{y[1], y[3] * 4} : DimVector{y[1]};
    for (const size_t j : {i, i + 1})
      RequireShape(op, j, each, "one entry for each direction, or for each of its gates");
  }
  op.SetShape(y);
  for (const size_t result : {1, 2}) op.SetShape(result, state);
}

}  // namespace mindspore::ops
