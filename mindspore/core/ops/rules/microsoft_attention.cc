// ONNX Runtime's attention ops, and those that prepare their operands.

#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

/// The sizes of the matrices of scores. The number of keys is unknown where only data says how full a cache is.
struct Scores {
  Dim batch;
  Dim heads;
  Dim queries;
  std::optional<Dim> keys;
};

/// The widths of the queries and keys, and of the values, over all heads.
struct Widths {
  Dim query;
  Dim value;
};

void RequireAttentionBias(Inference &op, const Scores &scores) {
  const size_t i = OperandNamed(op, "attention_bias");
  if (!op.Has(i) || !op.HasRank(i)) return;
  const DimVector dims = op.DimsOfRank(i, 4);
  const Dim keys = scores.keys.value_or(dims[3]);
  RequireShape(op, i, {dims[0], dims[1], scores.queries, keys}, "batch or 1, heads or 1, queries, keys");
  RequireBroadcastsTo(op, i, DimVector{scores.batch, scores.heads, scores.queries, keys});
}

/// `lenient` admits the forms that only the ops with their own projections take.
void RequirePaddingMask(Inference &op, const Scores &scores, bool lenient) {
  const size_t i = OperandNamed(op, "mask");
  if (!op.Has(i) || !op.HasRank(i)) return;
  const DimSpan dims = op.Dims(i);
  const Dim batch = scores.batch;
  op.Check(!dims.empty() && dims.size() <= (lenient ? 4 : 3), "mask cannot have rank {}", dims.size());
  const Dim keys = scores.keys.value_or(dims.back());
  if (dims.size() == 1) {
    const Condition fits = Eq(dims[0], batch) || Eq(dims[0], batch * 3 + 2);
    op.Require(lenient ? fits || Eq(dims[0], batch * 2) : fits, "mask has {} entries, which does not fit a batch of {}",
               dims[0], batch);
  } else if (dims.size() == 2 && lenient) {
    // One column masks nothing.
    op.Require(Eq(dims[0], batch) || Eq(dims[1], 1), "mask has {} rows, but the batch {}", dims[0], batch);
    RequireBroadcastsTo(op, i, DimVector{batch, keys});
  } else if (dims.size() == 2) {
    RequireShape(op, i, {batch, keys}, "batch, keys");
  } else if (dims.size() == 3) {
    RequireShape(op, i, {batch, scores.queries, keys}, "batch, queries, keys");
  } else {
    RequireShape(op, i, {batch, 1, dims[3], dims[3]}, "batch, 1, longest, longest");
    op.Require(Ge(dims[3], keys), "mask covers {} keys, but there are {}", dims[3], keys);
  }
}

/// From the operands `weights` and `bias`, which join the three projections of `features`.
Widths ProjectedWidths(Inference &op, Dim features, Dim heads) {
  const Dim joined = op.DimsOfRank(1, 2)[1];
  RequireShape(op, 1, {features, joined}, "a row for each feature of x");
  RequireShape(op, 2, {joined}, "one entry for each column of weights");
  Widths widths;
  if (op.op().HasAttr("qkv_hidden_sizes") && !op.op().IntsAttr("qkv_hidden_sizes").empty()) {
    const std::span<const int64_t> sizes = op.op().IntsAttr("qkv_hidden_sizes");
    op.Check(sizes.size() == 3 && sizes[0] == sizes[1] && sizes[0] > 0 && sizes[2] > 0,
             "the attribute qkv_hidden_sizes must be three positive sizes, the first two equal, but is {}",
             Listed{sizes});
    widths = {sizes[0], sizes[2]};
    op.Unify(joined, widths.query * 2 + widths.value, "weights has {} columns, but qkv_hidden_sizes is {}", joined,
             Listed{sizes});
  } else {
    widths.query = widths.value = EqualPart(op, joined, 3, "the number of columns of weights");
  }
  for (const Dim width : {widths.query, widths.value}) EqualPart(op, width, heads, "the width of a projection");
  return widths;
}

