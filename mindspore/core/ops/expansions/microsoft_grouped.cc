// Expansions of ONNX Runtime's attention in which groups of query heads share their keys, and data says how much of
// the cache each sequence has filled.

#include <array>
#include <limits>

#include "ops/expansions/microsoft.h"

namespace mindspore::ops {
namespace {

class GroupedAttender {
 public:
  /// `counts` is the length of each sequence with its new tokens.
  GroupedAttender(Expansion &op, Ref counts)
      : op_(op),
        n_(op),
        heads_(op.Attr<int64_t>("num_heads")),
        key_heads_(op.Attr<int64_t>("kv_num_heads")),
        window_(n_.AttrOr<int64_t>("local_window_size", -1)),
        bits_(n_.AttrOr<std::string>("k_quant_type", "NONE") == "NONE" ? 0
                                                                       : n_.AttrOr<int64_t>("kv_cache_bit_width", 0)),
        slides_(op.Flag("sliding_window_cache")),
        queries_(n_.Size(op[kQuery], 1)),
        total_(n_.Int64(n_.Flat(op[n_.Named("total_sequence_length")]))),
        is_prompt_(n_.Equal(queries_, total_)),
        counts_(counts),
        before_(CountsBefore()),
        places_(n_.Add(n_.Unsqueeze(before_, {1}), n_.Count(queries_))) {}

  std::vector<Ref> Run() {
    RefuseWhatIsNotCovered();
    std::array<Ref, 3> parts = Operands();
    if (op_.Flag("do_rotary")) Rotate(parts);
    const Cache keys = Cached(SwapHeads(op_, parts[kKey]), 0);
    const Cache values = Cached(SwapHeads(op_, parts[kValue]), 1);

    Ref scores = ScaledScores(op_, SwapHeads(op_, parts[kQuery]), keys.seen);
    if (const float cap = n_.AttrOr("softcap", 0.0F); cap > 0) {
      scores = n_.Mul(op_.Op("Tanh", {n_.Div(scores, op_.Number(cap))}), op_.Number(cap));
    }
    Ref key_places = n_.Count(n_.Size(scores, 3));
    if (slides_) key_places = n_.Add(key_places, n_.Unsqueeze(Evicted(before_), {1, 2, 3}));
    if (const size_t bias = n_.Named("attention_bias"); op_.Has(bias)) {
      scores = n_.Add(scores, slides_ ? ResidentColumns(op_[bias], key_places, scores) : op_[bias]);
    }
    const Ref visible = Visible(key_places);
    const Ref zero = op_.Number(0);
    const Ref weights =
      Normalized(n_.Add(scores, n_.Where(visible, zero, op_.Number(-std::numeric_limits<double>::infinity()))));
    std::vector<Ref> results = {MixedValues(op_, weights, values.seen), keys.present, values.present};
    if (op_.op().result_count() > 3) {
      results.push_back(op_.Attr<int64_t>("qk_output") == 2 ? weights : n_.Where(visible, scores, zero));
    }
    return results;
  }

 private:
  enum Operand : uint8_t { kQuery, kKey, kValue, kPastKey };

  struct Cache {
    Ref present;
    /// What the queries may attend to, with as many heads as they have.
    Ref seen;
  };

  bool Has(std::string_view name) const { return op_.Has(n_.Named(name)); }
  Ref Given(std::string_view name) const { return op_[n_.Named(name)]; }
  bool IsCausal() const { return n_.AttrOr("causal", true); }

  void RefuseWhatIsNotCovered() const {
    RefuseIf(op_, Has("q_norm_weight") || Has("k_norm_weight"), "q_norm_weight or k_norm_weight");
    RefuseIf(op_, window_ == 0 || (window_ > 0 && !IsCausal()), "a local window that is empty or not causal");
    RefuseIf(op_, op_.Flag("do_rotary") && !(Has("cos_cache") && Has("sin_cache")), "do_rotary but no tables");
    RefuseIf(op_, slides_ && op_.op().result_count() > 3, "both sliding_window_cache and the output qk");
    const auto kind = n_.AttrOr<std::string>("k_quant_type", "NONE");
    RefuseIf(op_, kind != n_.AttrOr<std::string>("v_quant_type", "NONE"),
             "keys and values that are quantised differently");
    const TypeId stored = op_.DType(op_.Has(kPastKey) ? kPastKey : kQuery);
    if (kind == "NONE")
      return RefuseIf(op_, stored != op_.DType(kQuery), "a cache of another dtype that is not quantised");
    RefuseIf(op_, !Has("k_scale") || !Has("v_scale"), "a quantised cache that lacks its scales");
    RefuseIf(op_, !(bits_ == 8 && stored == kNumberTypeInt8) && !(bits_ == 4 && stored == kNumberTypeUInt8),
             "a quantised cache that is neither int8 of 8 bits nor uint8 of 4 bits");
  }

