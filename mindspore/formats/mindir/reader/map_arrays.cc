// MindSpore's ops that make, reshape, join, cut and index tensors.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "formats/mindir/reader/op_call.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

constexpr int64_t kMaxParts = 1 << 16;

Node Filled(OpCall &op, const Node &value, TypeId dtype, const Node &shape) {
  return op.Expand(op.Cast(value, dtype), shape);
}

template <int kValue>
Result FillShape(OpCall &op) {
  return op.Expand(op.Number(kValue, op.DTypeAt(1, kNumberTypeFloat32)), op.SizesAt(0));
}

template <int kValue>
Result FillLike(OpCall &op) {
  return op.Expand(op.Number(kValue, op.DTypeAt(1, OpCall::DType(op[0]))), op.Shape(op[0]));
}

template <int kValue>
Result FillNew(OpCall &op) {
  return op.Expand(op.Number(kValue, op.DTypeAt(2, OpCall::DType(op[0]))), op.SizesAt(1));
}

Result Range(OpCall &op) {
  const Node range = op.Op("onnx.Range", op.Promoted({op.Get(0), op.Get(1), op.Get(2)}));
  return op.name() == "Arange" ? op.Cast(range, op.DTypeAt(3, OpCall::DType(range))) : range;
}

Result LinSpace(OpCall &op) {
  const Node start = op.AsFloat(op[0]);
  const TypeId dtype = OpCall::DType(start);
  const Node count = op.Cast(op[2], kNumberTypeInt64);
  const Node gaps = op.Op("Maximum", {op.Op("Sub", {count, OpCall::Index(1)}), OpCall::Index(1)});
  const Node step = op.Op("onnx.Div", {op.Op("Sub", {op.Cast(op[1], dtype), start}), op.Cast(gaps, dtype)});
  return op.Cast(op.Op("Add", {start, op.Op("Mul", {op.Cast(op.Count(count), dtype), step})}), op.DTypeAt(3, dtype));
}

Result Eye(OpCall &op) {
  return op.Cast(op.Op("Equal", {op.Unsqueeze(op.Count(op[0]), 1), op.Count(op[1])}),
                 op.DTypeAt(2, kNumberTypeFloat32));
}

Result Meshgrid(OpCall &op) {
  const Terms vectors = op.Items(0);
  std::vector<size_t> axes(vectors.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() > 1 && op.Choice({1, "indexing"}, {"ij", "xy"}, "xy") == "xy") std::swap(axes[0], axes[1]);
  AnfNodePtrList sizes;
  for (const size_t axis : axes) sizes.push_back(op.Shape(NodeOf(*vectors[axis])));
  const Node shape = op.Concat(sizes);
  AnfNodePtrList grids;
  for (size_t i = 0; i < axes.size(); ++i) {
    Integers along(axes.size(), 1);
    along[axes[i]] = -1;
    grids.push_back(op.Expand(op.Reshape(NodeOf(*vectors[i]), OpCall::List(along)), shape));
  }
  return grids;
}

Result FlattenRange(OpCall &op) {
  if (OpCall::Rank(op[0]) == 0) return op.Unsqueeze(op[0], 0);
  const int64_t first = OpCall::Axis(op[0], op.Int(1, 0));
  const int64_t end = OpCall::Axis(op[0], op.Int(2, -1)) + 1;
  const Node merged = op.Op("ReduceProd", {op.Shape(op[0], first, end)}, {{"keep_dims", MakeValue(true)}});
  return op.Reshape(op[0], op.Concat({op.Shape(op[0], 0, first), merged, op.Shape(op[0], end, kToEnd)}));
}

/// An axis that is known not to have size 1 stays.
Result Squeeze(OpCall &op) {
  Integers axes = op.Ints({1, "axis"}, Integers());
  if (axes.empty()) return op.Op("onnx.Squeeze", {op[0]});
  std::erase_if(axes, [&](int64_t axis) {
    const Dim size = TypeOf(op[0]).dims()[OpCall::Axis(op[0], axis)];
    return size.is_static() && size.value() != 1;
  });
  return axes.empty() ? op[0] : op.Op("onnx.Squeeze", {op[0], OpCall::List(axes)});
}

