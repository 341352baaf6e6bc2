#include <algorithm>

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// The rank of the first of `operands` that has one.
std::optional<size_t> KnownRank(const Inference &op, std::initializer_list<size_t> operands) {
  const auto *ranked = std::ranges::find_if(operands, [&](size_t i) { return op.HasRank(i); });
  return ranked != operands.end() ? std::optional(op.Rank(*ranked)) : std::nullopt;
}

/// The size of each head in the last axis of operand `i`.
Dim HeadSize(Inference &op, size_t i, Dim packed, int64_t heads) {
  op.Require(Eq(Mod(packed, heads), 0), "the last axis of {} has the size {}, which cannot form {} equal heads",
             op.Name(i), packed, heads);
  return FloorDiv(packed, heads);
}

struct Heads {
  Dim batch;
  Dim count;
  Dim length;
  Dim size;
};

/// Operand `i`, whose heads have an axis of their own at rank 4, and at rank 3 are counted by the attribute `counter`.
Heads HeadsOf(Inference &op, size_t i, size_t rank, std::string_view counter) {
  op.Check(rank == 3 || rank == 4, "{} must have rank 3 or 4, but has rank {}", op.Name(i), rank);
  const DimVector dims = op.DimsOfRank(i, rank);
  if (rank == 4) return {dims[0], dims[1], dims[2], dims[3]};
  op.Check(op.op().HasAttr(counter), "{} has rank 3, which needs the attribute {}", op.Name(i), counter);
  const int64_t count = PositiveAttr(op, counter);
  return {dims[0], count, dims[1], HeadSize(op, i, dims[2], count)};
}

/// Requires that operands `a` and `b` agree on one size.
Dim Agreed(Inference &op, std::string_view what, size_t a, Dim of_a, size_t b, Dim of_b) {
  if (of_a == of_b) return of_a;
  return op.Unify(of_a, of_b, "{} and {} must have the same {}, but have {} and {}", op.Name(a), op.Name(b), what, of_a,
                  of_b);
}

void CheckAttentionAttrs(const Inference &op) {
  for (const std::string_view name : {"left_window_size", "right_window_size"}) {
    op.Check(op.Attr<int64_t>(name) >= -1, "the attribute {} must be -1 or more, but is {}", name,
             op.Attr<int64_t>(name));
  }
  const auto mode = op.Attr<int64_t>("qk_matmul_output_mode");
  op.Check(0 <= mode && mode <= 3, "the attribute qk_matmul_output_mode must be from 0 to 3, but is {}", mode);
  op.Check(!op.op().HasAttr("softmax_precision") || kFloatTypes.contains(op.Attr<TypeId>("softmax_precision")),
           "the attribute softmax_precision must be {}", kFloatTypes);
}

void RequireMask(Inference &op, DimVector scores) {
  if (op.Has(3) && op.Rank(3) > 0 && !op.Flag("broadcast_mask")) {
    const Dim covered = op.Dims(3).back();
    op.Require(Le(covered, scores.back()) || Eq(covered, 1), "mask covers {} keys, but there are only {}", covered,
               scores.back());
    scores.back() = covered;
  }
  RequireBroadcastsTo(op, 3, scores);
}

/// Requires `[batch, length, either]` or `[batch, length, other]` of operand `i`, which only some update rules take.
void RequireGate(Inference &op, size_t i, bool wanted, Dim batch, Dim length, Dim either, Dim other) {
  op.Check(op.Has(i) == wanted, "the update rule {} {} {}", op.op().StringAttr("update_rule"),
           wanted ? "needs" : "takes no", op.Name(i));
  if (!wanted) return;
  const Dim width = op.DimsOfRank(i, 3)[2];
  RequireShape(op, i, {batch, length, width}, "the batch and the length of query");
  op.Require(Eq(width, either) || Eq(width, other), "the last axis of {} must have the size {} or {}, but has {}",
             op.Name(i), either, other, width);
}

}  // namespace