  /// How many tokens each sequence had before this call. A first prompt may be padded at its end.
  Ref CountsBefore() const {
    if (Has("query_seqlens")) return n_.Sub(counts_, n_.Int64(Given("query_seqlens")));
    const Ref before = n_.Sub(counts_, queries_);
    return slides_ ? before : n_.Where(is_prompt_, n_.Int(0), before);
  }

  /// Each as `[batch, length, heads, size]`.
  std::array<Ref, 3> Operands() const {
    const auto split = [&](size_t i, int64_t heads) { return WithHeads(op_, op_[i], op_.Ints({heads})); };
    if (op_.Has(kKey)) return {split(kQuery, heads_), split(kKey, key_heads_), split(kValue, key_heads_)};
    const int64_t end = heads_ + 2 * key_heads_;
    const Ref all = split(kQuery, end);
    return {n_.Slice(all, 2, 0, heads_), n_.Slice(all, 2, heads_, end - key_heads_),
            n_.Slice(all, 2, end - key_heads_, end)};
  }

  Ref RotaryPositions() const {
    const bool chunked = Has("query_seqlens");
    // The padding of a chunk may lie beyond the tables.
    if (!Has("position_ids")) return chunked ? n_.Min(places_, n_.Sub(total_, n_.Int(1))) : places_;
    const Ref steps = n_.Count(queries_);
    const Ref all = n_.Flat(Given("position_ids"));
    const Ref rows = n_.Unsqueeze(n_.Mul(n_.Count(n_.Size(counts_, 0)), queries_), {1});
    const Ref stated = n_.Gather(all, n_.Add(rows, steps), 0);
    if (chunked) return n_.Where(n_.Less(places_, n_.Unsqueeze(counts_, {1})), stated, n_.Int(0));
    // Of a first prompt, only the first position is read.
    return n_.Where(is_prompt_, n_.Add(n_.Slice(all, 0, 0, 1), steps), stated);
  }

  void Rotate(std::array<Ref, 3> &parts) const {
    const Ref positions = n_.FromStart(RotaryPositions(), n_.Size(Given("cos_cache"), 0));
    for (const size_t i : {kQuery, kKey}) {
      // A layer that reads the cache of another has no new keys.
      const Ref own = n_.First(positions, 1, n_.Size(parts[i], 1));
      const auto table = [&](std::string_view name) { return n_.Unsqueeze(n_.Gather(Given(name), own, 0), {2}); };
      parts[i] = Rotated(op_, parts[i], table("cos_cache"), table("sin_cache"), op_.Flag("rotary_interleaved"));
    }
  }

  /// How many tokens a sliding cache has dropped by the time that it has seen `count`. It drops all its slack at once.
  Ref Evicted(Ref count) const {
    const Ref capacity = n_.Size(op_[kPastKey], 2);
    const Ref slack = n_.Sub(capacity, n_.Int(window_));
    const Ref batch = n_.Add(slack, n_.Int(1));
    return n_.Mul(n_.Div(n_.Add(n_.Max(n_.Sub(count, capacity), n_.Int(0)), slack), batch), batch);
  }