Result SwapAxes(OpCall &op) {
  Integers order(OpCall::Rank(op[0]));
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[OpCall::Axis(op[0], op.Int(1))], order[OpCall::Axis(op[0], op.Int(2))]);
  return op.Op("Transpose", {op[0], OpCall::List(order)});
}

/// The shorter of the shape and the multiples is filled up with ones in front.
Result Tile(OpCall &op) {
  Node x = op[0];
  Node multiples = op.SizesAt(1);
  const int64_t extra = OpCall::FixedSize(multiples, 0) - OpCall::Rank(x);
  if (std::abs(extra) > static_cast<int64_t>(abstract::kMaxRank)) throw ValueError("there are too many multiples");
  const Node ones = OpCall::List(Integers(std::abs(extra), 1));
  if (extra > 0) x = op.Reshape(x, op.Concat({ones, op.Shape(x)}));
  if (extra < 0) multiples = op.Concat({ones, multiples});
  return op.Op("Tile", {x, multiples});
}

/// A -1 keeps the size, as a 1 does in broadcasting.
Result BroadcastTo(OpCall &op) {
  if (std::optional<Integers> sizes = KnownIntegers(*op.Get({1, "shape"}))) {
    std::ranges::replace(*sizes, -1, 1);
    return op.Expand(op[0], OpCall::List(*sizes));
  }
  return op.Expand(op[0], op.Op("Abs", {op.SizesAt({1, "shape"})}));
}

Result Join(OpCall &op) {
  return op.Op(op.target(), op.Promoted(op.Items(0)), {{"axis", MakeValue(op.Int({1, "axis"}, 0))}});
}

size_t PartCount(int64_t count) {
  if (count < 1 || count > kMaxParts) throw ValueError(fmt::format("it cannot give {} parts", count));
  return count;
}

Result Split(OpCall &op) {
  return op.Ops("onnx.Split", PartCount(op.Int({2, "output_num"})), {op[0]},
                {{"axis", MakeValue(op.Int({1, "axis"}, 0))}});
}

AnfNodePtrList SplitInto(OpCall &op, const Node &sizes) {
  return op.Ops("onnx.Split", PartCount(OpCall::FixedSize(sizes, 0)), {op[0], sizes},
                {{"axis", MakeValue(op.Int(2, 0))}});
}

/// Parts of one length, and a shorter last one.
template <bool kByCount>
Result SplitEvenly(OpCall &op) {
  const int64_t total = OpCall::FixedSize(op[0], op.Int(2, 0));
  if (op.Int(1) < 1) throw ValueError(fmt::format("it cannot split by {}", op.Int(1)));
  const int64_t length = kByCount ? (total - 1) / op.Int(1) + 1 : op.Int(1);
  Integers sizes(PartCount(total == 0 ? 1 : (total - 1) / length + 1), length);
  sizes.back() = total - length * (std::ssize(sizes) - 1);
  return SplitInto(op, OpCall::List(sizes));
}

Result Unstack(OpCall &op) {
  const int64_t axis = op.Int({1, "axis"}, 0);
  const int64_t count = op.Int("num", 0) > 0 ? op.Int("num") : OpCall::FixedSize(op[0], axis);
  return op.Ops("Unstack", PartCount(count), {op[0]}, {{"axis", MakeValue(axis)}, {"num", MakeValue(count)}});
}

