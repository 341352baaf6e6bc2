// Rewrites of the attention and quantisation ops, whose operators have changed in what they mean or take.

#include <array>

#include "formats/onnx/writer/rewrites.h"

namespace mindspore::onnx::writer {
namespace {

/// The first opset in which QuantizeLinear and DequantizeLinear take a dtype.
int64_t QuantizedSince(TypeId dtype) {
  constexpr auto kAdded = std::to_array<std::pair<int64_t, TypeSet>>({
    {19, {kNumberTypeFloat16, kNumberTypeBFloat16, kNumberTypeFloat8E4M3FN, kNumberTypeFloat8E4M3FNUZ}},
    {19, {kNumberTypeFloat8E5M2, kNumberTypeFloat8E5M2FNUZ}},
    {21, {kNumberTypeInt16, kNumberTypeUInt16, kNumberTypeInt4, kNumberTypeUInt4}},
    {23, {kNumberTypeFloat4E2M1}},
    {24, {kNumberTypeFloat8E8M0}},
    {25, {kNumberTypeInt2, kNumberTypeUInt2}},
    {28, {kNumberTypeFloat6E2M3, kNumberTypeFloat6E3M2}},
  });
  const auto *found = std::ranges::find_if(kAdded, [&](const auto &entry) { return entry.second.contains(dtype); });
  return found != kAdded.end() ? found->first : 0;
}

/// The first opset that has the dtypes of all operands and of the result.
int64_t QuantizedSince(const Site &op) {
  int64_t since = QuantizedSince(op.Result().dtype());
  for (size_t i = 0; i < op.size(); ++i) since = std::max(since, QuantizedSince(op.DType(i)));
  return since;
}

Rewritten ExpandedBelow(Site &op, int64_t opset) {
  if (op.opset() >= opset) return std::nullopt;
  for (size_t i = 0; i < op.size(); ++i) {
    if (op.Has(i)) op.Dims(i);  // Refuses an unknown rank.
  }
  return op.op().def().expand(op)[0];
}

Rewritten DequantizeLinear(Site &op) {
  op.changed.attrs.erase("per_tensor");
  if (op.Result().dtype() != op.DType(1)) op.changed.attrs["output_dtype"] = MakeValue(op.Result().dtype());
  return ExpandedBelow(op, QuantizedSince(op));
}

Rewritten QuantizeLinear(Site &op) {
  op.changed.attrs.erase("per_tensor");
  const bool alike = op.DType(0) != kNumberTypeInt32 && op.DType(0) == op.DType(1);
  return ExpandedBelow(op, std::max<int64_t>(QuantizedSince(op), alike ? 0 : 23));
}

Rewritten QLinearMatMul(Site &op) { return ExpandedBelow(op, QuantizedSince(op) != 0 ? 21 : 0); }

Rewritten Attention(Site &op) {
  AttrMap &attrs = op.changed.attrs;
  if (op.Rank(0) == 4) {
    attrs.erase("q_num_heads");
    attrs.erase("kv_num_heads");
  }
  // Opset 23 broadcasts a mask that covers one key, and the later ones pad it. They agree on one that covers all.
  bool covers_all = !op.Has(3);
  if (op.Has(3) && !op.lacks_ranks() && op.Rank(3) > 0) {
    const Dim keys = op.Dims(1)[op.Rank(1) - 2] + (op.Has(4) ? op.Dims(4)[2] : 0);
    covers_all = op.Dims(3).back() == keys;
  }
  if (covers_all) attrs["broadcast_mask"] = MakeValue(op.opset() < 24);
  return std::nullopt;
}

Rewritten LinearAttention(Site &op) {
  if (op.op().result_count() > 2 && op.opset() < 29) throw ValueError("the result states needs opset 29");
  return std::nullopt;
}

}  // namespace

Rewrites VersionedRewrites() {
  return {
    {"onnx.Attention", Attention},
    {"onnx.DequantizeLinear", DequantizeLinear},
    {"onnx.LinearAttention", LinearAttention},
    {"onnx.QLinearMatMul", QLinearMatMul},
    {"onnx.QuantizeLinear", QuantizeLinear},
  };
}

}  // namespace mindspore::onnx::writer
