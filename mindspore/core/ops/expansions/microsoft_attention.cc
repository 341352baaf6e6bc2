// Expansions of ONNX Runtime's attention in which each query head has its own keys.

#include <array>
#include <limits>
#include <optional>

#include "ops/expansions/microsoft.h"

namespace mindspore::ops {
namespace {

/// Queries, keys and values, each `[batch, heads, length, size]`.
using Projections = std::array<Ref, 3>;

TypeId ScoresDType(Expansion &op) {
  const size_t scale = Shorthand(op).Named("x_scale");
  return op.DType(op.Has(scale) ? scale : 0);
}

Ref HeadCount(Expansion &op) { return op.Ints({op.Attr<int64_t>("num_heads")}); }

/// From `[batch, length, 3 * heads * size]`, as views.
Projections EqualThirds(Expansion &op, Ref joined) {
  const auto heads = op.Attr<int64_t>("num_heads");
  const Ref all = SwapHeads(op, WithHeads(op, joined, op.Ints({3 * heads})));
  const auto third = [&](int64_t i) { return Notation(op).Slice(all, 1, i * heads, (i + 1) * heads); };
  return {third(0), third(1), third(2)};
}

/// Which keys the mask at `i` lets through, with rank 4.
Ref UnpaddedKeys(Expansion &op, size_t i, Ref scores) {
  const Shorthand n(op);
  RefuseIf(op, op.Rank(i) == 4, "a mask of rank 4");
  const Ref mask = n.Int64(op[i]);
  if (op.Rank(i) == 3) return n.Unsqueeze(n.Less(n.Int(0), mask), {1});
  const Ref batch = n.Size(scores, 0);
  // Unlike a slice or broadcasting, this gives the very sizes of the scores, which fusion needs.
  const auto picked = [&](Ref from, Ref indices, int64_t axis) {
    return n.Gather(from, n.Min(indices, n.Sub(n.Size(from, axis), n.Int(1))), axis);
  };
  if (op.Rank(i) == 2) {
    const Ref kept = n.Less(n.Int(0), mask);
    if (!op.Has(n.Named("weights"))) return n.Unsqueeze(kept, {1, 2});
    // For the ops with their own projections, one column masks nothing.
    const Ref all = op.Op("LogicalOr", {kept, n.Equal(n.Size(mask, 1), n.Int(1))});
    return n.Unsqueeze(picked(picked(all, n.Count(batch), 0), n.Count(n.Size(scores, 3)), 1), {1, 2});
  }
  // A list has the end of each sequence, and if it is twice as long, then their starts.
  const Ref later = picked(mask, n.Add(n.Count(batch), batch), 0);
  const Ref starts = n.Where(n.Equal(n.Size(mask, 0), n.Add(batch, batch)), later, n.Int(0));
  const Ref keys = n.Count(n.Size(scores, 3));
  return n.And(n.AtMost(n.Unsqueeze(starts, {1, 2, 3}), keys),
               n.Less(keys, n.Unsqueeze(picked(mask, n.Count(batch), 0), {1, 2, 3})));
}

struct Attended {
  Ref y;
  /// Before the softmax.
  Ref scores;
};

/// `past` says how many of the keys come from earlier calls.
Attended AttendMasked(Expansion &op, const Projections &parts, Ref past) {
  const Shorthand n(op);
  const TypeId dtype = ScoresDType(op);
  const Ref zero = op.Number(0, dtype);
  Ref scores = ScaledScores(op, parts[0], parts[1]);
  std::optional<Ref> barred;
  for (const size_t i : {n.Named("mask"), n.Named("padding_mask")}) {
    if (!op.Has(i)) continue;
    barred = n.Where(UnpaddedKeys(op, i, scores), zero, op.Number(n.AttrOr("mask_filter_value", -10000.0F), dtype));
  }
  if (op.Flag("unidirectional")) {
    const Ref queries = n.Size(scores, 2);
    const Ref keys = n.Size(scores, 3);
    const Ref places = n.Unsqueeze(n.Count(queries), {1});
    // The last query sees every key, even if there are more new keys than queries.
    const Ref reach = n.Where(n.Equal(n.Add(places, n.Int(1)), queries), keys, n.Add(places, past));
    const Ref seen = n.AtMost(n.Count(keys), reach);
    barred = n.Where(seen, barred.value_or(zero), op.Number(std::numeric_limits<float>::lowest(), dtype));
  }
  scores = n.Plus(n.Plus(scores, n.Named("attention_bias")), n.Named("position_bias"));
  if (barred) scores = n.Add(scores, *barred);
  return {MixedValues(op, op.Op("Softmax", {scores}), parts[2]), scores};
}

/// What follows the projections, which lie side by side in `joined`.
std::vector<Ref> AttendProjected(Expansion &op, Ref joined) {
  const Shorthand n(op);
  RefuseIf(op, op.Flag("do_rotary"), "do_rotary");
  RefuseIf(op, op.Flag("past_present_share_buffer"), "past_present_share_buffer");
  const size_t past = n.Named("past");
  const bool caches = op.Has(past) || op.op().result_count() > 1;
  const auto sizes = n.AttrOr("qkv_hidden_sizes", std::vector<int64_t>());
  const bool equal = sizes.empty() || sizes[0] == sizes[2];
  RefuseIf(op, caches && !equal, "a present whose keys and values differ in width");
  const auto part = [&](int64_t i) {
    return SwapHeads(op, WithHeads(op, n.Slice(joined, 2, i * sizes[0], i * sizes[0] + sizes[i]), HeadCount(op)));
  };
  Projections parts = equal ? EqualThirds(op, joined) : Projections{part(0), part(1), part(2)};
  if (!caches) return {AttendMasked(op, parts, op.Ints({0})).y};

  Ref present = n.Join({n.Unsqueeze(parts[1], {0}), n.Unsqueeze(parts[2], {0})}, 0);
  if (!op.Has(past)) return {AttendMasked(op, parts, op.Ints({0})).y, present};
  present = n.Join({op[past], present}, 3);
  for (const int64_t i : {1, 2}) parts[i] = n.Squeeze(n.Slice(present, 0, i - 1, i), 0);
  return {AttendMasked(op, parts, n.Size(op[past], 3)).y, present};
}

/// The operands of MultiHeadAttention, however they are packed, plus their biases.
Projections BiasedProjections(Expansion &op) {
  const Shorthand n(op);
  const size_t bias = n.Named("bias");
  if (!op.Has(1) && op.Rank(0) == 3) return EqualThirds(op, n.Plus(op[0], bias));
  const Ref heads = HeadCount(op);
  Ref first = op.Ints({0});
  const auto part = [&](size_t i) {
    // Keys and values that come with their heads first are those of an earlier call, and have had their bias.
    if (op.Has(i) && op.Rank(i) == 4) return op[i];
    const size_t holder = std::min<size_t>(i, op.Has(2) ? 2 : op.Has(1) ? 1 : 0);
    const auto place = static_cast<int64_t>(i - holder);
    const Ref x =
      op.Rank(holder) == 5 ? n.Squeeze(n.Slice(op[holder], 3, place, place + 1), 3) : WithHeads(op, op[i], heads);
    if (!op.Has(bias)) return SwapHeads(op, x);
    const Ref end = n.Add(first, n.Mul(heads, n.Size(x, 3)));
    const Ref own = op.Reshape(n.Cut(op[bias], 0, first, end), {op.Sizes(x, 2, 4)});
    first = end;
    return SwapHeads(op, n.Add(x, own));
  };
  return {part(0), part(1), part(2)};
}

/// Takes each of the first `filled` keys or values from the beam that the operand `table` names.
Ref AlongBeams(Expansion &op, Ref cache, size_t table, Ref filled) {
  const Shorthand n(op);
  const Ref batch = n.Size(cache, 0);
  const Ref length = n.Size(cache, 2);
  const Ref beams = n.Size(op[table], 1);
  const Ref own = n.Unsqueeze(n.Count(batch), {1});
  const Ref named = n.First(op.Reshape(n.Int64(op[table]), {batch, n.Size(op[table], 2)}), 1, length);
  const Ref follows = n.And(n.Less(n.Count(length), filled), n.Less(n.Int(1), beams));
  const Ref rows = n.Where(follows, n.Add(n.Mul(n.Div(own, beams), beams), named), own);
  return n.Elements(cache, n.Expand(n.Unsqueeze(n.FromStart(rows, batch), {1, 3}), {n.Shape(cache)}), 0);
}

}  // namespace

Ref WithHeads(Expansion &op, Ref x, Ref heads) {
  const Notation n(op);
  return op.Reshape(x, {op.Sizes(x, 0, 2), heads, n.Div(n.Size(x, 2), heads)});
}

Ref ScaledScores(Expansion &op, Ref query, Ref key) {
  const Shorthand n(op);
  const TypeId dtype = ScoresDType(op);
  const float stated = n.AttrOr("scale", 0.0F);
  const Ref scale = stated != 0 ? op.Number(stated, dtype)
                                : op.Op("Reciprocal", {op.Op("Sqrt", {op.Cast(n.Scalar(n.Size(query, 3)), dtype)})});
  return n.Mul(n.MatMul(query, n.Transpose(key, {0, 1, 3, 2})), scale);
}

Ref MixedValues(Expansion &op, Ref weights, Ref value) {
  const Shorthand n(op);
  const Ref y = SwapHeads(op, n.MatMul(weights, value));
  return op.Reshape(y, {op.Sizes(y, 0, 2), n.Mul(n.Size(y, 2), n.Size(y, 3))});
}

std::vector<Ref> ExpandProjectedAttention(Expansion &op) {
  const Shorthand n(op);
  return AttendProjected(op, n.Plus(n.MatMul(op[0], op[1]), 2));
}

std::vector<Ref> ExpandQAttention(Expansion &op) {
  const Shorthand n(op);
  const Ref sums = ProductOfCodes(op, op[0], op[1], "x_zero_point", "weights_zero_point");
  return AttendProjected(op, n.Add(n.Mul(op.Cast(sums, op.DType(3)), n.Mul(n.Scalar(op[3]), op[4])), op[2]));
}

std::vector<Ref> ExpandMultiHeadAttention(Expansion &op) {
  const Shorthand n(op);
  Projections parts = BiasedProjections(op);
  Projections present = parts;
  const size_t past = n.Named("past_key");
  const size_t told = n.Named("past_sequence_length");
  Ref filled = op.Ints({0});
  if (op.Has(past) && op.Has(told)) {
    filled = n.Int64(n.Flat(op[told]));
    const Ref added = n.Size(parts[1], 2);
    const Ref places = n.Unsqueeze(n.FromStart(n.Add(n.Count(added), filled), n.Size(op[past], 2)), {1});
    for (const size_t i : {1, 2}) {
      present[i] = op.Op("onnx.ScatterElements", {op[past + i - 1], n.Expand(places, {n.Shape(parts[i])}), parts[i]},
                         {{"axis", MakeValue<int64_t>(2)}});
      parts[i] = n.First(present[i], 2, n.Add(filled, added));
      if (const size_t table = n.Named("cache_indirection"); op.Has(table)) {
        parts[i] = AlongBeams(op, parts[i], table, filled);
      }
    }
  } else if (op.Has(past)) {
    RefuseIf(op, op.Flag("past_present_share_buffer"), "a shared buffer but no past_sequence_length");
    RefuseIf(op, op.Has(n.Named("cache_indirection")), "cache_indirection but no past_sequence_length");
    filled = n.Size(op[past], 2);
    for (const size_t i : {1, 2}) present[i] = parts[i] = n.Join({op[past + i - 1], parts[i]}, 2);
  }
  const auto [y, scores] = AttendMasked(op, parts, filled);
  return {y, present[1], present[2], scores};
}

}  // namespace mindspore::ops