Result StridedSlice(OpCall &op) {
  AttrMap masks;
  for (int i = 4; const char *name : {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    masks[name] = MakeValue(op.Int({i++, name}, 0));
  }
  return op.Op("StridedSlice", {op[0], op.SizesAt({1, "begin"}), op.SizesAt({2, "end"}), op.SizesAt({3, "strides"})},
               masks);
}

/// A size of -1 reaches to the end.
Result Slice(OpCall &op) {
  const Node begin = op.SizesAt(1);
  const Node size = op.SizesAt(2);
  const Node end =
    op.Op("Where", {op.Op("Less", {size, OpCall::Index(0)}), op.Shape(op[0]), op.Op("Add", {begin, size})});
  return op.Op("onnx.Slice", {op[0], begin, end});
}

Result Narrow(OpCall &op) {
  const Node rest = op.Op("onnx.Slice", {op[0], op.SizesAt(2), OpCall::List({kToEnd}), op.SizesAt(1)});
  return op.Op("onnx.Slice", {rest, OpCall::List({0}), op.SizesAt(3), op.SizesAt(1)});
}

Result Roll(OpCall &op) {
  const Integers shifts = op.Ints({1, "shift shifts"});
  const Integers given = op.Ints({2, "axis dims"}, Integers());
  const Integers axes = given.empty() ? Integers{0} : given;
  if (axes.size() != shifts.size()) throw ValueError("it needs one shift for each axis");
  Node x = given.empty() ? op.Reshape(op[0], OpCall::List({-1})) : op[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    const Node size = op.Size(x, axes[i]);
    const Node sources = op.Op("onnx.Mod", {op.Op("Sub", {op.Count(size), OpCall::Index(shifts[i])}), size});
    x = op.Op("Gather", {x, sources, OpCall::Index(axes[i])});
  }
  return given.empty() ? op.Reshape(x, op.Shape(op[0])) : x;
}

Result RepeatInterleave(OpCall &op) {
  const Node x = op.Has(2) ? op[0] : op.Reshape(op[0], OpCall::List({-1}));
  const Node places = op.Count(op.Op("Mul", {op.Size(x, op.Int(2, 0)), op[1]}));
  return op.Op("Gather", {x, op.Op("FloorDiv", {places, op[1]}), OpCall::Index(op.Int(2, 0))});
}

template <bool kUpper>
Result Triangle(OpCall &op) {
  return op.Op("onnx.Trilu", {op[0], OpCall::Index(op.Int({1, "diagonal"}, 0))}, {{"upper", MakeValue(kUpper)}});
}

/// The two axes go last and become one, in which the diagonal's elements lie a row and a column apart.
Result Diagonal(OpCall &op) {
  const int64_t offset = op.Int({1, "offset"}, 0);
  const int64_t rows = OpCall::Axis(op[0], op.Int({2, "dim1"}, 0));
  const int64_t columns = OpCall::Axis(op[0], op.Int({3, "dim2"}, 1));
  Integers order(OpCall::Rank(op[0]));
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int64_t axis) { return axis == rows || axis == columns; });
  order.insert(order.end(), {rows, columns});
  const Node moved = op.Op("Transpose", {op[0], OpCall::List(order)});
  const Node x = op.Slice(moved, offset < 0 ? -2 : -1, std::abs(std::max(offset, -kToEnd)), kToEnd);
  const Node places = op.Count(op.Op("Minimum", {op.Size(x, -2), op.Size(x, -1)}));
  const Node step = op.Op("Add", {op.Size(x, -1), OpCall::Index(1)});
  const Node area = op.Op("Mul", {op.Shape(x, -2, -1), op.Shape(x, -1, kToEnd)});
  return op.Op("Gather",
               {op.Reshape(x, op.Concat({op.Shape(x, 0, -2), area})), op.Op("Mul", {places, step}), OpCall::Index(-1)});
}

Result Diag(OpCall &op) {
  const Node flat = op.Reshape(op[0], OpCall::List({-1}));
  const Node places = op.Count(op.Size(flat, 0));
  const Node matrix = op.Op("Where", {op.Op("Equal", {op.Unsqueeze(places, 1), places}), flat, op.NumberLike(0, flat)});
  return op.Reshape(matrix, op.Concat({op.Shape(op[0]), op.Shape(op[0])}));
}

Result Gather(OpCall &op) {
  if (op.Int({3, "batch_dims"}, 0) != 0) throw Unsupported("with batch_dims");
  return op.Op("Gather", {op[0], op[1], NodeOf(*op.Get({2, "axis"}))});
}

