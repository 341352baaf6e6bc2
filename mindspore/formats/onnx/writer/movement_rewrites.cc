// Rewrites of the ops that create, reshape, cut or index tensors.

#include <algorithm>
#include <bit>
#include <limits>

#include "formats/onnx/writer/rewrites.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

Ref IntList(Site &op, size_t i) { return op.out.List(op.Int64(op[i])); }

/// For the ops whose operand 1 ONNX takes only as int64.
Rewritten WithList(Site &op) {
  if (op.Has(1)) op.changed.operands[1] = IntList(op, 1);
  return std::nullopt;
}

Rewritten Reshape(Site &op) { return op.Op("onnx.Reshape", {op[0], IntList(op, 1)}, {{"allowzero", MakeValue(true)}}); }

Rewritten OnnxReshape(Site &op) {
  const std::optional<Integers> sizes = op.out.Known(op[1]);
  if (sizes && std::ranges::count(*sizes, 0) == 0) op.changed.attrs.erase("allowzero");
  return WithList(op);
}

Rewritten Squeeze(Site &op) {
  const std::optional<Integers> axes = op.Has(1) ? op.out.Known(op[1]) : std::nullopt;
  if (axes && axes->empty() && op.Result().has_rank() && op.Result().dims().size() == op.Dims(0).size()) return op[0];
  return WithList(op);
}

Rewritten Transpose(Site &op) {
  std::optional<Integers> order = op.Has(1) ? op.out.Known(op[1]) : std::nullopt;
  if (!order) return std::nullopt;
  for (int64_t &axis : *order) axis += axis < 0 ? std::ssize(*order) : 0;
  if (std::ranges::is_sorted(*order)) return op[0];
  op.changed.operands[1] = op.Ints(*order);
  return std::nullopt;
}

Rewritten Unstack(Site &op) {
  const auto *slices = op.changed.type->as<abstract::AbstractTuple>();
  if (slices == nullptr) throw ValueError("the number of its results is unknown");
  Refs parts;
  for (const int64_t i : Between(0, std::ssize(slices->elements()))) {
    parts.push_back(op.Op("Gather", {op[0], op.Int(i), op.Int(op.Attr<int64_t>("axis"))}));
  }
  return op.out.Tuple(std::move(parts));
}

/// Only opset 17 cuts into equal parts unasked, and only later ones know `num_outputs`.
Rewritten Split(Site &op) {
  if (op.Has(1) || op.op().HasAttr("num_outputs") == (op.opset() >= 18)) return std::nullopt;
  const auto count = static_cast<int64_t>(op.op().result_count());
  const Ref size = op.Op("Gather", {op.Op("onnx.Shape", {op[0]}), op.Ints({op.Attr<int64_t>("axis")}), op.Int(0)});
  const int64_t rounding = op.op().HasAttr("num_outputs") ? count - 1 : 0;
  Refs sizes(count, op.Op("onnx.Div", {op.Op("Add", {size, op.Int(rounding)}), op.Int(count)}));
  if (rounding != 0) sizes.back() = op.Op("Sub", {size, op.Op("Mul", {sizes[0], op.Int(count - 1)})});
  op.changed.operands = {op[0], op.Op("Concat", sizes)};
  op.changed.attrs.erase("num_outputs");
  return std::nullopt;
}

/// One entry of a StridedSlice, as Python means it. A bound that is absent is open.
Ref SliceAlong(Site &op, Ref x, int64_t axis, std::optional<Ref> begin, std::optional<Ref> end, Ref step) {
  const std::optional<Integers> known = op.out.Known(step);
  const auto by_direction = [&](Ref forward, Ref backward) {
    if (known) return known->front() > 0 ? forward : backward;
    return op.Op("Where", {op.Op("Greater", {step, op.Int(0)}), forward, backward});
  };
  if (!begin && !end && known == Integers{1}) return x;
  const Ref size = op.Sizes(x, axis, axis + 1);
  // ONNX Runtime takes the largest integer for the far end in either direction.
  Ref stop =
    end ? by_direction(*end, op.Op("Minimum", {*end, size})) : by_direction(op.Ints({kMost}), op.Ints({kLeast}));
  // Going backwards from before the axis selects nothing in Python, but element 0 in ONNX.
  if (begin)
    stop = by_direction(stop, op.Op("Where", {op.Op("Less", {*begin, op.Op("Neg", {size})}), op.Ints({0}), stop}));
  return op.Op("onnx.Slice",
               {x, begin.value_or(by_direction(op.Ints({0}), op.Ints({-1}))), stop, op.Ints({axis}), step});
}