void InferAttention(Inference &op) {
  CheckAttentionAttrs(op);
  const std::optional<size_t> rank = KnownRank(op, {0, 1, 2});
  if (!rank) return;
  op.Check(op.Has(4) == op.Has(5), "past_key and past_value must be given together");
  op.Check(!op.Has(4) || !op.Has(6), "key_counts is for a cache outside the op, and cannot be combined with past_key");
  const Heads query = HeadsOf(op, 0, *rank, "q_num_heads");
  const Heads key = HeadsOf(op, 1, *rank, "kv_num_heads");
  const Heads value = HeadsOf(op, 2, *rank, "kv_num_heads");
  const Dim batch = Agreed(op, "batch size", 0, Agreed(op, "batch size", 0, query.batch, 1, key.batch), 2, value.batch);
  const Dim size = Agreed(op, "head size", 0, query.size, 1, key.size);
  const Dim heads = Agreed(op, "number of heads", 1, key.count, 2, value.count);
  Dim keys = Agreed(op, "length", 1, key.length, 2, value.length);
  op.Require(Ge(heads, 1), "key has no heads");
  if (query.count != heads) {
    op.Require(Eq(Mod(query.count, heads), 0), "{} query heads cannot share {} key heads evenly", query.count, heads);
  }
  if (op.Has(4)) {
    const Dim past = Agreed(op, "length", 4, op.DimsOfRank(4, 4)[2], 5, op.DimsOfRank(5, 4)[2]);
    RequireShape(op, 4, {batch, heads, past, size}, "batch, key heads, past length, head size");
    RequireShape(op, 5, {batch, heads, past, value.size}, "batch, key heads, past length, value size");
    keys += past;
  }
  RequireShape(op, 6, {batch}, "one entry for each sample");
  DimVector scores = {batch, query.count, query.length, keys};
  RequireMask(op, scores);
  op.SetShape(0, *rank == 4 ? DimVector{batch, query.count, query.length, value.size}
                            : DimVector{batch, query.length, query.count * value.size});
  op.SetShape(1, {batch, heads, keys, size});
  op.SetShape(2, {batch, heads, keys, value.size});
  op.SetShape(3, std::move(scores));
}

void InferRotaryEmbedding(Inference &op) {
  const auto stated = op.Attr<int64_t>("rotary_embedding_dim");
  op.Check(stated >= 0 && stated % 2 == 0, "the attribute rotary_embedding_dim must be even and 0 or more, but is {}",
           stated);
  if (!op.HasRank(0)) return;
  const Heads x = HeadsOf(op, 0, op.Rank(0), "num_heads");
  op.Require(Eq(Mod(x.size, 2), 0), "the head size must be even, but is {}", x.size);
  op.Require(Le(stated, x.size), "rotary_embedding_dim is {}, but a head has only {} elements", stated, x.size);
  const Dim pairs = FloorDiv(stated != 0 ? stated : x.size, 2);
  if (op.Has(3)) {
    const Dim rows = op.DimsOfRank(op.HasRank(1) ? 1 : 2, 2)[0];
    for (const size_t i : {1, 2}) RequireShape(op, i, {rows, pairs}, "positions, and pairs that turn");
    RequireShape(op, 3, {x.batch, x.length}, "batch and length");
  } else {
    for (const size_t i : {1, 2}) RequireShape(op, i, {x.batch, x.length, pairs}, "batch, length, and pairs that turn");
  }
  op.CopyShape(0, 0);
}

void InferTensorScatter(Inference &op) {
  const std::optional<size_t> rank = KnownRank(op, {0, 1});
  if (!rank) return;
  DimVector dims = op.DimsOfRank(0, *rank);
  const DimVector update = op.DimsOfRank(1, *rank);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), *rank);
  op.Check(axis != 0, "the attribute axis cannot name the batch axis");
  for (size_t k = 0; k < *rank; ++k) {
    if (k == axis) continue;
    dims[k] =
      op.Unify(dims[k], update[k], "on axis {} cache has the size {}, but update has {}", k, dims[k], update[k]);
  }
  op.Require(Le(update[axis], dims[axis]), "update has {} positions, but cache only {}", update[axis], dims[axis]);
  RequireShape(op, 2, {dims[0]}, "one entry for each sample");
  if (const Contents *starts = op.Has(2) ? op.Tensor(2).contents() : nullptr;
      starts != nullptr && op.op().StringAttr("mode") == "linear") {
    for (const Element &start : *starts) {
      for (const Dim slack : {start.numerator, dims[axis] - update[axis] - start.numerator}) {
        op.Require(Ge(slack, 0), "{} positions from {} on do not fit a cache of {}", update[axis], start.numerator,
                   dims[axis]);
      }
    }
  }
  op.SetShape(std::move(dims));
}