Result Embedding(OpCall &op) {
  if (op.Has(3)) throw Unsupported("with max_norm");
  return op.Op("Gather", {op[1], op[0], OpCall::Index(0)});
}

Node ScatterAlong(OpCall &op, const Node &indices, Node updates, int64_t axis, std::string_view reduction) {
  // The updates may be one number, or larger than the indices.
  updates = op.Cast(updates, OpCall::DType(op[0]));
  const Node origin = OpCall::List(Integers(OpCall::Rank(indices), 0));
  updates = OpCall::Rank(updates) == 0 ? op.Expand(updates, op.Shape(indices))
                                       : op.Op("onnx.Slice", {updates, origin, op.Shape(indices)});
  return op.Op("onnx.ScatterElements", {op[0], indices, updates},
               {{"axis", MakeValue(axis)}, {"reduction", MakeValue(reduction)}});
}

std::string_view Reduction(OpCall &op) { return op.Choice({4, "reduction reduce"}, {"none", "add", "mul"}, "none"); }

Result ScatterRows(OpCall &op) {
  return op.Op("onnx.ScatterND", {op[0], op[1], op[2]}, {{"reduction", MakeValue(op.target())}});
}

Result MaskedSelect(OpCall &op) {
  const auto flat = [&](int i) { return op.Reshape(op.Expand(op[i], op.Shape(op[1 - i])), OpCall::List({-1})); };
  return op.Op("onnx.Compress", {flat(0), flat(1)});
}