/// The keys or the values of MultiHeadAttention, as `[batch, heads, length, head size]`.
DimVector ByHeads(Inference &op, size_t i, Dim batch, Dim heads) {
  if (!op.HasRank(i)) return {batch, heads, op.Fresh(), op.Fresh()};
  const DimSpan dims = op.Dims(i);
  if (dims.size() == 4) {
    RequireShape(op, i, {batch, heads, dims[2], dims[3]}, "batch, heads, keys, head size");
    return {batch, heads, dims[2], dims[3]};
  }
  op.Check(dims.size() == 3, "{} must have rank 3 or 4, but has rank {}", op.Name(i), dims.size());
  RequireShape(op, i, {batch, dims[1], dims[2]}, "batch, keys, width");
  return {batch, heads, dims[1], EqualPart(op, dims[2], heads, "the last size of " + op.Name(i))};
}

/// The operands of MultiHeadAttention, however they are packed.
struct Unpacked {
  Dim batch;
  Dim queries;
  DimVector key;
  DimVector value;
};

Unpacked Unpack(Inference &op, Dim heads) {
  if (!op.Has(1)) {
    op.Check(!op.Has(2), "value is given, but key is not");
    if (!op.HasRank(0)) return {op.Fresh(), op.Fresh(), op.FreshDims(4), op.FreshDims(4)};
    const DimVector dims = op.DimsOfRank(0, op.Rank(0) == 3 ? 3 : 5);
    const Dim size = dims.size() == 3 ? EqualPart(op, dims[2], heads * 3, "the last size of query") : dims[4];
    if (dims.size() == 5) RequireShape(op, 0, {dims[0], dims[1], heads, 3, size}, "batch, length, heads, 3, head size");
    return {dims[0], dims[1], {dims[0], heads, dims[1], size}, {dims[0], heads, dims[1], size}};
  }
  const DimVector query = op.DimsOfRank(0, 3);
  const Dim size = EqualPart(op, query[2], heads, "the last size of query");
  if (!op.Has(2)) {
    const Dim keys = op.DimsOfRank(1, 5)[1];
    RequireShape(op, 1, {query[0], keys, heads, 2, size}, "batch, keys, heads, 2, head size");
    return {query[0], query[1], {query[0], heads, keys, size}, {query[0], heads, keys, size}};
  }
  DimVector key = ByHeads(op, 1, query[0], heads);
  DimVector value = ByHeads(op, 2, query[0], heads);
  key[3] = op.Unify(size, key[3], "the heads of query have the size {}, but those of key {}", size, key[3]);
  key[2] = value[2] = op.Unify(key[2], value[2], "there are {} keys, but {} values", key[2], value[2]);
  return {query[0], query[1], std::move(key), std::move(value)};
}

/// The size of a head of `query`, whose last axis also holds the keys and the values if there is no operand for them.
Dim GroupedHeadSize(Inference &op, Dim width) {
  const Dim heads = PositiveAttr(op, "num_heads");
  const Dim key_heads = PositiveAttr(op, "kv_num_heads");
  EqualPart(op, heads, key_heads, "the attribute num_heads");
  return EqualPart(op, width, op.Has(1) ? heads : heads + key_heads * 2, "the last size of query");
}

/// Requires tables of cosines and sines at `first`, and gives their shape.
DimVector RotaryTables(Inference &op, size_t first) {
  DimVector dims = op.DimsOfRank(first, 2);
  RequireShape(op, first + 1, dims, "that of cos_cache");
  return dims;
}

}  // namespace

void InferProjectedAttention(Inference &op) {
  const Dim heads = PositiveAttr(op, "num_heads");
  const DimVector x = op.DimsOfRank(0, 3);
  const Widths widths = ProjectedWidths(op, x[2], heads);
  op.SetShape({x[0], x[1], widths.value});

  Scores scores{x[0], heads, x[1], x[1]};
  DimVector present = {2, x[0], heads, x[1], FloorDiv(widths.value, heads)};
  if (const size_t past = OperandNamed(op, "past"); op.Has(past)) {
    op.Unify(widths.query, widths.value, "with past, keys and values must be equally wide, but have {} and {}",
             widths.query, widths.value);
    present[3] = op.DimsOfRank(past, 5)[3];
    RequireShape(op, past, present, "2, batch, heads, past length, head size");
    // An op that must be told the length of its past has a cache of fixed length.
    const size_t length = OperandNamed(op, "past_sequence_length");
    const bool told = op.Has(length) && op.op().def().operands[length].arity == Arity::kOne;
    if (told || op.Flag("past_present_share_buffer")) {
      scores.keys.reset();
    } else {
      scores.keys = present[3] += x[1];
    }
  }
  op.SetShape(1, std::move(present));
  RequirePaddingMask(op, scores, true);
  RequireAttentionBias(op, scores);
}

