// Expansions of attention and of the other layers of language models.

#include <limits>
#include <optional>

#include "ops/backward.h"
#include "ops/expansion.h"
#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Ref Length(Expansion &op, Ref value, int64_t axis) { return op.Sizes(value, axis, axis + 1); }

Ref Index(Expansion &op, int64_t value) { return op.Op("Reshape", {op.Ints({value}), op.Ints({})}); }

/// The integers below `count`, which is a list of one.
Ref Positions(Expansion &op, Ref count) {
  return op.Op("onnx.Range", {Index(op, 0), op.Op("Reshape", {count, op.Ints({})}), Index(op, 1)});
}

Ref Unsqueezed(Expansion &op, Ref value, const std::vector<int64_t> &axes) {
  return op.Op("onnx.Unsqueeze", {value, op.Ints(axes)});
}

Ref Joined(Expansion &op, const std::vector<Ref> &parts, int64_t axis) {
  return op.Op("Concat", parts, {{"axis", MakeValue(axis)}});
}

Ref Sliced(Expansion &op, Ref value, int64_t axis, Ref start, Ref end, int64_t step = 1) {
  return op.Op("onnx.Slice", {value, start, end, op.Ints({axis}), op.Ints({step})});
}

/// Operand `i`, `[batch, length, heads * size]`, with an axis for the heads, which the attribute `counter` counts.
Ref SplitHeads(Expansion &op, size_t i, std::string_view counter) {
  const Ref heads = op.Ints({op.Attr<int64_t>(counter)});
  return op.Reshape(op[i], {op.Sizes(op[i], 0, 2), heads, op.Op("onnx.Div", {Length(op, op[i], 2), heads})});
}

class Attender {
 public:
  explicit Attender(Expansion &op)
      : op_(op),
        query_(HeadsFirst(kQuery, "q_num_heads")),
        key_(WithPast(kKey, kPastKey)),
        value_(WithPast(kValue, kPastValue)),
        keys_(Length(op, key_, 2)) {}

  std::vector<Ref> Run() {
    const Ref products = PerKeyHead(op_.Op("Mul", {query_, Scale()}), Permuted(op_, key_, {0, 1, 3, 2}));
    const Ref capped = Capped(products);
    const std::optional<Ref> bias = Bias();
    const auto biased = [&](std::optional<Ref> term) { return term ? op_.Op("Add", {capped, *term}) : capped; };

    // A query that sees no key gives zeros. Its bias is dropped, so that neither values nor gradients become NaN.
    std::optional<Ref> blind;
    if (bias && (op_.Has(kMask) || op_.Has(kKeyCounts) || op_.Attr<int64_t>("left_window_size") >= 0)) {
      blind = op_.Op("Equal", {op_.Reduce("ReduceMax", *bias, op_.Ints({-1})), op_.Number(-kInfinity)});
    }
    const auto seen = [&](Ref value) { return blind ? op_.Op("Where", {*blind, op_.Number(0), value}) : value; };
    const Ref weights = Softmax(biased(bias ? std::optional(seen(*bias)) : std::nullopt));

    Ref y = seen(PerKeyHead(weights, op_.Cast(value_, op_.DType(kQuery))));
    if (op_.Rank(kQuery) == 3) {
      const Ref width = op_.Op("Mul", {Length(op_, y, 1), Length(op_, y, 3)});
      y = op_.Reshape(Permuted(op_, y, {0, 2, 1, 3}), {op_.Sizes(op_[kQuery], 0, 2), width});
    }
    if (op_.op().result_count() < 4) return {y, key_, value_};
    const auto stage = op_.Attr<int64_t>("qk_matmul_output_mode");
    return {y, key_, value_, stage == 0 ? products : stage == 1 ? capped : stage == 2 ? biased(bias) : seen(weights)};
  }

 private:
  enum Operand : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

  Ref HeadsFirst(size_t i, std::string_view counter) {
    return op_.Rank(i) == 4 ? op_[i] : Permuted(op_, SplitHeads(op_, i, counter), {0, 2, 1, 3});
  }

  Ref WithPast(size_t i, size_t past) {
    const Ref now = HeadsFirst(i, "kv_num_heads");
    return op_.Has(past) ? Joined(op_, {op_[past], now}, 2) : now;
  }

  Ref Scale() {
    if (op_.op().HasAttr("scale")) return op_.Number(op_.Attr<float>("scale"));
    return op_.Op("Reciprocal", {op_.Op("Sqrt", {op_.Cast(Length(op_, query_, 3), op_.DType(kQuery))})});
  }

