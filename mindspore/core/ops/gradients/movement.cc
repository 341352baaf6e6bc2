// Gradients of the ops that move elements without changing them.

#include <fmt/format.h>

#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

Ref Int(Backward &op, int64_t value) { return op.Number(static_cast<double>(value), kNumberTypeInt64); }
Ref Flat(Backward &op, Ref value) { return op.Op("Reshape", {value, op.Ints({-1})}); }

std::vector<Ref> Operands(const Backward &op, Ref omitted) {
  std::vector<Ref> operands;
  operands.reserve(op.size());
  for (size_t i = 0; i < op.size(); ++i) operands.push_back(op.Has(i) ? op[i] : omitted);
  return operands;
}

std::vector<Ref> Grads(Backward &op) {
  std::vector<Ref> gradients;
  gradients.reserve(op.result_count());
  for (size_t i = 0; i < op.result_count(); ++i) gradients.push_back(op.Grad(i));
  return gradients;
}

/// Applies the op to the positions of the elements, which shows where each element of the result comes from.
void GiveByPositions(Backward &op, std::vector<Ref> operands) {
  const Ref positions = op.Op("onnx.Range", {Int(op, 0), op.Op("onnx.Size", {op[0]}), Int(op, 1)});
  operands[0] = op.ReshapeLike(positions, op[0]);
  const Ref sources = Flat(op, op.Op(op.op().def().name, operands, op.Attrs()));
  const Ref sums = op.Op("onnx.ScatterElements", {op.ZerosLike(positions, op.DType(0)), sources, Flat(op, op.Grad())},
                         {{"reduction", MakeValue("add")}});
  op.Give(0, op.ReshapeLike(sums, op[0]));
}

void Scatter(Backward &op, std::string_view gather, const AttrMap &gather_attrs) {
  const std::string_view reduction = op.op().StringAttr("reduction");
  if (reduction == "max" || reduction == "min") {
    // Equal extremes share the gradient.
    const auto gathered = [&](Ref value) { return op.Op(gather, {value, op[1]}, gather_attrs); };
    const Ref kept = op.Cast(op.Op("Equal", {op[0], op.Result()}), op.DType(0));
    const Ref taken = op.Cast(op.Op("Equal", {op[2], gathered(op.Result())}), op.DType(0));
    AttrMap adding = op.Attrs();
    adding["reduction"] = MakeValue("add");
    const Ref share = op.Div(op.Grad(), op.Op(op.op().def().name, {kept, op[1], taken}, adding));
    op.Give(0, op.Mul(kept, share));
    return op.Give(2, op.Mul(taken, gathered(share)));
  }
  if (reduction != "none" && reduction != "add") {
    Backward::Refuse(fmt::format("the reduction '{}' has no gradient; 'none', 'add', 'max' and 'min' have", reduction));
  }
  const Ref zeros = op.ZerosLike(op[2], op.DType(2));
  op.Give(0, reduction == "add" ? op.Grad() : op.Op(op.op().def().name, {op.Grad(), op[1], zeros}, op.Attrs()));
  op.Give(2, op.Op(gather, {op.Grad(), op[1]}, gather_attrs));
}

}  // namespace

void GradientOfReshape(Backward &op) { op.Give(0, op.ReshapeLike(op.Grad(), op[0])); }

void GradientOfSumLike(Backward &op) { op.Give(0, op.ExpandLike(op.Grad(), op[0])); }

void GradientOfSelection(Backward &op) { GiveByPositions(op, Operands(op, op.Omitted())); }

void GradientOfTranspose(Backward &op) {
  if (!op.Has(1)) return op.Give(0, op.Op("Transpose", {op.Grad()}));
  const std::optional<IntVector> &perm = op.KnownInts(1);
  if (!perm) return GradientOfSelection(op);
  std::vector<int64_t> inverse(perm->size());
  for (int64_t i = 0; i < op.Rank(0); ++i) inverse[((*perm)[i] + op.Rank(0)) % op.Rank(0)] = i;
  op.Give(0, op.Op("Transpose", {op.Grad(), op.Ints(inverse)}));
}

