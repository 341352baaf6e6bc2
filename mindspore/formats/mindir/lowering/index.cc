// Rules for the ops that make tensors from sizes, or read and write at computed positions.

#include <limits>

#include "formats/mindir/lowering/builder.h"
#include "utils/text.h"

namespace mindspore::mindir::lowering {
namespace {

Val Filled(Builder &b, const Call &call, const Val &sizes, const Val &value) {
  const Val element = b.Cast(b.AsScalar(value), call.Result().dtype());
  return call.Result().dims().empty() ? element : b.Emit("FillV2", {b.AsTuple(sizes), element}, call.type);
}

Val ConstantOfShape(Builder &b, const Call &call) {
  const bool stated = call.op.HasAttr("value");
  return Filled(b, call, call[0], stated ? Constant(call.op.Attr<ValuePtr>("value")) : Number(0, kNumberTypeFloat32));
}

/// MindSpore's Range refuses an empty range and adds up rounding errors, so it only counts the steps here.
Val Range(Builder &b, const Call &call) {
  const TypeId dtype = call.Result().dtype();
  const bool is_real = kFloatTypes.contains(dtype);
  const auto operand = [&](size_t i, std::string_view name) {
    const Val value = call.Has(i) ? b.AsScalar(call[i]) : Integer(call.Int(name));
    return b.Cast(value, is_real ? dtype : kNumberTypeInt64);
  };
  const Val start = operand(0, "start");
  const Val delta = operand(2, "delta");
  const bool counts = !is_real && start.ints() == Ints{0} && delta.ints() == Ints{1};
  Val count = operand(1, "limit");
  if (is_real) {
    count = b.Cast(b.Op("Ceil", {b.Div(b.Sub(count, start), delta)}), kNumberTypeInt64);
  } else if (!counts) {
    count = b.Op("Neg", {b.Op("FloorDiv", {b.Sub(start, count), delta})});
  }
  const Val steps = b.Emit("Range", {Plain(0), b.AsPlain(b.Max(count, Integer(0))), Plain(1)},
                           TensorOf(kNumberTypeInt64, call.Result().dims()),
                           {{"maxlen", int64_t{std::numeric_limits<int32_t>::max()}}});
  return b.Cast(counts ? steps : b.Add(b.Mul(b.Cast(steps, start.dtype()), delta), start), dtype);
}

Val Random(Builder &b, const Call &call) {
  const bool is_scalar = call.Result().dims().empty();
  const Val values = b.Emit(call.op.def().name, {b.AsTuple(is_scalar ? List({1}) : call[0])},
                            is_scalar ? TensorOf(kNumberTypeFloat32, DimVector{1}) : call.type,
                            {{"seed", 0}, {"seed2", 0}, {"side_effect_hidden", true}});
  return is_scalar ? b.AsScalar(values) : values;
}

/// For each element of the last two axes, the diagonal that it lies on.
Val Diagonals(Builder &b, const Val &x) {
  return b.Sub(b.Positions(b.Size(x, x.rank() - 1), 1, 2), b.Positions(b.Size(x, x.rank() - 2), 0, 2));
}

Val Trilu(Builder &b, const Call &call) {
  const Val k = call.Has(1) ? b.AsScalar(call[1]) : Integer(0);
  const Val kept = b.Op(call.Flag("upper") ? "GreaterEqual" : "LessEqual", {Diagonals(b, call[0]), k});
  return b.Where(kept, call[0], call.Like(0));
}

Val EyeLike(Builder &b, const Call &call) {
  return b.Cast(b.Op("Equal", {Diagonals(b, call[0]), Integer(call.Int("k"))}), call.Result().dtype());
}

Val FromTheFront(Builder &b, const Val &indices, const Val &sizes) {
  const Val wide = b.Cast(indices, kNumberTypeInt64);
  return b.Where(b.Op("Less", {wide, Integer(0)}), b.Add(wide, sizes), wide);
}

Val OneHot(Builder &b, const Call &call) {
  const int64_t rank = call[0].rank() + 1;
  const int64_t axis = call.Int("axis") + (call.Int("axis") < 0 ? rank : 0);
  const Val depth = b.AsScalar(b.Cast(call[1], kNumberTypeInt64));
  const Val hot = b.Op("Equal", {b.Unsqueeze(FromTheFront(b, call[0], depth), {axis}), b.Positions(depth, axis, rank)});
  return b.Where(hot, b.Take(call[2], Integer(1)), b.Take(call[2], Integer(0)));
}

Val Gather(Builder &b, const Call &call) {
  const Val axis = Plain(call.Axis(call[2].ConstantInts("the axis").at(0)));
  return b.Emit("Gather", {call[0], call[1], axis}, call.type, {{"batch_dims", 0}});
}

/// Each element's own position along `axis` of `like`, whose last axis has size 1.
Val OwnPositions(Builder &b, const Val &like, int64_t axis) {
  return b.Op("onnx.Expand", {b.Positions(b.Size(like, axis), axis, like.rank()), b.Sizes(like)});
}

/// All the coordinates of the elements that indices along one axis mean.
Val Coordinates(Builder &b, const Call &call) {
  const int64_t rank = call[0].rank();
  const Val indices = b.Unsqueeze(b.Cast(call[1], kNumberTypeInt64), {rank});
  Vals columns;
  for (int64_t axis = 0; axis < rank; ++axis) {
    columns.push_back(axis == call.Axis() ? indices : OwnPositions(b, indices, axis));
  }
  return b.Join(columns, rank);
}

Val GatherND(Builder &b, const Call &call) {
  const int64_t last = call[1].rank() - 1;
  const int64_t shared = call.Int("batch_dims");
  const Val rows = FromTheFront(b, call[1], b.Sizes(call[0], shared, shared + call[1].size(last)));
  Vals columns;
  for (int64_t axis = 0; axis < shared; ++axis) {
    columns.push_back(OwnPositions(b, b.Slice(rows, last, List({0}), List({1})), axis));
  }
  columns.push_back(rows);
  return b.Emit("GatherNd", {call[0], b.Join(columns, last)}, call.type);
}

Val Scatter(Builder &b, const Call &call, const Val &indices) {
  constexpr auto kPrimitives = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"none", "Update"}, {"add", "Add"}, {"mul", "Mul"}, {"max", "Max"}, {"min", "Min"}});
  const auto *found = std::ranges::find_if(kPrimitives, [&](auto row) { return row.first == call.Text("reduction"); });
  if (found == kPrimitives.end())
    throw Unsupported(fmt::format("MindSpore cannot scatter by {}", call.Text("reduction")));
  const Val rows = FromTheFront(b, indices, b.Sizes(call[0], 0, indices.size(indices.rank() - 1)));
  // MindSpore needs at least a matrix of indices.
  const Ints front = rows.rank() == 1 ? Ints{0} : Ints();
  const auto scattered = [&](std::string_view how, const Val &x, const Val &updates) {
    return b.Emit(fmt::format("TensorScatter{}", how), {x, b.Unsqueeze(rows, front), b.Unsqueeze(updates, front)},
                  call.type);
  };
  Val result = scattered(found->second, call[0], call[2]);
  if (!result.is_float() || (found->first != "max" && found->first != "min")) return result;
  // MindSpore overlooks NaN.
  const auto nans = [&](const Val &x) { return b.Cast(b.Op("IsNan", {x}), x.dtype()); };
  const Val counts = scattered("Add", nans(call[0]), nans(call[2]));
  return b.Where(b.Op("Greater", {counts, call.Like(0)}), call.Like(kNan), result);
}