  /// `which` is 0 for the keys and 1 for the values.
  Cache Cached(Ref rows, size_t which) const {
    Ref scale = rows;
    if (bits_ != 0) {
      const bool per_channel = op_.op().StringAttr("k_quant_type") == "PER_CHANNEL";
      scale = op_.Reshape(op_[n_.Named("k_scale") + which], {per_channel ? op_.Ints({key_heads_, 1}) : op_.Ints({1, 1}),
                                                             per_channel ? n_.Size(rows, 3) : op_.Ints({1})});
      rows = Encoded(rows, scale);
    }
    const Ref past = op_.Has(kPastKey) ? op_[kPastKey + which] : n_.Slice(rows, 2, 0, 0);
    const Ref capacity = n_.Size(past, 2);
    const Ref added = n_.Size(rows, 2);
    Ref starts = n_.Where(n_.Equal(added, n_.Int(0)), counts_, before_);
    if (slides_) starts = n_.Sub(starts, Evicted(before_));
    // The op refuses a negative start.
    starts = n_.Where(n_.And(n_.Less(n_.Int(0), counts_), n_.AtMost(counts_, total_)), starts, n_.Int(-1));
    const Ref length = slides_ ? n_.Add(capacity, added) : n_.Max(capacity, total_);
    const Ref all = op_.Op("microsoft.AppendToCache", {past, rows, starts, length});

    Cache cache{all, slides_ ? all : n_.First(all, 2, total_)};
    if (slides_) {
      const Ref dropped = n_.Unsqueeze(n_.Sub(Evicted(counts_), Evicted(before_)), {1});
      const Ref kept = n_.Min(n_.Add(dropped, n_.Count(capacity)), n_.Sub(length, n_.Int(1)));
      cache.present = n_.Elements(all, n_.Expand(n_.Unsqueeze(kept, {1, 3}), {n_.Shape(past)}), 2);
    }
    if (bits_ != 0) cache.seen = Decoded(cache.seen, scale);
    cache.seen = n_.RepeatHeads(cache.seen, op_.Ints({heads_}));
    return cache;
  }

  /// Codes of 4 bits are stored in pairs, and plus 8.
  Ref Encoded(Ref rows, Ref scale) const {
    const double limit = bits_ == 8 ? 128 : 8;
    const Ref steps = op_.Op("Round", {n_.Div(rows, op_.Cast(scale, op_.DType(kQuery)))});
    const Ref codes = n_.Min(n_.Max(steps, op_.Number(-limit)), op_.Number(limit - 1));
    if (bits_ == 8) return op_.Cast(codes, kNumberTypeInt8);
    const Ref pairs = op_.Reshape(n_.Add(codes, op_.Number(limit)),
                                  {op_.Sizes(rows, 0, 3), n_.Div(n_.Size(rows, 3), n_.Int(2)), op_.Ints({2})});
    return op_.Cast(n_.Sum(n_.Mul(pairs, op_.Cast(op_.Ints({1, 16}), op_.DType(kQuery))), 4), kNumberTypeUInt8);
  }

  Ref Decoded(Ref stored, Ref scale) const {
    const Ref codes = op_.Cast(n_.Unpacked(stored, 4, bits_), op_.DType(kQuery));
    return n_.Mul(bits_ == 8 ? codes : n_.Sub(codes, op_.Number(8)), op_.Cast(scale, op_.DType(kQuery)));
  }

  /// The columns of `bias` for the keys that a sliding cache holds.
  Ref ResidentColumns(Ref bias, Ref key_places, Ref scores) const {
    const Ref columns = n_.Size(bias, 3);
    return n_.Elements(n_.Expand(bias, {op_.Sizes(scores, 0, 3), columns}),
                       n_.Expand(n_.Min(key_places, n_.Sub(columns, n_.Int(1))), {n_.Shape(scores)}), 3);
  }

  Ref Visible(Ref key_places) const {
    Ref ends = n_.Unsqueeze(counts_, {1, 2, 3});
    if (IsCausal()) ends = n_.Min(ends, n_.Unsqueeze(n_.Add(places_, n_.Int(1)), {1, 3}));
    const Ref visible = n_.Less(key_places, ends);
    if (window_ > 0) return n_.And(visible, n_.AtMost(n_.Sub(ends, n_.Int(window_)), key_places));
    return Has("block_row_indices") ? n_.And(visible, InBlocks(key_places)) : visible;
  }

