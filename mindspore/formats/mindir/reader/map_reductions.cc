// MindSpore's ops that combine or rank the elements along axes.

#include <array>
#include <cmath>

#include "formats/mindir/reader/op_call.h"

namespace mindspore::mindir::reader {
namespace {

constexpr std::string_view kKeepDims = "keep_dims keepdim";

/// Without `axes`, all are reduced. Narrow integers and bools are computed with in 64 bits.
Node Reduced(OpCall &op, std::string_view name, const Node &x, Argument axes, bool keep, bool skip = false) {
  const TypeId dtype = OpCall::DType(x);
  AnfNodePtrList operands = {OpCall::IsFloat(x) || DTypeBits(dtype) >= 32 ? x : op.Cast(x, kNumberTypeInt64)};
  if (op.Has(axes) && !(TypeOf(x).has_rank() && OpCall::Rank(x) == 0)) operands.push_back(op.SizesAt(axes));
  return op.Cast(op.Op(name, operands, {{"keep_dims", MakeValue(keep)}, {"skip_mode", MakeValue(skip)}}), dtype);
}

Result Reduce(OpCall &op) {
  return Reduced(op, op.target(), op[0], {1, "axis"}, op.Flag({2, kKeepDims}), op.Flag({3, "skip_mode"}));
}

Result ReduceTruth(OpCall &op) {
  return Reduced(op, op.target(), op.Cast(op[0], kNumberTypeBool), {1, "axis"}, op.Flag({2, kKeepDims}));
}

/// The input in the dtype asked for, which by default is int64 for all integers and bools.
Node Accumulated(OpCall &op, int dtype) {
  return op.Cast(op[0], op.DTypeAt(dtype, OpCall::IsFloat(op[0]) ? OpCall::DType(op[0]) : kNumberTypeInt64));
}

Result ReduceInDType(OpCall &op) { return Reduced(op, op.target(), Accumulated(op, 3), 1, op.Flag(2)); }

Node Norm(OpCall &op, double p, Argument axes, bool keep) {
  const Node x = op[0];
  if (p == 1 || p == 2) return Reduced(op, p == 1 ? "ReduceL1" : "ReduceL2", x, axes, keep);
  const Node size = op.Op("Abs", {x});
  if (std::isinf(p)) return Reduced(op, p > 0 ? "ReduceMax" : "ReduceMin", size, axes, keep);
  if (p == 0) return Reduced(op, "ReduceSum", op.Op("Sign", {size}), axes, keep);
  const Node sum = Reduced(op, "ReduceSum", op.Op("Pow", {size, op.NumberLike(p, x)}), axes, keep);
  return op.Op("Pow", {sum, op.NumberLike(1 / p, x)});
}

Result LpNorm(OpCall &op) {
  const Node norm = Norm(op, op.Real("p", 2), "axis", op.Flag("keep_dims"));
  return op.Op("Maximum", {norm, op.NumberLike(op.Real("epsilon", 1e-12), norm)});
}

/// The variance and the mean.
AnfNodePtrList Moments(OpCall &op, double correction) {
  const Node x = op[0];
  const Argument axes(1, "axis");
  const bool keep = op.Flag({3, kKeepDims});
  const Node mean = Reduced(op, "ReduceMean", x, axes, true);
  const Node squares = Reduced(op, "ReduceSumSquare", op.Op("Sub", {x, mean}), axes, keep);
  const bool has_axes = !op.Ints(axes, Integers()).empty();
  const Node sizes = has_axes ? op.Op("Gather", {op.Shape(x), op.SizesAt(axes), OpCall::Index(0)}) : op.Shape(x);
  const Node count = op.Cast(op.Op("ReduceProd", {sizes}), OpCall::DType(x));
  return {op.Op("onnx.Div", {squares, op.Op("Sub", {count, op.NumberLike(correction, x)})}),
          op.Reshape(mean, op.Shape(squares))};
}

template <bool kRoot, bool kWithMean>
Result Spread(OpCall &op) {
  AnfNodePtrList moments = Moments(op, op.Real({2, "unbiased"}, 1));
  if (kRoot) moments[0] = op.Op("Sqrt", {moments[0]});
  return kWithMean ? Result(moments) : Result(moments[0]);
}

Node Position(OpCall &op, const Node &x, int64_t axis, bool keep) {
  return op.Op(op.target(), {x}, {{"axis", MakeValue(axis)}, {"keepdims", MakeValue(keep)}});
}

Result ArgExtreme(OpCall &op) {
  return op.Cast(Position(op, op[0], op.Int({1, "axis"}, -1), false), op.DTypeAt({2, "output_type"}, kNumberTypeInt32));
}

Result ArgExtremeOfAny(OpCall &op) {
  if (op.Has(1)) return Position(op, op[0], op.Int(1), op.Flag(2));
  const Node position = Position(op, op.Reshape(op[0], OpCall::List({-1})), 0, false);
  return op.Flag(2) ? op.Reshape(position, OpCall::List(Integers(OpCall::Rank(op[0]), 1))) : position;
}

template <size_t kIndex>
Result ExtremeWithPosition(OpCall &op) {
  const bool keep = op.Flag({2, kKeepDims});
  AnfNodePtrList results(
    2, Reduced(op, op.target() == "onnx.ArgMax" ? "ReduceMax" : "ReduceMin", op[0], {1, "axis"}, keep));
  const bool is_narrow = op.RecordedDType(kIndex, kNumberTypeInt64) == kNumberTypeInt32;
  results[kIndex] =
    op.Cast(Position(op, op[0], op.Int({1, "axis"}), keep), is_narrow ? kNumberTypeInt32 : kNumberTypeInt64);
  return results;
}

Result Cumulative(OpCall &op) {
  return op.Op(op.target(), {op[0], op[1]},
               {{"exclusive", MakeValue(op.Flag({2, "exclusive"}))}, {"reverse", MakeValue(op.Flag({3, "reverse"}))}});
}

AnfNodePtrList Top(OpCall &op, const Node &count, int64_t axis, bool largest, TypeId index) {
  AnfNodePtrList results = op.Ops("onnx.TopK", 2, {op[0], op.Reshape(count, OpCall::List({1}))},
                                  {{"axis", MakeValue(axis)}, {"largest", MakeValue(largest)}});
  results[1] = op.Cast(results[1], index);
  return results;
}

AnfNodePtrList Sorted(OpCall &op, TypeId index) {
  const int64_t axis = op.Int({1, "axis"}, -1);
  return Top(op, op.Size(op[0], axis), axis, op.Flag({2, "descending"}), index);
}

constexpr auto kReductionMappings = std::to_array<Mapping>({
  {"ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin", Reduce},
  {"Max", Reduce, "ReduceMax"},
  {"Min", Reduce, "ReduceMin"},
  {"LogSumExp", Reduce, "ReduceLogSumExp"},
  {"ReduceAll", ReduceTruth, "ReduceMin"},
  {"ReduceAny Any AnyExt", ReduceTruth, "ReduceMax"},
  {"SumExt", ReduceInDType, "ReduceSum"},
  {"MeanExt", ReduceInDType, "ReduceMean"},
  {"ProdExt", ReduceInDType, "ReduceProd"},
  {"LpNorm", LpNorm},
  {"Norm LinalgVectorNorm LpNormV2", [](OpCall &op) -> Result { return Norm(op, op.Real(1, 2), 2, op.Flag(3)); }},
  {"Var", Spread<false, false>},
  {"VarMean", Spread<false, true>},
  {"Std", Spread<true, false>},
  {"StdMean ReduceStd", Spread<true, true>},
  {"Argmax", ArgExtreme, "onnx.ArgMax"},
  {"Argmin", ArgExtreme, "onnx.ArgMin"},
  {"ArgMaxExt", ArgExtremeOfAny, "onnx.ArgMax"},
  {"ArgMinExt", ArgExtremeOfAny, "onnx.ArgMin"},
  {"ArgMaxWithValue", ExtremeWithPosition<0>, "onnx.ArgMax"},
  {"ArgMinWithValue", ExtremeWithPosition<0>, "onnx.ArgMin"},
  {"MaxDim", ExtremeWithPosition<1>, "onnx.ArgMax"},
  {"MinDim", ExtremeWithPosition<1>, "onnx.ArgMin"},
  {"CumSum CumProd", Cumulative},
  {"CumsumExt", [](OpCall &op) -> Result { return op.Op("CumSum", {Accumulated(op, 2), op[1]}); }},
  {"TopK", [](OpCall &op) -> Result { return Top(op, op.SizesAt(1), -1, true, kNumberTypeInt32); }},
  {"TopkExt", [](OpCall &op) -> Result { return Top(op, op[1], op.Int(2, -1), op.Flag(3, true), kNumberTypeInt64); }},
  {"Sort", [](OpCall &op) -> Result { return Sorted(op, kNumberTypeInt32); }},
  {"SortExt", [](OpCall &op) -> Result { return Sorted(op, kNumberTypeInt64); }},
  {"ArgSort", [](OpCall &op) -> Result { return Sorted(op, kNumberTypeInt64)[1]; }},
  {"UnsortedSegmentSum", [](OpCall &op) -> Result { return op.Op(op.target(), {op[0], op[1], op[2]}); }},
});

}  // namespace

std::span<const Mapping> ReductionMappings() { return kReductionMappings; }

}  // namespace mindspore::mindir::reader