/// MindSpore's takes tiny floats for zero, and once it has found nothing, leaves every later result unwritten. So it
/// gets bools, of which one more is true.
Val NonZero(Builder &b, const Call &call) {
  const Val &x = call[0];
  if (x.rank() == 0) throw Unsupported("MindSpore needs at least one axis");
  const Val marks = x.dtype() == kNumberTypeBool ? x : b.Op("LogicalNot", {b.Op("Equal", {x, call.Like(0)})});
  const Val row = b.Join({b.Reshape(marks, {List({-1})}), b.Unsqueeze(Number(1, kNumberTypeBool), {0})});
  const Val found = b.Emit("NonZero", {row}, TensorOf(kNumberTypeInt64, DimVector{call.Result().dims()[1] + 1, 1}));
  Val rest = b.Reshape(found, {List({1, -1})});
  Vals coordinates(x.rank());
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const Val size = b.Max(b.Size(x, axis), Integer(1));
    const Val outer = b.Div(rest, size);
    coordinates[axis] = b.Sub(rest, b.Mul(outer, size));
    rest = outer;
  }
  coordinates[0] = rest;
  return b.Slice(b.Join(coordinates), 1, List({0}), List({-1}));
}

Val Compress(Builder &b, const Call &call) {
  const Val chosen = b.Reshape(b.Op("onnx.NonZero", {call[1]}), {List({-1})});
  return call.op.HasAttr("axis") ? b.Take(call[0], chosen, call.Axis())
                                 : b.Take(b.Reshape(call[0], {List({-1})}), chosen);
}

Val EmbeddingLookup(Builder &b, const Call &call) {
  const Val rows = b.Sub(b.Cast(call[1], kNumberTypeInt64), b.AsScalar(b.Cast(call[2], kNumberTypeInt64)));
  const Val nearest = b.Min(b.Max(rows, Integer(0)), b.Sub(b.AsScalar(b.Size(call[0], 0)), Integer(1)));
  const Val exists = b.Unsqueeze(b.Op("Equal", {rows, nearest}), Iota(rows.rank(), rows.rank() + call[0].rank() - 1));
  return b.Where(exists, b.Take(call[0], nearest), call.Like(0));
}

}  // namespace

void AddIndexRules(Rules &rules) {
  rules["Fill"] = [](Builder &b, const Call &call) { return Filled(b, call, call[1], call[2]); };
  rules["onnx.GatherElements"] = [](Builder &b, const Call &call) {
    return b.Op("onnx.GatherND", {call[0], Coordinates(b, call)});
  };
  rules["onnx.ScatterElements"] = [](Builder &b, const Call &call) { return Scatter(b, call, Coordinates(b, call)); };
  rules["onnx.ScatterND"] = [](Builder &b, const Call &call) { return Scatter(b, call, call[1]); };
  rules["UnsortedSegmentSum"] = [](Builder &b, const Call &call) {
    return b.Emit("UnsortedSegmentSum", {call[0], call[1], b.AsPlain(call[2])}, call.type);
  };
  rules.insert({{"EmbeddingLookup", EmbeddingLookup},
                {"Gather", Gather},
                {"Range", Range},
                {"StandardNormal", Random},
                {"UniformReal", Random},
                {"onnx.Compress", Compress},
                {"onnx.ConstantOfShape", ConstantOfShape},
                {"onnx.EyeLike", EyeLike},
                {"onnx.GatherND", GatherND},
                {"onnx.NonZero", NonZero},
                {"onnx.OneHot", OneHot},
                {"onnx.Range", Range},
                {"onnx.Trilu", Trilu}});
}

}  // namespace mindspore::mindir::lowering