void InferLinearAttention(Inference &op) {
  for (const size_t result : {1, 2}) op.SetDType(result, op.DType(op.Has(3) ? 3 : 0));
  if (!KnownRank(op, {0, 1, 2})) return;
  const Heads query = HeadsOf(op, 0, 3, "q_num_heads");
  const Heads key = HeadsOf(op, 1, 3, "kv_num_heads");
  const bool shares_keys = op.Attr<int64_t>("v_num_heads") != 0;
  const Heads value = HeadsOf(op, 2, 3, shares_keys ? "v_num_heads" : "kv_num_heads");
  op.Check(!shares_keys || query.count == key.count, "v_num_heads needs as many query heads as key heads");
  const Dim heads = shares_keys ? value.count : query.count;
  op.Check(Mod(heads, key.count) == 0, "{} {} heads cannot share {} key heads evenly", heads,
           shares_keys ? "value" : "query", key.count);
  const Dim batch = Agreed(op, "batch size", 0, Agreed(op, "batch size", 0, query.batch, 1, key.batch), 2, value.batch);
  const Dim length = Agreed(op, "length", 0, Agreed(op, "length", 0, query.length, 1, key.length), 2, value.length);
  const Dim size = Agreed(op, "head size", 0, query.size, 1, key.size);
  op.Require(Ge(size, 1), "the heads of key are empty");
  op.Require(Ge(value.size, 1), "the heads of value are empty");

  DimVector state = {batch, value.count, size, value.size};
  RequireShape(op, 3, state, "batch, value heads, key size, value size");
  const std::string_view rule = op.op().StringAttr("update_rule");
  RequireGate(op, 4, rule.starts_with("gated"), batch, length, value.count, value.count * size);
  RequireGate(op, 5, rule.ends_with("delta"), batch, length, value.count, 1);
  op.SetShape(0, {batch, length, heads * value.size});
  op.SetShape(1, state);
  state.insert(state.begin() + 1, length);
  op.SetShape(2, std::move(state));
}

void InferCausalConv(Inference &op) {
  DimVector dims = op.DimsOfRank(0, 3);
  const DimVector weight = op.DimsOfRank(1, 3);
  dims[1] = Agreed(op, "number of channels", 0, dims[1], 1, weight[0]);
  RequireShape(op, 1, {dims[1], 1, weight[2]}, "one kernel for each channel");
  op.Require(Ge(weight[2], 1), "the kernel is empty");
  RequireShape(op, 2, {dims[1]}, "one entry for each channel");
  DimVector state = {dims[0], dims[1], (weight[2] - 1) * PositiveAttr(op, "dilation")};
  RequireShape(op, 3, state, "batch, channels, and how far back the kernel reaches");
  op.SetShape(0, std::move(dims));
  op.SetShape(1, std::move(state));
}

void InferGroupedMatMul(Inference &op) {
  const DimVector x = op.DimsOfRank(0, 2);
  DimVector weights = op.DimsOfRank(1, 3);
  const DimVector groups = op.DimsOfRank(2, 2);
  if (op.Flag("transpose_b")) std::swap(weights[1], weights[2]);
  Agreed(op, "inner size", 0, x[1], 1, weights[1]);
  const Dim rows = Agreed(op, "number of rows", 0, x[0], 2, groups[0]);
  RequireShape(op, 3, {weights[0], weights[2]}, "groups and columns");
  if (const Contents *known = op.Tensor(2).contents()) {
    for (const Element &group : *known) {
      for (const Dim slack : {group.numerator, weights[0] - 1 - group.numerator}) {
        op.Require(Ge(slack, 0), "the index {} is out of range for {} groups", group.numerator, weights[0]);
      }
    }
  }
  op.SetShape({rows, groups[1], weights[2]});
}

}  // namespace mindspore::ops