constexpr auto kArrayMappings = std::to_array<Mapping>({
  {"Load Identity identity Contiguous Clone Copy TensorMove StopGradient stop_gradient Detach",
   [](OpCall &op) -> Result { return op[0]; }},
  {"Cast ToDtype", [](OpCall &op) -> Result { return op.Cast(op[0], op.DTypeAt({1, "dst_type DstT"}, kTypeUnknown)); }},
  {"InplaceCopy", [](OpCall &op) -> Result { return op.Expand(op[1], op.Shape(op[0])); }},

  {"Zeros", FillShape<0>},
  {"Ones", FillShape<1>},
  {"ZerosLike ZerosLikeExt", FillLike<0>},
  {"OnesLike OnesLikeExt", FillLike<1>},
  {"NewZeros", FillNew<0>},
  {"NewOnes", FillNew<1>},
  {"FillV2 FillScalar FillTensor",
   [](OpCall &op) -> Result { return Filled(op, op[1], op.DTypeAt(2, OpCall::DType(op[1])), op.SizesAt(0)); }},
  {"Fill", [](OpCall &op) -> Result { return Filled(op, op[2], op.DTypeAt(0, kTypeUnknown), op.SizesAt(1)); }},
  {"FullLike",
   [](OpCall &op) -> Result { return Filled(op, op[1], op.DTypeAt(2, OpCall::DType(op[0])), op.Shape(op[0])); }},
  {"NewFull", [](OpCall &op) -> Result { return Filled(op, op[2], op.DTypeAt(3, OpCall::DType(op[0])), op.SizesAt(1)); }},
  {"Range Arange", Range},
  {"LinSpace LinSpaceExt", LinSpace},
  {"Eye", Eye},
  {"Meshgrid", Meshgrid},
  {"OneHot OneHotExt",
   [](OpCall &op) -> Result {
     return op.Op("OneHot", {op[0], op[1], op[2], op[3]}, {{"axis", MakeValue(op.Int({4, "axis"}, -1))}});
   }},
  {"UniformReal StandardNormal", [](OpCall &op) -> Result { return op.Op(op.target(), {op.SizesAt(0)}); }},

  {"Reshape View", [](OpCall &op) -> Result { return op.Reshape(op[0], op.SizesAt({1, "shape"})); }},
  {"ViewAs", [](OpCall &op) -> Result { return op.Reshape(op[0], op.Shape(op[1])); }},
  {"Flatten", [](OpCall &op) -> Result { return op.Op("Flatten", {op[0]}); }},
  {"FlattenExt", FlattenRange},
  {"ExpandDims", [](OpCall &op) -> Result { return op.Op("onnx.Unsqueeze", {op[0], op.SizesAt({1, "axis"})}); }},
  {"Squeeze", Squeeze},
  {"Transpose", [](OpCall &op) -> Result { return op.Op("Transpose", {op[0], op.SizesAt({1, "perm"})}); }},
  {"TransposeExt", SwapAxes},
  {"TExt", [](OpCall &op) -> Result { return op.Op("Transpose", {op[0]}); }},
  {"Tile Repeat", Tile},
  {"BroadcastTo DynamicBroadcastTo", BroadcastTo},
  {"ExpandAs", [](OpCall &op) -> Result { return op.Expand(op[0], op.Shape(op[1])); }},

  {"Concat", Join},
  {"Stack StackExt Pack", Join, "Pack"},
  {"Split", Split},
  {"SplitWithSize", [](OpCall &op) -> Result { return SplitInto(op, op.SizesAt(1)); }},
  {"SplitTensor", SplitEvenly<false>},
  {"Chunk", SplitEvenly<true>},
  {"Unstack UnstackExt Unpack", Unstack},
  {"StridedSlice", StridedSlice},
  {"Slice", Slice},
  {"SliceExt",
   [](OpCall &op) -> Result {
     return op.Op("onnx.Slice", {op[0], op.SizesAt(2), op.SizesAt(3), op.SizesAt(1), op.SizesAt(4)});
   }},
  {"Narrow", Narrow},
  {"ReverseV2", [](OpCall &op) -> Result { return op.Op("ReverseV2", {op[0]}, {{"axis", MakeValue(op.Ints({1, "axis"}))}}); }},
  {"Roll", Roll},
  {"Diag", Diag},
  {"Diagonal", Diagonal},
  {"RepeatInterleaveInt", RepeatInterleave},
  {"Triu", Triangle<true>},
  {"Tril TrilExt", Triangle<false>},

  {"Gather GatherV2 SparseGatherV2", Gather},
  {"IndexSelect SelectExt", [](OpCall &op) -> Result { return op.Op("Gather", {op[0], op[2], op[1]}); }},
  {"Embedding", Embedding},
  {"EmbeddingLookup", [](OpCall &op) -> Result { return op.Op(op.target(), {op[0], op[1], NodeOf(*op.Get({2, "offset"}))}); }},
  {"GatherD", [](OpCall &op) -> Result { return op.Op("onnx.GatherElements", {op[0], op[2]}, {{"axis", MakeValue(op.Int(1))}}); }},
  {"GatherNd GatherNdExt", [](OpCall &op) -> Result { return op.Op("onnx.GatherND", {op[0], op[1]}); }},
  {"Scatter ScatterValue", [](OpCall &op) -> Result { return ScatterAlong(op, op[2], op[3], op.Int(1), Reduction(op)); }},
  {"ScatterAddExt", [](OpCall &op) -> Result { return ScatterAlong(op, op[2], op[3], op.Int(1), "add"); }},
  {"TensorScatterElements",
   [](OpCall &op) -> Result { return ScatterAlong(op, op[1], op[2], op.Int({3, "axis"}, 0), Reduction(op)); }},
  {"TensorScatterUpdate", ScatterRows, "none"},
  {"TensorScatterAdd", ScatterRows, "add"},
  {"TensorScatterMul", ScatterRows, "mul"},
  {"TensorScatterMax", ScatterRows, "max"},
  {"TensorScatterMin", ScatterRows, "min"},
  {"ScatterNd",
   [](OpCall &op) -> Result {
     const Node zeros = op.Expand(op.NumberLike(0, op[1]), op.SizesAt(2));
     return op.Op("onnx.ScatterND", {zeros, op[0], op[1]}, {{"reduction", MakeValue("add")}});
   }},
  {"NonZero", [](OpCall &op) -> Result { return op.Op("Transpose", {op.Op("onnx.NonZero", {op[0]})}); }},
  {"MaskedSelect", MaskedSelect},
});

}  // namespace

std::span<const Mapping> ArrayMappings() { return kArrayMappings; }

}  // namespace mindspore::mindir::reader