void InferQOrderedAttention(Inference &op) {
  const DimVector x = op.DimsOfRank(0, 3);
  op.SetShape({x[0], x[1], op.DimsOfRank(OperandNamed(op, "value_weight"), 2)[1]});
}

void InferPackedAttention(Inference &op) {
  const Dim heads = PositiveAttr(op, "num_heads");
  const DimVector x = op.DimsOfRank(0, 2);
  const DimVector padded = op.DimsOfRank(3, 2);
  RequireShape(op, 4, {padded[0] + 1}, "batch + 1");
  RequireAttentionBias(op, {padded[0], heads, padded[1], padded[1]});
  op.SetShape({x[0], ProjectedWidths(op, x[1], heads).value});
}

void InferMultiHeadAttention(Inference &op) {
  const Dim heads = PositiveAttr(op, "num_heads");
  auto [batch, queries, key, value] = Unpack(op, heads);
  RequireShape(op, OperandNamed(op, "bias"), {(key[3] * 2 + value[3]) * heads}, "for queries, keys and values");
  op.SetShape({batch, queries, value[3] * heads});

  Scores scores{batch, heads, queries, key[2]};
  const size_t past = OperandNamed(op, "past_key");
  op.Check(op.Has(past) == op.Has(past + 1), "past_key and past_value must be given together");
  if (op.Has(past)) {
    const Dim added = key[2];
    key[2] = value[2] = op.DimsOfRank(past, 4)[2];
    RequireShape(op, past, key, "batch, heads, past length, head size");
    RequireShape(op, past + 1, value, "batch, heads, past length, head size");
    if (const size_t filled = OperandNamed(op, "past_sequence_length"); op.Has(filled) && op.result_count() > 3) {
      scores.keys = op.Size(filled) + added;
    } else if (op.Has(filled) || op.Flag("past_present_share_buffer")) {
      scores.keys.reset();
    } else {
      scores.keys = value[2] = key[2] += added;
    }
  }
  op.SetShape(1, std::move(key));
  op.SetShape(2, std::move(value));
  if (op.result_count() > 3) {
    op.SetShape(3, {batch, heads, queries, scores.keys ? *scores.keys : op.Fresh()});
    // With halves, only the file says in which dtype it wants the scores.
    if (op.DType(0) == kNumberTypeFloat32) op.SetDType(3, kNumberTypeFloat32);
  }
  RequirePaddingMask(op, scores, false);
  RequireAttentionBias(op, scores);
}

void InferPackedMultiHeadAttention(Inference &op) {
  const Dim heads = PositiveAttr(op, "num_heads");
  const DimVector padded = op.DimsOfRank(4, 2);
  RequireShape(op, 5, {padded[0] + 1}, "batch + 1");
  RequireAttentionBias(op, {padded[0], heads, padded[1], padded[1]});
  op.Check(op.Has(1) == op.Has(2), "key and value must be given together");
  const DimVector query = op.DimsOfRank(0, op.Has(1) ? 2 : 4);
  if (!op.Has(1)) {
    RequireShape(op, 0, {query[0], heads, 3, query[3]}, "tokens, heads, 3, head size");
    return op.SetShape({query[0], query[3] * heads});
  }
  const DimVector result = {query[0], op.DimsOfRank(2, 2)[1]};
  RequireShape(op, 1, query, "that of query");
  RequireShape(op, 2, result, "tokens, width");
  op.SetShape(result);
}

