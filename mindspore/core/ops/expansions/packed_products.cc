// Products with a matrix of few bits. These decode it whole, which the CPU's fused kernel does not.

#include "ir/tensor.h"
#include "ops/expansions/microsoft.h"
#include "ops/four_bit_floats.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

/// What each byte of `bytes` stands for, on a new last axis. `decode` takes a byte and a place on that axis.
template <typename Decode>
Ref DecodedBytes(Expansion &op, Ref bytes, int64_t per_byte, Decode decode) {
  constexpr int64_t kByteValues = 256;
  const auto table = std::make_shared<tensor::Tensor>(kNumberTypeFloat32, ShapeVector{kByteValues, per_byte});
  auto *entries = static_cast<float *>(table->data_c());
  for (int64_t i = 0; i < kByteValues * per_byte; ++i) entries[i] = decode(i / per_byte, i % per_byte);
  return Notation(op).Gather(op.Cast(op.builder().Constant(table), op.DType(0)), op.Cast(bytes, kNumberTypeInt32), 0);
}

}  // namespace

std::vector<Ref> ExpandMatMulNBits(Expansion &op) {
  enum : uint8_t { kA, kCodes, kScales, kZeroPoints, kGroups, kBias };
  const Notation n(op);
  const auto bits = op.Attr<int64_t>("bits");
  RefuseIf(op, 8 % bits != 0, "other than 2, 4 or 8 bits");
  RefuseIf(op, op.Attr<int64_t>("weight_prepacked") != 0, "weights that were packed for a GPU");
  const auto depth = op.Attr<int64_t>("K");
  const auto block = op.Attr<int64_t>("block_size");
  const auto by_column = [&](Ref values) { return op.Reshape(values, {op.Ints({op.Attr<int64_t>("N"), -1})}); };
  const auto unpacked = [&](size_t i) {
    return by_column(DecodedBytes(op, op[i], 8 / bits, [bits](int64_t byte, int64_t place) {
      return static_cast<float>(byte >> place * bits & ((1 << bits) - 1));
    }));
  };
  const Ref blocks =
    op.Has(kGroups) ? n.Slice(n.Flat(op[kGroups]), 0, 0, depth) : n.Div(n.Count(n.Int(depth)), n.Int(block));
  const Ref zero_points = !op.Has(kZeroPoints) ? op.Number(1 << (bits - 1))
                          : op.DType(kZeroPoints) == kNumberTypeUInt8
                            ? n.Gather(unpacked(kZeroPoints), blocks, 1)
                            : n.Gather(by_column(op.Cast(op[kZeroPoints], op.DType(kA))), blocks, 1);
  const Ref weights =
    n.Mul(n.Sub(n.Slice(unpacked(kCodes), 1, 0, depth), zero_points), n.Gather(by_column(op[kScales]), blocks, 1));
  const Ref product = op.Op("onnx.MatMul", {op[kA], n.Transpose(weights, {1, 0})});
  return {op.Has(kBias) ? n.Add(product, op[kBias]) : product};
}

std::vector<Ref> ExpandMatMulBnb4(Expansion &op) {
  const Notation n(op);
  RefuseIf(op, !op.Flag("transB"), "transB=0, for which ONNX Runtime's CPU kernel and its schema disagree");
  const auto depth = op.Attr<int64_t>("K");
  const auto columns = op.Attr<int64_t>("N");
  const FourBitLevels &levels = FourBitFloats(op.Attr<int64_t>("quant_type"));
  const Ref decoded =
    DecodedBytes(op, op[1], 2, [&](int64_t byte, int64_t place) { return levels[place == 0 ? byte / 16 : byte % 16]; });
  const Ref blocks = n.Div(n.Count(n.Int(columns * depth)), n.Int(op.Attr<int64_t>("block_size")));
  const Ref flat = n.Mul(n.Slice(n.Flat(decoded), 0, 0, columns * depth), n.Gather(n.Flat(op[2]), blocks, 0));
  const Ref weights = op.Reshape(flat, {op.Ints({columns, depth})});
  return {op.Op("onnx.MatMul", {op[0], n.Transpose(weights, {1, 0})})};
}

}  // namespace mindspore::ops
