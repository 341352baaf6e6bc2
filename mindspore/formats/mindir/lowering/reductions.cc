// Rules for the ops that combine or rank the elements along axes. MindSpore's own overlook NaN.

#include <limits>

#include "formats/mindir/lowering/builder.h"
#include "ops/registry.h"

namespace mindspore::mindir::lowering {
namespace {

double OfNothing(std::string_view reduction) {
  if (reduction == "ReduceMax") return -kInfinity;
  if (reduction == "ReduceMin") return kInfinity;
  if (reduction == "ReduceMean") return kNan;
  return reduction == "ReduceProd" || reduction == "ReduceAll" ? 1 : 0;
}

struct Reduction {
  Ints axes;
  bool keeps_axes;

  Val Native(Builder &b, std::string_view name, const Val &x) const {
    const Settings settings = {{"keep_dims", keeps_axes}};
    Val result =
      b.Emit(name, {x, Constant(MakeValue(axes))}, b.TypeOf("ReduceMax", {x, List(axes)}, settings), settings);
    for (const int64_t axis : axes) result = b.IfEmpty(x, axis, OfNothing(name), result);
    return result;
  }
};

/// MindSpore adds integers in float64, so they are added in pieces whose sums that holds. The result is int64.
Val IntegerSum(Builder &b, const Reduction &over, const Val &x) {
  constexpr int64_t kPieceBits = 22;
  const Val wide = b.Cast(x, kNumberTypeInt64);
  const auto bits = static_cast<int64_t>(DTypeBits(x.dtype()));
  Val total;
  for (int64_t low = 0; low < bits; low += kPieceBits) {
    Val piece = low == 0 ? wide : b.Emit("RightShift", {wide, Integer(low)}, TensorOf(kNumberTypeInt64, wide.dims()));
    if (low + kPieceBits < bits) piece = b.Op("BitwiseAnd", {piece, Integer((int64_t{1} << kPieceBits) - 1)});
    const Val sum = over.Native(b, "ReduceSum", piece);
    total = total ? b.Add(total, b.Mul(sum, Integer(int64_t{1} << low))) : sum;
  }
  return total;
}

/// Quotients and remainders are added apart, so that nothing overflows.
Val IntegerMean(Builder &b, const Reduction &over, const Val &x) {
  Val count = Integer(1);
  for (const int64_t axis : over.axes) count = b.Mul(count, b.AsScalar(b.Size(x, axis)));
  count = b.Max(count, Integer(1));
  const Val wide = b.Cast(x, kNumberTypeInt64);
  const Val rest = IntegerSum(b, over, b.Op("onnx.Mod", {wide, count}));
  const Val floored = b.Add(IntegerSum(b, over, b.Op("FloorDiv", {wide, count})), b.Div(rest, count));
  const Val has_fraction = b.Op("Greater", {b.Op("onnx.Mod", {rest, count}), Integer(0)});
  return b.Add(floored,
               b.Cast(b.Op("LogicalAnd", {has_fraction, b.Op("Less", {floored, Integer(0)})}), kNumberTypeInt64));
}

Val Reduce(Builder &b, const Call &call) {
  const Val &x = call[0];
  Reduction over{call.Has(1) ? call[1].ConstantInts("the axes") : Ints(), call.Flag("keep_dims")};
  if (over.axes.empty() && !call.Flag("skip_mode")) over.axes = Iota(0, x.rank());
  if (over.axes.empty() || x.rank() == 0) return x;
  for (int64_t &axis : over.axes) axis = call.Axis(axis);
  const std::string_view name = call.op.def().name;
  if (x.dtype() == kNumberTypeBool) return over.Native(b, name == "ReduceMax" ? "ReduceAny" : "ReduceAll", x);
  if (!x.is_float() && name == "ReduceMean") return b.Cast(IntegerMean(b, over, x), x.dtype());
  if (!x.is_float() && name == "ReduceSum" && !x.holds_sizes()) return b.Cast(IntegerSum(b, over, x), x.dtype());
  Val result = over.Native(b, name, x);
  if (!x.is_float() || (name != "ReduceMax" && name != "ReduceMin")) return result;
  return b.Where(over.Native(b, "ReduceAny", b.Op("IsNan", {x})), call.Like(kNan), result);
}

Val ArgExtreme(Builder &b, const Call &call) {
  const int64_t axis = call.Axis();
  const bool from_end = call.Flag("select_last_index");
  const Val x = from_end ? b.Op("ReverseV2", {call[0]}, {{"axis", Ints{axis}}}) : call[0];
  const auto position = [&](std::string_view name, const Val &values) {
    return b.Emit(name, {values}, b.TypeOf("onnx.ArgMax", {values}, {{"axis", axis}, {"keepdims", false}}),
                  {{"axis", axis}, {"output_type", int64_t{kNumberTypeInt64}}});
  };
  Val index = position(call.op.def().name == "onnx.ArgMax" ? "Argmax" : "Argmin", x);
  if (x.is_float()) {
    const Val is_nan = b.Op("IsNan", {x});
    index = b.Where(b.Op("ReduceMax", {is_nan, List({axis})}), position("Argmax", b.Cast(is_nan, x.dtype())), index);
  }
  if (from_end) index = b.Sub(b.Sub(b.AsScalar(b.Size(x, axis)), Integer(1)), index);
  return call.Flag("keepdims") ? b.Unsqueeze(index, {axis}) : index;
}

Val Accumulate(Builder &b, const Call &call) {
  return b.Emit(call.op.def().name, {call[0], Plain(call.Axis(call[1].ConstantInts("the axis").at(0)))}, call.type,
                {{"exclusive", call.Flag("exclusive")}, {"reverse", call.Flag("reverse")}});
}

/// MindSpore's TopK knows only the largest of the last axis, and leaves the order of ties open. Its Sort is stable.
Val TopK(Builder &b, const Call &call) {
  const Val &x = call[0];
  if (x.dtype() == kNumberTypeFloat64) throw Unsupported("MindSpore sorts float64 as float32");
  const bool is_onnx = call.op.HasAttr("axis");
  const int64_t axis = is_onnx ? call.Axis() : x.rank() - 1;
  const auto order_of = [&](const Val &keys) {
    const AbstractBasePtr type = TupleOf({TensorOf(keys.dtype(), x.dims()), TensorOf(kNumberTypeInt32, x.dims())});
    return b.Item(b.Emit("Sort", {keys}, type, {{"axis", axis}, {"descending", !is_onnx || call.Flag("largest")}}), 1);
  };
  const auto taken = [&](const Val &values, const Val &places) {
    return b.Emit("GatherD", {values, Plain(axis), places}, TensorOf(values.dtype(), places.dims()));
  };
  Val order;
  if (x.is_float()) {
    const Val is_nan = b.Op("IsNan", {x});
    order = order_of(b.Where(is_nan, call.Like(0), x));
    order = taken(order, order_of(taken(b.Cast(is_nan, x.dtype()), order)));
  } else {
    order = order_of(x);
  }
  const Val k = b.Reshape(b.Cast(call[1], kNumberTypeInt64), {List({1})});
  const auto first = [&](const Val &all) { return b.Slice(all, axis, List({0}), k); };
  return b.MakeTuple({first(taken(x, order)), b.Cast(first(order), call.Result(1).dtype())});
}

}  // namespace

void AddReductionRules(Rules &rules) {
  for (const ops::OpDef &op : ops::DeclaredOps()) {
    if (op.kind == ops::OpKind::kReduce && op.expand == nullptr) rules[op.name] = Reduce;
  }
  rules.insert({{"CumProd", Accumulate},
                {"CumSum", Accumulate},
                {"TopK", TopK},
                {"onnx.ArgMax", ArgExtreme},
                {"onnx.ArgMin", ArgExtreme},
                {"onnx.TopK", TopK}});
}

}  // namespace mindspore::mindir::lowering