void InferGroupQueryAttention(Inference &op) {
  enum Operand : uint8_t { kQuery, kKey, kValue, kPastKey, kPastValue, kLengths, kTotal, kCos, kSin };
  op.Check(op.Has(kKey) == op.Has(kValue), "key and value must be given together");
  op.Check(op.Has(kPastKey) == op.Has(kPastValue), "past_key and past_value must be given together");
  const DimVector query = op.DimsOfRank(kQuery, 3);
  const Dim batch = query[0];
  const Dim size = GroupedHeadSize(op, query[2]);
  const Dim heads = op.Attr<int64_t>("num_heads");
  const Dim key_heads = op.Attr<int64_t>("kv_num_heads");
  op.SetShape({batch, query[1], heads * size});

  const Dim added = op.Has(kKey) ? op.DimsOfRank(kKey, 3)[1] : query[1];
  op.Require(Eq(added, query[1]) || Eq(added, 0), "there are {} new keys, but {} queries", added, query[1]);
  for (const size_t i : {kKey, kValue}) RequireShape(op, i, {batch, added, key_heads * size}, "batch, keys, width");
  if (op.HasRank(kLengths)) {
    const Dim count = Product(op.Dims(kLengths));
    op.Unify(count, batch, "seqlens_k has {} entries, but the batch {}", count, batch);
  }

  // A quantised cache may pack its heads.
  const bool plain = op.op().StringAttr("k_quant_type") == "NONE" && op.op().StringAttr("v_quant_type") == "NONE";
  const Dim past = op.Has(kPastKey) ? op.DimsOfRank(kPastKey, 4)[2] : 0;
  const Dim total = op.Size(kTotal);
  const bool windowed = op.Flag("sliding_window_cache");
  const bool only_a_bound = op.Has(OperandNamed(op, "query_seqlens"));
  if (!windowed && !only_a_bound && !total.depends_on_data()) {
    if (op.Has(kPastKey)) {
      op.Require(Eq(total, past + added) || Le(total, past),
                 "total_sequence_length is {}, which neither fits a cache of {} nor extends it by the {} new keys",
                 total, past, added);
    }
    op.Require(Le(batch, 1) || Le(query[1], 1) || Eq(query[1], total),
               "{} tokens that follow a past need a batch of 1, but it is {}", query[1], batch);
    if (op.Has(kCos) && op.Has(kSin)) {
      const Dim rows = RotaryTables(op, kCos)[0];
      op.Require(Le(total, rows), "total_sequence_length is {}, but cos_cache has only {} rows", total, rows);
    }
  }
  if (!only_a_bound) {
    const bool knows_keys = !windowed && !total.depends_on_data();
    RequireAttentionBias(op, {batch, heads, query[1], knows_keys ? std::optional(total) : std::nullopt});
  }
  // A cache that is shared with the past is long enough already, and any other grows to the total.
  const Dim length = windowed ? past : Max(past, total);
  if (windowed) {
    const Dim window = PositiveAttr(op, "local_window_size");
    op.Require(Le(window, past), "a sliding cache of {} cannot hold a window of {}", past, window);
  }
  for (const size_t i : {kPastKey, kPastValue}) {
    const Dim stored = plain ? size : op.Has(i) ? op.DimsOfRank(i, 4)[3] : op.Fresh();
    RequireShape(op, i, {batch, key_heads, past, stored}, "batch, key heads, past length, head size");
    const size_t result = i - kPastKey + 1;
    if (!op.Has(i) && plain) op.SetDType(result, op.DType(kQuery));
    op.SetShape(result, {batch, key_heads, length, stored});
  }
  if (op.result_count() > 3) op.SetShape(3, {batch, heads, query[1], Max(total, 0)});
}

