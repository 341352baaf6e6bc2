// ONNX Runtime's layers for language models that keep a state of fixed size, and their gates.

#include "ops/fused.h"
#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

/// Checks the kernels and the bias of a causal convolution, and gives the length of its state.
Dim CausalReach(Inference &op, Dim channels) {
  const Dim taps = op.DimsOfRank(1, 3)[2];
  RequireShape(op, 1, {channels, 1, taps}, "one kernel for each channel");
  op.Require(Ge(taps, 1), "the kernel has {} taps", taps);
  RequireShape(op, OperandNamed(op, "bias"), {channels}, "one entry for each channel");
  return (taps - 1) * PositiveAttr(op, "dilation");
}

}  // namespace

void InferCausalConvInLayout(Inference &op) {
  if (op.Attr<int64_t>("input_channels") == 0) op.CopyShape(0, 0);
  if (!IsPlainCausalConv(op.op())) return;
  const bool last = op.Flag("channels_last");
  op.RequireRankAtLeast(0, 3);
  DimVector state = op.DimsOfRank(0, last ? op.Rank(0) : 3);
  state[last ? 1 : 2] = CausalReach(op, last ? Product(op.Dims(0).subspan(2)) : state[1]);
  RequireShape(op, 3, state, "that of x, but as long as the kernel reaches back");
  op.SetShape(1, std::move(state));
}

void InferVarlenCausalConv(Inference &op) {
  const DimVector x = op.DimsOfRank(0, 2);
  const DimVector state = {op.DimsOfRank(4, 3)[0], x[1], CausalReach(op, x[1])};
  RequireShape(op, 2, {state[0] + 1}, "batch + 1");
  RequireShape(op, 4, state, "batch, channels, and how far back the kernel reaches");
  op.SetShape(x);
  op.SetShape(1, state);
  op.SetShape(2, {state[0], std::max<int64_t>(op.Attr<int64_t>("state_update_capacity"), 0), x[1]});
}

void InferSharedLinearAttention(Inference &op) {
  const Dim query_heads = PositiveAttr(op, "q_num_heads");
  const Dim heads = PositiveAttr(op, "kv_num_heads");
  const Dim most = Max(query_heads, heads);
  EqualPart(op, most, Min(query_heads, heads), "the larger number of heads");
  const DimVector query = op.DimsOfRank(0, 3);
  const Dim size = EqualPart(op, query[2], query_heads, "the last size of query");
  op.Require(Ge(size, 1), "the heads of query have the size {}", size);
  for (const size_t i : {1, 2})
    RequireShape(op, i, {query[0], query[1], op.DimsOfRank(i, 3)[2]}, "batch, length, width");
  // The keys may have fewer heads than the values.
  if (const Dim width = op.DimsOfRank(1, 3)[2]; width.is_static() && size.is_static()) {
    op.Check(width != 0, "key is empty");
    EqualPart(op, heads, EqualPart(op, width, size, "the last size of key"), "the attribute kv_num_heads");
  }
  DimVector state = {query[0], heads, size, EqualPart(op, op.DimsOfRank(2, 3)[2], heads, "the last size of value")};
  op.SetShape({query[0], query[1], most * state[3]});
  if (const auto window = op.Attr<int64_t>("state_window"); window > 0) state.insert(state.begin(), window);
  RequireShape(op, 3, state, "batch, value heads, key size, value size");
  if (!op.Has(3)) op.SetDType(1, op.DType(0));
  op.SetShape(1, std::move(state));
}

void InferGatedDeltaNet(Inference &op) {
  enum Operand : uint8_t { kQuery, kKey, kValue, kOffsets, kDecay, kBeta, kState };
  op.Check(op.Has(kKey) == op.Has(kValue), "key and value must be given together");
  const size_t head_axes = op.Has(kKey) ? 2 : 1;
  const size_t rank = op.Rank(kQuery);
  op.Check(rank == head_axes + 1 || rank == head_axes + 2, "query cannot have rank {}", rank);
  const bool batched = rank == head_axes + 2;
  op.Check(op.Has(kState) || (op.Has(kKey) && (batched || op.Has(kOffsets))),
           "initial_state is needed to tell the batch or the heads");
  DimVector dims(op.Dims(kQuery).begin(), op.Dims(kQuery).end() - head_axes);
  const Dim batch = batched          ? dims[0]
                    : op.Has(kState) ? op.DimsOfRank(kState, 4)[0]
                                     : op.DimsOfRank(kOffsets, 1)[0] - 1;
  op.Require(Ge(batch, 0), "the batch is {}", batch);
  RequireShape(op, kOffsets, {batch + 1}, "batch + 1");

  DimVector state = op.Has(kKey) ? op.DimsOfRank(kValue, rank) : op.DimsOfRank(kState, 4);
  state = op.Has(kKey) ? DimVector{batch, state[rank - 2], state.back(), op.Dims(kQuery).back()}
                       : DimVector{batch, state[1], state[2], state[3]};
  RequireShape(op, kState, state, "batch, value heads, value size, key size");
  dims.push_back(state[1]);
  RequireShape(op, kBeta, dims, "one entry for each token and value head");
  const bool decays_by_key = op.Has(kDecay) && op.Rank(kDecay) > dims.size();
  DimVector decay = dims;
  if (decays_by_key) decay.push_back(state[3]);
  RequireShape(op, kDecay, decay, "one entry for each token and value head, or for each element of its key");
  dims.push_back(state[2]);
  Dim key_width = FloorDiv(op.Dims(kQuery).back() - state[1] * state[2], 2);
  if (op.Has(kKey)) {
    RequireShape(op, kKey, op.CopyDims(kQuery), "that of query");
    RequireShape(op, kValue, dims, "the tokens of query, heads, size");
    key_width = Product(op.Dims(kQuery).last(2));
  }
  op.Require(Ge(key_width, 1), "the keys have the width {}", key_width);
  const Dim update = state[1] * (decays_by_key ? state[3] : 1) + key_width + state[1] * state[2];
  op.SetShape(2, {batch, update * std::max<int64_t>(op.Attr<int64_t>("state_update_capacity"), 0)});
  op.SetShape(1, std::move(state));
  op.SetShape(std::move(dims));
}

void InferLinearAttentionGate(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  op.Check(op.result_count() < 2 || op.Has(3), "the result beta needs b");
  for (const size_t i : {1, 2}) RequireShape(op, i, {op.Dims(0).back()}, "one entry for each head");
  RequireShape(op, 3, op.CopyDims(0), "that of a");
  for (const size_t result : {0, 1}) op.CopyShape(result, 0);
}

void InferGatedAdd(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  DimVector dims = op.CopyDims(0);
  RequireShape(op, 1, dims, "that of x");
  op.SetShape(dims);
  dims.back() = op.Has(3) ? op.DimsOfRank(3, 2)[0] : 1;
  RequireShape(op, 2, dims, "a gate for each row of x");
}

void InferGatedRmsNorm(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  const Dim size = op.DimsOfRank(1, 1)[0];
  op.Require(Ge(size, 1), "scale has {} entries", size);
  op.Require(Eq(Mod(op.Dims(0).back(), size), 0), "the last size of x is {}, which is no multiple of the {} scales",
             op.Dims(0).back(), size);
  RequireShape(op, 2, op.CopyDims(0), "that of x");
  op.CopyShape(0, 0);
}

}  // namespace mindspore::ops
