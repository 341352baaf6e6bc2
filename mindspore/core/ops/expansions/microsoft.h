#pragma once

// What the expansions of ONNX Runtime's ops share.

#include <fmt/format.h>

#include <string_view>
#include <utility>
#include <vector>

#include "ops/expansions/notation.h"
#include "ops/fused.h"
#include "ops/rule_list.h"

namespace mindspore::ops {

class Shorthand : public Notation {
 public:
  explicit Shorthand(Expansion &op) : Notation(op), op_(op) {}

  /// The position of the operand with this name. `op.Has` is false for it if the op declares none.
  size_t Named(std::string_view name) const {
    const std::vector<Port> &ports = op_.op().def().operands;
    return std::ranges::find(ports, name, &Port::name) - ports.begin();
  }
  template <typename T>
  T AttrOr(std::string_view name, T otherwise) const {
    return op_.op().HasAttr(name) ? op_.Attr<T>(name) : std::move(otherwise);
  }
  /// Operand `i`, or what stands for one that is left out.
  Ref Optional(size_t i) const { return op_.Has(i) ? op_[i] : op_.builder().Constant(kNone); }
  /// `x` plus operand `i`, if that is given.
  Ref Plus(Ref x, size_t i) const { return op_.Has(i) ? Add(x, op_[i]) : x; }

  Ref Min(Ref a, Ref b) const { return op_.Op("Minimum", {a, b}); }
  Ref AtMost(Ref a, Ref b) const { return op_.Op("LessEqual", {a, b}); }
  Ref And(Ref a, Ref b) const { return op_.Op("LogicalAnd", {a, b}); }
  Ref Float32(Ref value) const { return op_.Cast(value, kNumberTypeFloat32); }
  Ref MatMul(Ref a, Ref b) const { return op_.Op("onnx.MatMul", {a, b}); }
  Ref Squeeze(Ref value, int64_t axis) const { return op_.Op("onnx.Squeeze", {value, op_.Ints({axis})}); }
  Ref Join(const std::vector<Ref> &parts, int64_t axis) const {
    return op_.Op("Concat", parts, {{"axis", MakeValue(axis)}});
  }
  /// A slice between two lists of one.
  Ref Cut(Ref value, int64_t axis, Ref first, Ref end) const {
    return op_.Op("onnx.Slice", {value, first, end, op_.Ints({axis})});
  }
  Ref First(Ref value, int64_t axis, Ref count) const { return Cut(value, axis, op_.Ints({0}), count); }
  Ref Expand(Ref value, const std::vector<Ref> &sizes) const { return op_.Op("onnx.Expand", {value, Join(sizes, 0)}); }
  Ref Elements(Ref value, Ref indices, int64_t axis) const {
    return op_.Op("onnx.GatherElements", {value, indices}, {{"axis", MakeValue(axis)}});
  }
  /// Indices for an axis of `size`, of which the negative ones are out of range instead of counting from the end.
  Ref FromStart(Ref indices, Ref size) const {
    return Where(Less(indices, Int(0)), Sub(indices, Scalar(size)), indices);
  }
  /// Repeats each entry of axis 1 of a value of rank 4 in turn, until there are `count`.
  Ref RepeatHeads(Ref value, Ref count) const {
    const Ref matrix = op_.Sizes(value, 2, 4);
    const Ref repeated = Expand(Unsqueeze(value, {2}), {op_.Sizes(value, 0, 2), Div(count, Size(value, 1)), matrix});
    return op_.Reshape(repeated, {Size(value, 0), count, matrix});
  }

  /// Moves the last of `rank` axes to the second place, or back.
  Ref MoveChannels(Ref x, int64_t rank, bool to_front) const {
    std::vector<int64_t> axes = {0};
    for (int64_t i = 0; i < rank - 1; ++i) axes.push_back(1 + (i + (to_front ? rank - 2 : 1)) % (rank - 1));
    return Permuted(op_, x, axes);
  }

  /// The codes of `bits` each that the last of `rank` axes holds in bytes, lowest first.
  Ref Unpacked(Ref bytes, int64_t rank, int64_t bits) const {
    if (bits == 8) return bytes;
    std::vector<int64_t> shifts;
    for (int64_t shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
    const Ref shifted =
      op_.Op("onnx.BitShift", {Unsqueeze(bytes, {rank}), op_.Cast(op_.Ints(shifts), kNumberTypeUInt8)},
             {{"direction", MakeValue("RIGHT")}});
    return op_.Reshape(op_.Op("BitwiseAnd", {shifted, op_.Number((1 << bits) - 1, kNumberTypeUInt8)}),
                       {op_.Sizes(bytes, 0, rank - 1), Mul(Size(bytes, rank - 1), op_.Ints({8 / bits}))});
  }

 private:
  Expansion &op_;
};

/// Turns down a use that checks, but that the expansion does not cover.
inline void RefuseIf(const Expansion &op, bool applies, std::string_view what) {
  if (applies)
    throw ValueError(fmt::format("primir can check {}, but not compute it with {}", op.op().def().name, what));
}

/// The integer product of `a` and `b` less their zero points, which are the operands with these names.
Ref ProductOfCodes(Expansion &op, Ref a, Ref b, std::string_view a_zero_point, std::string_view b_zero_point);

/// Turns the first `2 * pairs` elements of each head of `x`, of rank 4. The tables broadcast against one half of those.
Ref Rotated(Expansion &op, Ref x, Ref cos, Ref sin, bool interleaved);

/// `[batch, length, heads * size]` as `[batch, length, heads, size]`.
Ref WithHeads(Expansion &op, Ref x, Ref heads);

/// `[batch, length, heads, size]` as `[batch, heads, length, size]`, or back.
inline Ref SwapHeads(Expansion &op, Ref x) { return Permuted(op, x, {0, 2, 1, 3}); }

/// The products of queries and keys, both with their heads first, times the attribute `scale` or its default.
Ref ScaledScores(Expansion &op, Ref query, Ref key);

/// `weights @ value`, with the heads side by side.
Ref MixedValues(Expansion &op, Ref weights, Ref value);

}  // namespace mindspore::ops
