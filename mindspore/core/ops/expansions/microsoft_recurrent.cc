// Expansions of ONNX Runtime's layers for language models that keep a state of fixed size, and of their gates.

#include "ops/expansions/microsoft.h"

namespace mindspore::ops {
namespace {

/// `[batch, heads, ...]` as `[batch * heads, ...]`, for a value of rank 4.
Ref HeadsAsBatch(Expansion &op, Ref x) {
  const Notation n(op);
  return op.Reshape(x, {n.Mul(n.Size(x, 0), n.Size(x, 1)), op.Sizes(x, 2, 4)});
}

/// The log of the decay of GatedDeltaNet, from `raw` as `[batch, length, heads, 1 or key size]`.
Ref ActivatedDecay(Expansion &op, Ref raw) {
  const Shorthand n(op);
  const std::string_view kind = op.op().StringAttr("gate_activation");
  if (kind == "none") return raw;
  const size_t first = n.Named("a_log");
  RefuseIf(op, !op.Has(first) || !op.Has(first + 1), "a gate_activation that lacks a_log or dt_bias");
  const auto by_head = [&](size_t i) { return op.Reshape(op[i], {n.Size(raw, 2), op.Ints({-1})}); };
  const Ref rate = op.Op("Exp", {by_head(first)});
  const Ref x = n.Add(raw, by_head(first + 1));
  if (kind == "softplus" || kind == "qwen") return op.Op("Neg", {n.Mul(rate, op.Op("Softplus", {x}))});
  return n.Mul(op.Op("Sigmoid", {n.Mul(rate, x)}), op.Number(op.Attr<float>("gate_lower_bound"), kNumberTypeFloat32));
}

}  // namespace

std::vector<Ref> ExpandCausalConvInLayout(Expansion &op) {
  const Shorthand n(op);
  RefuseIf(op, !IsPlainCausalConv(op.op()) || op.op().result_count() > 2,
           "more than one axis, or another layout of state");
  if (!op.Flag("channels_last")) return ExpandCausalConv(op);
  const Ref channels = n.Size(op[1], 0);
  std::vector<Expansion::Input> inputs(op.size());
  for (size_t i = 0; i < op.size(); ++i) {
    if (!op.Has(i)) continue;
    inputs[i] = {op[i], op.DType(i), static_cast<size_t>(op.Rank(i))};
    if (i == 1 || i == 2) continue;
    inputs[i] = {n.Transpose(op.Reshape(op[i], {op.Sizes(op[i], 0, 2), channels}), {0, 2, 1}), op.DType(i), 3};
  }
  Expansion channels_first(op.op(), std::move(inputs), op.builder());
  std::vector<Ref> results = ExpandCausalConv(channels_first);
  for (Ref &result : results) {
    result = n.Transpose(result, {0, 2, 1});
    result = op.Reshape(result, {op.Sizes(result, 0, 2), op.Sizes(op[0], 2, op.Rank(0))});
  }
  return results;
}

std::vector<Ref> ExpandSharedLinearAttention(Expansion &op) {
  const Shorthand n(op);
  RefuseIf(op, op.Attr<int64_t>("state_window") != 0, "state_window");
  const auto query_heads = op.Attr<int64_t>("q_num_heads");
  const auto value_heads = op.Attr<int64_t>("kv_num_heads");
  const Ref size = n.Div(n.Size(op[0], 2), op.Ints({query_heads}));
  const auto repeated = [&](Ref x, int64_t heads) {
    const Ref leading = op.Sizes(x, 0, 2);
    const Ref own = n.Div(n.Size(x, 2), size);
    const Ref apart = op.Reshape(x, {leading, own, op.Ints({1}), size});
    const Ref all = n.Expand(apart, {leading, own, n.Div(op.Ints({heads}), own), size});
    return op.Reshape(all, {leading, n.Mul(op.Ints({heads}), size)});
  };
  const int64_t heads = std::max(query_heads, value_heads);
  AttrMap attrs = SharedAttrs(op.op(), "onnx.LinearAttention");
  attrs["q_num_heads"] = MakeValue(heads);
  attrs.emplace(kResultCount, MakeValue<int64_t>(2));
  // A gate that the rule does not use is ignored.
  const std::string_view rule = op.op().StringAttr("update_rule");
  const Ref absent = op.builder().Constant(kNone);
  const Ref both =
    op.Op("onnx.LinearAttention",
          {repeated(op[0], heads), repeated(op[1], value_heads), op[2], n.Optional(3),
           rule.starts_with("gated") ? n.Optional(4) : absent, rule.ends_with("delta") ? n.Optional(5) : absent},
          attrs);
  return {op.Item(both, 0), op.Item(both, 1)};
}

std::vector<Ref> ExpandGatedDeltaNet(Expansion &op) {
  enum Operand : uint8_t { kQuery, kKey, kValue, kOffsets, kDecay, kBeta, kState };
  const Shorthand n(op);
  RefuseIf(op, op.Has(kOffsets), "cu_seqlens");
  RefuseIf(op, op.Attr<int64_t>("state_update_capacity") != 0, "state_update_capacity");
  const int64_t token_axes = op.Rank(kQuery) - (op.Has(kKey) ? 2 : 1);
  const Ref batch = n.Size(op[token_axes == 2 ? kQuery : kState], 0);
  const Ref tokens =
    token_axes == 2 ? op.Sizes(op[kQuery], 0, 2) : n.Join({batch, n.Div(n.Size(op[kQuery], 0), batch)}, 0);
  const auto batched = [&](size_t i) {
    return n.Float32(op.Reshape(op[i], {tokens, op.Sizes(op[i], token_axes, op.Rank(i))}));
  };

  std::vector<Ref> parts = {batched(kQuery)};
  if (op.Has(kKey)) {
    parts.insert(parts.end(), {batched(kKey), batched(kValue)});
  } else {
    const Ref all = parts[0];
    const Ref value_heads = n.Size(op[kState], 1);
    const Ref end = n.Sub(n.Size(all, 2), n.Mul(value_heads, n.Size(op[kState], 2)));
    const Ref middle = n.Div(end, n.Int(2));
    const Ref key_heads = n.Div(middle, n.Size(op[kState], 3));
    parts = {WithHeads(op, n.First(all, 2, middle), key_heads), WithHeads(op, n.Cut(all, 2, middle, end), key_heads),
             WithHeads(op, n.Cut(all, 2, end, n.Size(all, 2)), value_heads)};
  }
  const Ref heads = n.Size(parts[kValue], 2);
  for (size_t i = kQuery; i < kValue && op.Flag("qk_l2_norm"); ++i) {
    const Ref squares = op.Reduce("ReduceSum", n.Mul(parts[i], parts[i]), op.Ints({3}));
    parts[i] = n.Div(parts[i], op.Op("Sqrt", {n.Add(squares, op.Number(1e-12, kNumberTypeFloat32))}));
  }

  // The numbers of heads are sizes here and attributes of ONNX's op, so each head becomes a sample of its own.
  const auto as_samples = [&](Ref x) { return HeadsAsBatch(op, n.RepeatHeads(SwapHeads(op, x), heads)); };
  const auto gate = [&](size_t i) { return op.Rank(i) == token_axes + 1 ? n.Unsqueeze(batched(i), {3}) : batched(i); };
  std::vector<Ref> operands(6, op.builder().Constant(kNone));
  std::ranges::transform(parts, operands.begin(), as_samples);
  if (op.Has(kState)) operands[3] = n.Unsqueeze(HeadsAsBatch(op, n.Transpose(op[kState], {0, 1, 3, 2})), {1});
  if (op.Has(kDecay)) operands[4] = as_samples(ActivatedDecay(op, gate(kDecay)));
  if (op.Has(kBeta)) {
    const bool squashed = op.op().StringAttr("beta_activation") == "sigmoid";
    operands[5] = as_samples(squashed ? op.Op("Sigmoid", {gate(kBeta)}) : gate(kBeta));
  }
  AttrMap attrs = SharedAttrs(op.op(), "onnx.LinearAttention");
  for (const char *name : {"q_num_heads", "kv_num_heads"}) attrs.emplace(name, MakeValue<int64_t>(1));
  attrs.emplace(kResultCount, MakeValue<int64_t>(2));
  const Ref both = op.Op("onnx.LinearAttention", operands, attrs);
  const auto by_head = [&](Ref x) { return op.Reshape(x, {batch, heads, op.Sizes(x, 1, 3)}); };
  const Ref y = op.Cast(SwapHeads(op, by_head(op.Item(both, 0))), op.DType(kQuery));
  return {op.Reshape(y, {op.Sizes(op[kQuery], 0, token_axes), op.Sizes(y, 2, 4)}),
          n.Transpose(by_head(n.Squeeze(op.Item(both, 1), 1)), {0, 1, 3, 2}),
          n.Zeros(n.Join({batch, op.Ints({0})}, 0), kNumberTypeFloat32)};
}

std::vector<Ref> ExpandLinearAttentionGate(Expansion &op) {
  const Shorthand n(op);
  const Ref decay = op.Cast(n.Mul(op.Op("Softplus", {n.Add(n.Float32(op[0]), op[1])}), op[2]), op.DType(0));
  return {decay, op.Has(3) ? op.Op("Sigmoid", {op[3]}) : decay};
}

std::vector<Ref> ExpandGatedAdd(Expansion &op) {
  RefuseIf(op, op.Has(3), "gate_weight");
  return {op.Op("Add", {op[0], op.Op("Mul", {op[1], op[2]})})};
}

std::vector<Ref> ExpandGatedRmsNorm(Expansion &op) {
  const Shorthand n(op);
  const int64_t last = op.Rank(0) - 1;
  const Ref size = n.Size(op[1], 0);
  const Ref x = op.Reshape(op[0], {op.Sizes(op[0], 0, last), n.Div(n.Size(op[0], last), size), size});
  const Ref inverse = InverseDeviation(op, op.Reduce("ReduceMean", n.Mul(x, x), op.Ints({-1})));
  const Ref gate = op.Op(op.op().StringAttr("activation") == "sigmoid" ? "Sigmoid" : "onnx.Swish", {op[2]});
  return {n.Mul(op.Reshape(n.Mul(n.Mul(x, inverse), op[1]), {n.Shape(op[0])}), gate)};
}

}  // namespace mindspore::ops