  /// Whether the sparse layout of each head has the block of each query and key. The layouts are compressed by rows.
  Ref InBlocks(Ref key_places) const {
    const Ref starts = n_.Int64(Given("block_row_indices"));
    const Ref columns = n_.Int64(Given("block_col_indices"));
    const Ref layouts = n_.Size(starts, 0);
    const Ref blocks = n_.Sub(n_.Size(starts, 1), n_.Int(1));
    const Ref ends = n_.Unsqueeze(n_.Cut(starts, 1, op_.Ints({1}), n_.Size(starts, 1)), {2});
    const Ref rows = n_.Sum(n_.Int64(n_.AtMost(ends, n_.Count(n_.Size(columns, 1)))), 1);
    // The padding of a layout lands in one further entry.
    const Ref square = n_.Mul(blocks, blocks);
    const Ref entries = n_.Where(n_.Less(rows, blocks), n_.Add(n_.Mul(rows, blocks), columns), square);
    const Ref empty = n_.Zeros(n_.Join({layouts, n_.Add(square, n_.Int(1))}, 0), kNumberTypeInt64);
    const Ref dense = op_.Op("onnx.ScatterElements", {empty, entries, n_.Expand(n_.Int(1), {n_.Shape(entries)})},
                             {{"axis", MakeValue<int64_t>(1)}});
    const Ref by_head = n_.Gather(dense, op_.Op("onnx.Mod", {op_.Axes(0, heads_), layouts}), 0);
    const Ref size = n_.Int(op_.Attr<int64_t>("sparse_block_size"));
    const Ref asked = n_.Add(n_.Unsqueeze(n_.Mul(n_.Div(places_, size), blocks), {2}), n_.Div(key_places, size));
    return n_.Equal(n_.Transpose(n_.Gather(by_head, asked, 1), {1, 0, 2, 3}), n_.Int(1));
  }

  /// A sink is one more score, whose value is zero.
  Ref Normalized(Ref scores) const {
    if (!Has("head_sink") && n_.AttrOr<int64_t>("smooth_softmax", 0) != 1) return op_.Op("Softmax", {scores});
    const Ref sink = Has("head_sink") ? n_.Unsqueeze(Given("head_sink"), {1, 2}) : op_.Number(0);
    const Ref all = n_.Join({scores, n_.Expand(sink, {op_.Sizes(scores, 0, 3), op_.Ints({1})})}, 3);
    return n_.First(op_.Op("Softmax", {all}), 3, n_.Size(scores, 3));
  }

  Expansion &op_;
  Shorthand n_;
  int64_t heads_;
  int64_t key_heads_;
  int64_t window_;
  /// Of a quantised cache, or else 0.
  int64_t bits_;
  bool slides_;
  Ref queries_;
  Ref total_;
  Ref is_prompt_;
  /// Both are `[batch]`.
  Ref counts_;
  Ref before_;
  /// The position of each query in its sequence, as `[batch, queries]`.
  Ref places_;
};

}  // namespace

std::vector<Ref> ExpandGroupQueryAttention(Expansion &op) {
  const Shorthand n(op);
  return GroupedAttender(op, n.Add(n.Int64(n.Flat(op[n.Named("seqlens_k")])), n.Int(1))).Run();
}

std::vector<Ref> ExpandSparseAttention(Expansion &op) {
  const Shorthand n(op);
  return GroupedAttender(op, n.Int64(op[n.Named("key_total_sequence_lengths")])).Run();
}

std::vector<Ref> ExpandAppendToCache(Expansion &op) {
  const Shorthand n(op);
  const Ref capacity = n.Size(op[0], 2);
  const Ref added = n.Size(op[1], 2);
  const Ref blank = n.Zeros(n.Join({op.Sizes(op[0], 0, 2), op.Ints({1}), n.Size(op[0], 3)}, 0), op.DType(0));
  const Ref places = n.Count(op[3]);
  const Ref offsets = n.Sub(places, n.Unsqueeze(op[2], {1}));
  const Ref sources = n.Where(n.Less(offsets, n.Int(0)), places, n.Add(capacity, n.Min(offsets, added)));
  const Ref indices = n.Expand(n.Unsqueeze(sources, {1, 3}), {op.Sizes(op[0], 0, 2), op[3], n.Size(op[0], 3)});
  return {n.Elements(n.Join({op[0], op[1], blank}, 2), indices, 2)};
}

}  // namespace mindspore::ops