  /// `rows @ shared`. The query heads of a group become further rows, so what they share need not be repeated.
  Ref PerKeyHead(Ref rows, Ref shared) {
    const Ref group = op_.Op("onnx.Div", {Length(op_, rows, 1), Length(op_, shared, 1)});
    const Ref height = op_.Op("Mul", {group, Length(op_, rows, 2)});
    const Ref stacked = op_.Reshape(rows, {op_.Sizes(shared, 0, 2), height, Length(op_, rows, 3)});
    return op_.Reshape(op_.Op("onnx.MatMul", {stacked, shared}), {op_.Sizes(rows, 0, 3), Length(op_, shared, 3)});
  }

  Ref Capped(Ref scores) {
    const auto cap = op_.Attr<float>("softcap");
    if (cap <= 0) return scores;
    return op_.Op("Mul", {op_.Op("Tanh", {op_.Op("onnx.Div", {scores, op_.Number(cap)})}), op_.Number(cap)});
  }

  Ref Softmax(Ref scores) {
    if (!op_.op().HasAttr("softmax_precision")) return op_.Op("Softmax", {scores});
    return op_.Cast(op_.Op("Softmax", {op_.Cast(scores, op_.Attr<TypeId>("softmax_precision"))}), op_.DType(kQuery));
  }

  Ref Barring(Ref allowed, Ref bias) { return op_.Op("Where", {allowed, bias, op_.Number(-kInfinity)}); }

  Ref MaskAsBias() {
    const Ref bias = op_.DType(kMask) == kNumberTypeBool ? Barring(op_[kMask], op_.Number(0))
                                                         : op_.Cast(op_[kMask], op_.DType(kQuery));
    const int64_t rank = op_.Rank(kMask);
    if (rank == 0) return Unsqueezed(op_, bias, {0});
    if (op_.Flag("broadcast_mask")) return bias;
    const Ref missing = op_.Op("Sub", {keys_, Length(op_, bias, rank - 1)});
    const Ref pads = op_.Op("Concat", {op_.Ints(std::vector<int64_t>(2 * rank - 1, 0)), missing});
    return op_.Op("onnx.Pad", {bias, pads, op_.Number(-kInfinity)});
  }

  /// What is added to the scores: the mask, and minus infinity for the keys that a query must not see.
  std::optional<Ref> Bias() {
    std::optional<Ref> bias = op_.Has(kMask) ? std::optional(MaskAsBias()) : std::nullopt;
    const auto allow = [&](Ref allowed) { bias = Barring(allowed, bias ? *bias : op_.Number(0)); };
    const auto counts = [&] { return Unsqueezed(op_, op_[kKeyCounts], {1, 2, 3}); };
    const auto behind = op_.Attr<int64_t>("left_window_size");
    const int64_t ahead = op_.Flag("is_causal") ? 0 : op_.Attr<int64_t>("right_window_size");
    if (behind >= 0 || ahead >= 0) {
      const Ref queries = Length(op_, query_, 2);
      Ref places = Unsqueezed(op_, Positions(op_, queries), {1});
      if (op_.Has(kPastKey)) places = op_.Op("Add", {places, Length(op_, op_[kPastKey], 2)});
      if (op_.Has(kKeyCounts)) places = op_.Op("Add", {places, op_.Op("Sub", {counts(), queries})});
      const Ref lead = op_.Op("Sub", {Positions(op_, keys_), places});
      if (behind >= 0) allow(op_.Op("GreaterEqual", {lead, op_.Ints({-behind})}));
      if (ahead >= 0) allow(op_.Op("LessEqual", {lead, op_.Ints({ahead})}));
    }
    if (op_.Has(kKeyCounts)) allow(op_.Op("Less", {Positions(op_, keys_), counts()}));
    return bias;
  }

  Expansion &op_;
  /// All three are `[batch, heads, length, size]`.
  Ref query_;
  Ref key_;
  Ref value_;
  Ref keys_;
};

}  // namespace

std::vector<Ref> ExpandAttention(Expansion &op) { return Attender(op).Run(); }