Rewritten StridedSlice(Site &op) {
  const Refs lists = {IntList(op, 1), IntList(op, 2), IntList(op, 3)};
  const Dim length = op.out.TensorTypeOf(lists[0]).dims()[0];
  if (!length.is_static()) throw ValueError("the number of its entries must be known");
  const int64_t entries = length.value();
  const auto mask = [&](std::string_view name) {
    return static_cast<uint64_t>(op.Attr<int64_t>(name)) & ((uint64_t{1} << entries) - 1);
  };
  const int64_t indexed = entries - std::popcount(mask("ellipsis_mask") | mask("new_axis_mask"));
  const int64_t skipped = std::ssize(op.Dims(0)) - indexed;
  Ref x = op[0];
  int64_t axis = 0;
  for (int64_t i = 0; i < entries; ++i) {
    const auto marked = [&](std::string_view name) { return (mask(name) >> i & 1) != 0; };
    const auto entry = [&](size_t list) { return op.Op("Gather", {lists[list], op.Ints({i}), op.Int(0)}); };
    if (marked("ellipsis_mask")) {
      axis += skipped;
    } else if (marked("new_axis_mask")) {
      x = op.Unsqueezed(x, {axis++});
    } else if (marked("shrink_axis_mask")) {
      x = op.Op("Gather", {x, op.out.Scalar(entry(0)), op.Int(axis)});
    } else {
      x = SliceAlong(op, x, axis++, marked("begin_mask") ? Rewritten() : entry(0),
                     marked("end_mask") ? Rewritten() : entry(1), entry(2));
    }
  }
  return x;
}

/// The pads of an op that lists its axes, for all axes.
Ref AllPads(Site &op) {
  if (!op.Has(3)) return op[1];
  const Integers axes = op.ConstantInts(3);
  const size_t rank = op.Dims(0).size();
  Integers places(2 * rank, 2 * std::ssize(axes));
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    places[op.Axis(axes[i])] = i;
    places[op.Axis(axes[i]) + rank] = i + std::ssize(axes);
  }
  return op.Op("Gather", {op.Op("Concat", {op[1], op.Ints({0})}), op.Ints(places), op.Int(0)});
}

/// Negative pads cut first, and what is left is repeated.
Ref Wrapped(Site &op) {
  const Ref pads = AllPads(op);
  const int64_t rank = std::ssize(op.Dims(0));
  const Ref added = op.Op("Maximum", {pads, op.Int(0)});
  const Ref removed = op.Op("Minimum", {pads, op.Int(0)});
  Ref x = op.out.Known(removed) == Integers(2 * rank) ? op[0] : op.Op("onnx.Pad", {op[0], removed});
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Ref before = op.Op("Gather", {added, op.Int(axis), op.Int(0)});
    const Ref after = op.Op("Gather", {added, op.Int(rank + axis), op.Int(0)});
    if (op.out.Known(before) == Integers{0} && op.out.Known(after) == Integers{0}) continue;
    const Ref size = op.Size(x, axis);
    const Ref places = op.Op("onnx.Range", {op.Op("Neg", {before}), op.Op("Add", {size, after}), op.Int(1)});
    x = op.Op("Gather", {x, op.Op("onnx.Mod", {places, op.Op("Maximum", {size, op.Int(1)})}), op.Int(axis)});
  }
  return x;
}

Rewritten Pad(Site &op) {
  if (op.op().StringAttr("mode") == "wrap" && op.opset() < 19) return Wrapped(op);
  Refs &operands = op.changed.operands;
  operands.resize(4, kAbsent);
  if (op.op().HasAttr("float_value")) operands[2] = op.Number(op.Attr<float>("float_value"));
  if (op.Has(2)) operands[2] = op.out.Scalar(op[2]);
  op.changed.attrs.erase("float_value");
  // Opset 17 has no list of axes, and ONNX Runtime's optimiser overlooks it when it moves a Transpose.
  const bool can_spell_out = op.Has(3) && op.out.Known(op[3]) && !op.lacks_ranks();
  if (op.opset() < 18 || can_spell_out) operands = {op[0], AllPads(op), operands[2]};
  return std::nullopt;
}

Rewritten Trilu(Site &op) {
  if (op.Has(1)) op.changed.operands[1] = op.out.Scalar(op[1]);
  return std::nullopt;
}

Rewritten GatherND(Site &op) {
  op.changed.operands[1] = op.Int64(op[1]);
  return std::nullopt;
}

Rewritten Scatter(Site &op) {
  const std::string_view reduction = op.op().StringAttr("reduction");
  const int64_t since = reduction == "mean" ? 29 : reduction == "max" || reduction == "min" ? 18 : 0;
  if (op.opset() < since) throw ValueError(fmt::format("the reduction {} needs opset {}", reduction, since));
  // ONNX Runtime has kernels for float16 that cannot reduce.
  if (reduction != "none" && op.DType(0) == kNumberTypeFloat16) {
    return op.out.Through(op.changed, kNumberTypeFloat16, kNumberTypeFloat32);
  }
  return op.op().def().name == "onnx.ScatterND" ? GatherND(op) : std::nullopt;
}

Rewritten NonZero(Site &op) {
  if (op.DType(0) != kNumberTypeFloat32 && (kFloatTypes | kIntegerTypes).contains(op.DType(0))) {
    op.changed.operands[0] = op.Cast(op[0], kNumberTypeBool);
  }
  return std::nullopt;
}