void InferSparseAttention(Inference &op) {
  enum Operand : uint8_t { kQuery, kKey, kValue, kPastKey, kPastValue, kRows, kColumns, kTotal, kLengths, kCos, kSin };
  op.Check(op.Has(kKey) == op.Has(kValue), "key and value must be given together");
  const DimVector query = op.DimsOfRank(kQuery, 3);
  const Dim size = GroupedHeadSize(op, query[2]);
  const Dim heads = op.Attr<int64_t>("num_heads");
  const Dim key_heads = op.Attr<int64_t>("kv_num_heads");
  const DimVector cache = {query[0], key_heads, op.DimsOfRank(kPastKey, 4)[2], size};
  for (const size_t i : {kKey, kValue})
    RequireShape(op, i, {query[0], query[1], key_heads * size}, "batch, keys, width");
  for (const size_t i : {kPastKey, kPastValue}) RequireShape(op, i, cache, "batch, key heads, longest, head size");
  RequireShape(op, kLengths, {query[0]}, "batch");
  const DimVector rows = op.DimsOfRank(kRows, 2);
  RequireShape(op, kColumns, {rows[0], op.DimsOfRank(kColumns, 2)[1]}, "layouts, blocks");
  if (op.Has(kCos) && op.Has(kSin)) RotaryTables(op, kCos);
  const Dim total = op.Size(kTotal);
  const Dim covered = (rows[1] - 1) * PositiveAttr(op, "sparse_block_size");
  op.Require(Le(total, cache[2]), "total_sequence_length is {}, but the cache holds only {}", total, cache[2]);
  op.Require(Le(total, covered), "total_sequence_length is {}, but the layouts cover only {}", total, covered);
  op.SetShape({query[0], query[1], heads * size});
  for (const size_t result : {1, 2}) op.SetShape(result, cache);
}

void InferAppendToCache(Inference &op) {
  DimVector dims = op.DimsOfRank(0, 4);
  dims[2] = op.DimsOfRank(1, 4)[2];
  RequireShape(op, 1, dims, "batch, heads, new rows, size");
  RequireShape(op, 2, {dims[0]}, "batch");
  dims[2] = op.Size(3);
  op.Require(Ge(dims[2], 0), "length is {}", dims[2]);
  op.SetShape(std::move(dims));
}

void InferDecoderAttention(Inference &op) {
  const DimVector query = op.DimsOfRank(0, 3);
  const Dim heads = PositiveAttr(op, "num_heads");
  const Dim size = EqualPart(op, query[2], heads, "the last size of query");
  RequireShape(op, 1, {op.DimsOfRank(1, 3)[0], query[1], query[2]}, "keys, batch, width");
  for (const int64_t parts : {1, 2}) RequireShape(op, 1 + parts, {query[2], query[2] * parts}, "width, projections");
  RequireShape(op, 4, {query[2] * 3}, "for queries, keys and values");
  op.SetShape(query);
  if (op.result_count() == 1) return;
  const DimVector cache = {query[1], heads, op.Fresh(), size};
  for (const size_t result : {1, 2}) op.SetShape(result, cache);
}

void InferPagedAttention(Inference &op) {
  const DimVector query = op.DimsOfRank(0, 2);
  const Dim size = GroupedHeadSize(op, query[1]);
  const auto narrowed = op.Attr<int64_t>("v_head_size");
  op.SetShape({query[0], (narrowed > 0 ? narrowed : size) * op.Attr<int64_t>("num_heads")});
  op.CopyShape(1, 3);
  if (op.Has(4)) op.CopyShape(2, 4);
}

void InferRotaryByPositions(Inference &op) {
  op.CopyShape(0, 0);
  const DimVector table = RotaryTables(op, 2);
  if (!op.HasRank(0) || op.Flag("is_packed_batching")) return;
  const DimSpan x = op.Dims(0);
  op.Check(x.size() == 3 || x.size() == 4, "x must have rank 3 or 4, but has rank {}", x.size());
  const Dim length = x[x.size() - 2];
  op.Require(Le(length, table[0]), "the sequence has {} tokens, but cos_cache only {} rows", length, table[0]);

  // A single position is that of the first token.
  if (op.Rank(1) == 2) {
    RequireShape(op, 1, {x[0], length}, "batch, sequence");
  } else {
    op.Check(op.Rank(1) < 2, "position_ids must have rank 2 or less, but has rank {}", op.Rank(1));
    op.RequireOneElement(1);
    if (op.Tensor(1).contents() != nullptr) {
      const Dim end = op.Size(1) + length;
      op.Require(Le(end, table[0]), "the positions go up to {}, but cos_cache has only {} rows", end - 1, table[0]);
    }
  }

  const auto rotated = op.Attr<int64_t>("rotary_embedding_dim");
  if (x.size() == 3 && rotated == 0) {
    if (table[1].is_static() && table[1] != 0) EqualPart(op, x[2], table[1] * 2, "the last size of x");
    return;
  }
  const Dim size = x.size() == 4 ? x[3] : EqualPart(op, x[2], PositiveAttr(op, "num_heads"), "the last size of x");
  op.Require(Le(rotated, size), "the attribute rotary_embedding_dim is {}, but a head has only {}", rotated, size);
  const Condition whole = Eq(table[1], FloorDiv(size, 2));
  op.Require(rotated > 0 ? whole || Eq(table[1], rotated / 2) : whole,
             "cos_cache has {} columns, which is not half of what is rotated in heads of {}", table[1], size);
}