std::vector<Ref> ExpandRotaryEmbedding(Expansion &op) {
  const bool packed = op.Rank(0) == 3;
  const Ref x = packed ? SplitHeads(op, 0, "num_heads") : op[0];
  const auto table = [&](size_t i) {
    return Unsqueezed(op, op.Has(3) ? op.Op("Gather", {op[i], op[3], Index(op, 0)}) : op[i], {packed ? 2 : 1});
  };
  const Ref cos = table(1);
  const Ref sin = table(2);
  const Ref pairs = Length(op, cos, 3);
  const Ref width = op.Op("Add", {pairs, pairs});
  const bool interleaved = op.Flag("interleaved");
  const Ref first = Sliced(op, x, 3, op.Ints({0}), interleaved ? width : pairs, interleaved ? 2 : 1);
  const Ref second = Sliced(op, x, 3, interleaved ? op.Ints({1}) : pairs, width, interleaved ? 2 : 1);
  std::vector<Ref> parts = {op.Op("Sub", {op.Op("Mul", {first, cos}), op.Op("Mul", {second, sin})}),
                            op.Op("Add", {op.Op("Mul", {first, sin}), op.Op("Mul", {second, cos})})};
  if (interleaved) {
    for (Ref &part : parts) part = Unsqueezed(op, part, {4});
    parts = {op.Reshape(Joined(op, parts, 4), {op.Sizes(x, 0, 3), width})};
  }
  if (op.Attr<int64_t>("rotary_embedding_dim") != 0) parts.push_back(Sliced(op, x, 3, width, Length(op, x, 3)));
  return {op.Reshape(Joined(op, parts, 3), {op.Sizes(op[0], 0, op.Rank(0))})};
}

std::vector<Ref> ExpandTensorScatter(Expansion &op) {
  const int64_t rank = op.Rank(0);
  const auto stated = op.Attr<int64_t>("axis");
  const int64_t axis = stated < 0 ? stated + rank : stated;
  Ref places = op.Op("onnx.Unsqueeze", {Positions(op, Length(op, op[1], axis)), op.Axes(1, rank - axis)});
  if (op.Has(2)) places = op.Op("Add", {places, op.Op("onnx.Unsqueeze", {op[2], op.Axes(1, rank)})});
  if (op.op().StringAttr("mode") == "circular") {
    places = op.Op("onnx.Mod", {places, op.Op("Maximum", {Length(op, op[0], axis), op.Ints({1})})});
  }
  places = op.Op("onnx.Expand", {places, op.Sizes(op[1], 0, rank)});
  return {op.Op("onnx.ScatterElements", {op[0], places, op[1]}, {{"axis", MakeValue(axis)}})};
}

std::vector<Ref> ExpandCausalConv(Expansion &op) {
  const Ref length = Length(op, op[0], 2);
  const Ref taps = Length(op, op[1], 2);
  const Ref dilation = op.Ints({op.Attr<int64_t>("dilation")});
  const Ref reach = op.Op("Mul", {op.Op("Sub", {taps, op.Ints({1})}), dilation});
  const Ref past =
    op.Has(3) ? op[3] : op.Op("onnx.Expand", {op.Number(0), op.Op("Concat", {op.Sizes(op[0], 0, 2), reach})});
  const Ref history = Joined(op, {past, op[0]}, 2);
  // `onnx.Conv` would need the number of channels as an attribute, and takes no empty input.
  const Ref offsets = Unsqueezed(op, op.Op("Mul", {Positions(op, taps), dilation}), {1});
  const Ref windows = op.Op("Gather", {history, op.Op("Add", {offsets, Positions(op, length)}), Index(op, 2)});
  Ref y = op.Op("onnx.Squeeze", {op.Op("onnx.MatMul", {op[1], windows}), op.Ints({2})});
  if (op.Has(2)) y = op.Op("Add", {y, Unsqueezed(op, op[2], {1})});
  if (op.op().StringAttr("activation") != "none") y = op.Op("onnx.Swish", {y});
  return {y, Sliced(op, history, 2, length, Length(op, history, 2))};
}

std::vector<Ref> ExpandGeGlu(Expansion &op) {
  return {op.Op("Mul", {op.Op("onnx.Gelu", {op[0]}, AttrsOf(op.op())), op[1]})};
}

std::vector<Ref> ExpandSwiGlu(Expansion &op) {
  return {op.Op("Mul", {op.Op("onnx.Swish", {op[0]}, AttrsOf(op.op())), op[1]})};
}

std::vector<Ref> ExpandGroupedMatMul(Expansion &op) {
  const auto chosen = [&](Ref table) { return op.Op("Gather", {table, op[2], Index(op, 0)}); };
  const Ref weights = chosen(op.Flag("transpose_b") ? Permuted(op, op[1], {0, 2, 1}) : op[1]);
  const Ref y = op.Op("onnx.Squeeze", {op.Op("onnx.MatMul", {Unsqueezed(op, op[0], {1, 2}), weights}), op.Ints({2})});
  return {op.Has(3) ? op.Op("Add", {y, chosen(op[3])}) : y};
}

}  // namespace mindspore::ops