Rewritten EmbeddingLookup(Site &op) {
  const Ref rows = op.Op("Sub", {op.Int64(op[1]), op.out.Scalar(op.Int64(op[2]))});
  const Ref last = op.Op("Sub", {op.Size(op[0], 0), op.Int(1)});
  const Ref nearest = op.Op("onnx.Clip", {rows, op.Int(0), last});
  const Ref exists = op.Unsqueezed(op.Op("Equal", {rows, nearest}), Between(1 - std::ssize(op.Dims(0)), 0));
  return op.Op("Where", {exists, op.Op("Gather", {op[0], nearest, op.Int(0)}), op.Number(0)});
}

/// The slices with a negative id go to an extra row, which is then cut off.
Rewritten UnsortedSegmentSum(Site &op) {
  const Ref count = IntList(op, 2);
  const Ref ids = op.Unsqueezed(op.Int64(op[1]), {-1});
  const Ref rows = op.Op("Where", {op.Op("Less", {ids, op.Int(0)}), count, ids});
  const Ref row = op.Sizes(op[0], std::ssize(op.Dims(1)), std::ssize(op.Dims(0)));
  const Ref zeros = op.Op("onnx.Expand", {op.Number(0), op.Op("Concat", {op.Op("Add", {count, op.Int(1)}), row})});
  const Ref sums = op.Op("onnx.ScatterND", {zeros, rows, op[0]}, {{"reduction", MakeValue("add")}});
  return op.Op("onnx.Slice", {sums, op.Ints({0}), count});
}

Rewritten Fill(Site &op) {
  return op.Op("onnx.Expand", {op.Cast(op.out.Scalar(op[2]), op.Result().dtype()), IntList(op, 1)});
}

Rewritten ConstantOfShape(Site &op) {
  if (!op.op().HasAttr("value")) return std::nullopt;
  const std::shared_ptr<const tensor::Tensor> value = op.Attr<tensor::TensorPtr>("value");
  const auto shaped = [&](const ShapeVector &shape) {
    return TensorConstructUtils::CreateTensor(value->data_type(), shape, value->data_c());
  };
  if (value->data_type() == kNumberTypeBFloat16) return op.Op("onnx.Expand", {op.out.Constant(shaped({})), op[0]});
  op.changed.attrs["value"] = shaped({1});
  return std::nullopt;
}

Rewritten Range(Site &op) {
  if (op.Has(0)) return op.Op("onnx.Range", op.changed.operands);
  const auto bound = [&](std::string_view name) { return op.Int(op.Attr<int64_t>(name)); };
  return op.Cast(op.Op("onnx.Range", {bound("start"), bound("limit"), bound("delta")}), op.Result().dtype());
}

Rewritten OnnxRange(Site &op) {
  for (Ref &operand : op.changed.operands) operand = op.out.Scalar(operand);
  if (op.opset() < 27) op.changed.attrs.erase("stash_type");
  return std::nullopt;
}

Rewritten EyeLike(Site &op) {
  if (op.DType(0) == kNumberTypeFloat32 && op.Result().dtype() == kNumberTypeFloat32) return std::nullopt;
  const Ref like = op.Op("onnx.ConstantOfShape", {op.Op("onnx.Shape", {op[0]})});
  return op.Cast(op.Op("onnx.EyeLike", {like}, {{"k", MakeValue(op.Attr<int64_t>("k"))}}), op.Result().dtype());
}

Rewritten OneHot(Site &op) {
  op.changed.operands = {op.Int64(op[0]), op.Int64(op[1]), op[2]};
  if (op.DType(2) == kNumberTypeFloat32 || op.DType(2) == kNumberTypeInt64) return std::nullopt;
  const Ref choices = op.Op("onnx.OneHot", {op[0], op[1], op.Ints({0, 1})}, op.changed.attrs);
  return op.Op("Gather", {op[2], choices, op.Int(0)});
}

}  // namespace

Rewrites MovementRewrites() {
  return {
    {"EmbeddingLookup", EmbeddingLookup},
    {"Fill", Fill},
    {"Identity", [](Site &op) -> Rewritten { return op[0]; }},
    {"Range", Range},
    {"Reshape", Reshape},
    {"StridedSlice", StridedSlice},
    {"Tile", WithList},
    {"Transpose", Transpose},
    {"Unpack", Unstack},
    {"UnsortedSegmentSum", UnsortedSegmentSum},
    {"Unstack", Unstack},
    {"onnx.ConstantOfShape", ConstantOfShape},
    {"onnx.EyeLike", EyeLike},
    {"onnx.GatherND", GatherND},
    {"onnx.NonZero", NonZero},
    {"onnx.OneHot", OneHot},
    {"onnx.Pad", Pad},
    {"onnx.Range", OnnxRange},
    {"onnx.Reshape", OnnxReshape},
    {"onnx.ScatterElements", Scatter},
    {"onnx.ScatterND", Scatter},
    {"onnx.Split", Split},
    {"onnx.Squeeze", Squeeze},
    {"onnx.Trilu", Trilu},
    {"onnx.Unsqueeze", Squeeze},
  };
}

}  // namespace mindspore::onnx::writer