void InferMultimodalRotary(Inference &op) {
  op.CopyShape(0, 0);
  const Dim pairs = RotaryTables(op, 2)[1];
  const std::span<const int64_t> sections = op.op().IntsAttr("mrope_section");
  op.Check(sections.size() == 3 && sections[0] >= 0 && sections[1] >= 0 && sections[2] >= 0,
           "the attribute mrope_section must be three sizes, but is {}", Listed{sections});
  op.Unify(pairs, Dim(sections[0]) + sections[1] + sections[2], "cos_cache has {} columns, but mrope_section is {}",
           pairs, Listed{sections});
  const auto layout = op.Attr<int64_t>("mrope_layout");
  op.Check(layout == 0 || layout == 1, "the attribute mrope_layout must be 0 or 1, but is {}", layout);
  if (!op.HasRank(0)) return;
  const DimSpan x = op.Dims(0);
  op.Check(x.size() == 3 || x.size() == 4, "x must have rank 3 or 4, but has rank {}", x.size());
  RequireShape(op, 1, {3, x[0], x[x.size() - 2]}, "3, batch, sequence");
  const Dim size = x.size() == 4 ? x[3] : EqualPart(op, x[2], PositiveAttr(op, "num_heads"), "the last size of x");
  const auto stated = op.Attr<int64_t>("rotary_embedding_dim");
  const Dim rotated = stated > 0 ? stated : size;
  op.Require(Le(rotated, size), "the attribute rotary_embedding_dim is {}, but a head has only {}", rotated, size);
  op.Unify(pairs * 2, rotated, "cos_cache has {} columns, but {} elements are rotated", pairs, rotated);
}

void InferGemmaRotary(Inference &op) {
  const DimVector angles = op.DimsOfRank(0, 3);
  for (const size_t i : {1, 3}) {
    const DimVector dims = {angles[0], op.DimsOfRank(i, 4)[1], angles[1], angles[2]};
    for (const size_t part : {i, i + 1}) RequireShape(op, part, dims, "batch, heads, sequence, head size");
    op.SetShape(i / 2, dims);
  }
}

void InferRemovePadding(Inference &op) {
  const DimVector x = op.DimsOfRank(0, 3);
  RequireShape(op, 1, {x[0]}, "batch");
  op.SetShape({op.FreshUpTo(x[0] * x[1]), x[2]});
  op.SetShape(1, {x[0], x[1]});
  op.SetShape(2, {x[0] + 1});
  op.SetShape(3, {1});
}

void InferRestorePadding(Inference &op) {
  DimVector dims = op.DimsOfRank(1, 2);
  dims.push_back(op.DimsOfRank(0, 2)[1]);
  op.SetShape(std::move(dims));
}

void InferRelativePositionBias(Inference &op) {
  const DimVector dims = {1, op.DimsOfRank(0, 2)[1], op.Size(1), op.Size(2)};
  for (const size_t i : {1, 2}) op.Require(Ge(dims[i + 1], 0), "{} is {}", op.Name(i), dims[i + 1]);
  op.SetShape(dims);
}

void InferGatedRelativePositionBias(Inference &op) {
  constexpr size_t kTokenOffset = 6;
  const DimVector padded = op.Has(kTokenOffset) ? op.DimsOfRank(kTokenOffset, 2) : op.DimsOfRank(0, 3);
  const Dim heads = PositiveAttr(op, "num_heads");
  RequireShape(op, 2, {1, heads, padded[1], padded[1]}, "1, heads, sequence, sequence");
  op.SetShape({padded[0], heads, padded[1], padded[1]});
}

}  // namespace mindspore::ops
