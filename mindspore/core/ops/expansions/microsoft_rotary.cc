// Expansions of ONNX Runtime's rotary embeddings.

#include "ops/expansions/microsoft.h"

namespace mindspore::ops {
namespace {

/// Rotates operand 0 by tables of `[batch or 1, length, pairs]`.
Ref RotatedOperand(Expansion &op, Ref cos, Ref sin, Ref heads) {
  const Shorthand n(op);
  const bool flat = op.Rank(0) == 3;
  const std::vector<int64_t> axis = {flat ? 2 : 1};
  const Ref y = Rotated(op, flat ? WithHeads(op, op[0], heads) : op[0], n.Unsqueeze(cos, axis), n.Unsqueeze(sin, axis),
                        op.Flag("interleaved"));
  return flat ? op.Reshape(y, {n.Shape(op[0])}) : y;
}

}  // namespace

Ref Rotated(Expansion &op, Ref x, Ref cos, Ref sin, bool interleaved) {
  const Shorthand n(op);
  const Ref pairs = n.Size(cos, 3);
  const Ref width = n.Add(pairs, pairs);
  Ref part = n.First(x, 3, width);
  // Neighbours are the two halves of one more axis, so both layouts have the form that fusion knows.
  if (interleaved) part = op.Reshape(part, {op.Sizes(x, 0, 3), pairs, op.Ints({2})});
  const Ref half = interleaved ? op.Ints({1}) : pairs;
  const auto doubled = [&](Ref table) {
    if (interleaved) table = n.Unsqueeze(table, {4});
    return n.Join({table, table}, -1);
  };
  const Ref turned = n.Join({op.Op("Neg", {n.Cut(part, -1, half, n.Add(half, half))}), n.First(part, -1, half)}, -1);
  Ref y = n.Add(n.Mul(part, doubled(cos)), n.Mul(turned, doubled(sin)));
  if (interleaved) y = op.Reshape(y, {op.Sizes(x, 0, 3), width});
  return n.Join({y, n.Cut(x, 3, width, n.Size(x, 3))}, 3);
}

std::vector<Ref> ExpandRotaryByPositions(Expansion &op) {
  const Shorthand n(op);
  const auto rotated = op.Attr<int64_t>("rotary_embedding_dim");
  const Ref rows = n.Size(op[2], 0);
  const Ref pairs = rotated > 0 ? op.Ints({rotated / 2}) : n.Size(op[2], 1);
  const Ref steps = n.Count(n.Size(op[0], op.Rank(0) - 2));
  const Ref positions = n.FromStart(op.Rank(1) == 2 ? op[1] : n.Unsqueeze(n.Add(steps, n.Scalar(op[1])), {0}), rows);
  const auto table = [&](size_t i) {
    // A table that is wider than what is rotated is read as if its rows were that narrow.
    const Ref narrow = rotated > 0 ? op.Reshape(n.First(n.Flat(op[i]), 0, n.Mul(rows, pairs)), {rows, pairs}) : op[i];
    return n.Gather(narrow, positions, 0);
  };
  const Ref heads =
    rotated > 0 ? op.Ints({op.Attr<int64_t>("num_heads")}) : n.Div(n.Size(op[0], op.Rank(0) - 1), n.Add(pairs, pairs));
  return {RotatedOperand(op, table(2), table(3), heads)};
}

std::vector<Ref> ExpandMultimodalRotary(Expansion &op) {
  const Shorthand n(op);
  const std::span<const int64_t> sections = op.op().IntsAttr("mrope_section");
  const Ref pairs = n.Size(op[2], 1);
  const Ref columns = n.Count(pairs);
  // Which of time, height and width gives each column its position.
  Ref source = n.Zeros(pairs, kNumberTypeInt64);
  for (const int64_t i : {1, 2}) {
    const Ref third = n.Div(columns, n.Int(3));
    const Ref taken =
      op.Attr<int64_t>("mrope_layout") == 0
        ? n.AtMost(n.Int(sections[0] + (i - 1) * sections[1]), columns)
        : n.And(n.Equal(columns, n.Add(n.Mul(third, n.Int(3)), n.Int(i))), n.Less(third, n.Int(sections[i])));
    source = n.Where(taken, n.Int(i), source);
  }
  const Ref positions = n.FromStart(n.Transpose(n.Gather(op[1], source, 0), {1, 2, 0}), n.Size(op[2], 0));
  const Ref places = n.Add(n.Mul(positions, pairs), columns);
  const auto table = [&](size_t i) {
    return n.Mul(n.Gather(n.Flat(op[i]), places, 0), op.Number(n.AttrOr("scale", 1.0F)));
  };
  return {RotatedOperand(op, table(2), table(3), op.Ints({op.Attr<int64_t>("num_heads")}))};
}

}  // namespace mindspore::ops