void GradientOfTile(Backward &op) {
  if (op.Rank(0) == 0) return op.Give(0, op.Grad());
  // Each axis is split into the copies and the original.
  const Ref sizes =
    op.Op("Pack", {op.Cast(op[1], kNumberTypeInt64), op.ShapeOf(op[0])}, {{"axis", MakeValue<int64_t>(1)}});
  std::vector<int64_t> copies;
  copies.reserve(op.Rank(0));
  for (int64_t axis = 0; axis < op.Rank(0); ++axis) copies.push_back(2 * axis);
  op.Give(0, op.Op("ReduceSum", {op.Op("Reshape", {op.Grad(), Flat(op, sizes)}), op.Ints(copies)}));
}

void GradientOfConcat(Backward &op) {
  const int64_t axis = (op.Attr<int64_t>("axis") + op.Rank(0)) % op.Rank(0);
  Ref start = op.Ints({0});
  for (size_t i = 0; i < op.size(); ++i) {
    const Ref end = op.Add(start, op.Sizes(op[i], axis, axis + 1));
    op.Give(i, op.ReshapeLike(op.Op("onnx.Slice", {op.Grad(), start, end, op.Ints({axis})}), op[i]));
    start = end;
  }
}

void GradientOfUnstack(Backward &op) {
  op.Give(0, op.Op("Pack", Grads(op), {{"axis", MakeValue(op.Attr<int64_t>("axis"))}}));
}

void GradientOfSplit(Backward &op) {
  op.Give(0, op.ReshapeLike(op.Op("Concat", Grads(op), {{"axis", MakeValue(op.Attr<int64_t>("axis"))}}), op[0]));
}

void GradientOfSlice(Backward &op) {
  const std::optional<IntVector> steps = op.Has(4) ? op.KnownInts(4) : IntVector();
  const Dim count = op.Dims(1)[0];
  if (!steps || std::ranges::count(*steps, 1) != std::ssize(*steps) || !count.is_static())
    return GradientOfSelection(op);
  // A block without gaps is padded back.
  const Ref axes = op.Has(3) ? op[3] : op.Axes(0, count.value());
  const auto sizes_of = [&](Ref value) { return op.Op("Gather", {op.ShapeOf(value), axes, Int(op, 0)}); };
  const Ref sizes = sizes_of(op[0]);
  const Ref start = op.Cast(op[1], kNumberTypeInt64);
  const Ref wrapped = op.Add(start, op.Where(op.Op("Less", {start, Int(op, 0)}), sizes, Int(op, 0)));
  const Ref before = op.Op("Minimum", {op.Op("Maximum", {wrapped, Int(op, 0)}), sizes});
  const Ref pads = op.Op("Concat", {before, op.Sub(op.Sub(sizes, before), sizes_of(op.Grad()))});
  op.Give(0, op.ReshapeLike(op.Op("onnx.Pad", {op.Grad(), pads, op.Omitted(), axes}), op[0]));
}

void GradientOfPad(Backward &op) {
  const Ref axes = op.Has(3) ? op[3] : op.Omitted();
  if (op.op().StringAttr("mode") != "constant") return GiveByPositions(op, {op[0], op[1], op.Omitted(), axes});
  op.Give(0, op.ReshapeLike(op.Op("onnx.Pad", {op.Grad(), op.Neg(op[1]), op.Omitted(), axes}), op[0]));
  if (!op.Needs(2)) return;
  const Ref border = op.Op("onnx.Pad", {op.ZerosLike(op[0], op.DType(0)), op[1], op.Number(1), axes});
  op.Give(2, op.ReshapeLike(op.Op("ReduceSum", {op.Mul(op.Grad(), border)}), op[2]));
}

void GradientOfTrilu(Backward &op) {
  op.Give(0, op.Op("onnx.Trilu", {op.Grad(), op.Has(1) ? op[1] : op.Omitted()}, op.Attrs()));
}

void GradientOfGatherElements(Backward &op) {
  op.Give(0, op.Op("onnx.ScatterElements", {op.ZerosLike(op[0], op.DType(0)), op[1], op.Grad()},
                   {{"axis", MakeValue(op.Attr<int64_t>("axis"))}, {"reduction", MakeValue("add")}}));
}

void GradientOfScatterElements(Backward &op) {
  Scatter(op, "onnx.GatherElements", {{"axis", MakeValue(op.Attr<int64_t>("axis"))}});
}

void GradientOfScatterNd(Backward &op) { Scatter(op, "onnx.GatherND", {}); }

void GradientOfUnsortedSegmentSum(Backward &op) {
  op.Give(0, op.Op("EmbeddingLookup", {op.Grad(), op[1], Int(op, 0)}));
}

}  // namespace mindspore::ops
