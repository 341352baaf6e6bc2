// Rules for matrix products, normalisations and reductions.

#include "formats/mindir/lowering/builder.h"
#include "utils/check_convert_utils.h"

namespace mindspore::mindir::lowering {
namespace {

/// MindSpore leaves a result unwritten if it sums or multiplies along an axis of `x` that is empty.
Val IfEmpty(Builder &b, const Val &x, int64_t axis, double neutral, const Val &result) {
  const Val has_terms = b.Op("Greater", {b.AsScalar(b.Size(x, axis)), Integer(0)});
  return has_terms.ints() == Ints{1} ? result : b.Where(has_terms, result, Number(neutral, result.dtype()));
}

Val Product(Builder &b, const Val &x, const Val &y, bool transpose_x, bool transpose_y) {
  const Settings settings = {{"transpose_a", transpose_x}, {"transpose_b", transpose_y}};
  if (x.rank() == 2) {
    const Val product = b.Emit("MatMul", {x, y}, b.TypeOf("MatMul", {x, y}, settings), settings);
    return IfEmpty(b, x, transpose_x ? 0 : 1, 0, product);
  }
  // On the CPU, MindSpore does not broadcast a matrix over a batch.
  const int64_t last = x.rank() - 1;
  const Val rows = Product(b, b.Op("onnx.Flatten", {x}, {{"axis", last}}), y, false, transpose_y);
  return b.Reshape(rows, {b.Sizes(x, 0, last), b.Size(rows, 1)});
}

Val Gemm(Builder &b, const Call &call) {
  const auto is_one = [&](std::string_view name) { return !call.op.HasAttr(name) || call.op.Attr<float>(name) == 1; };
  const bool transpose_a = call.Flag("transpose_a");
  if (!is_one("alpha") || !is_one("beta") || call[1].rank() != 2 || call[0].rank() < 2) return {};
  if (transpose_a && call[0].rank() != 2) return {};
  const Val product = Product(b, call[0], call[1], transpose_a, call.Flag("transpose_b"));
  return call.Has(2) ? b.Add(product, call[2]) : product;
}

Val MatMul(Builder &b, const Call &call) {
  Val x = call[0];
  Val y = call[1];
  if (y.rank() == 1) return b.Squeeze(b.Op("onnx.MatMul", {x, b.Unsqueeze(y, {1})}), {-1});
  if (x.rank() == 1) return b.Squeeze(b.Op("onnx.MatMul", {b.Unsqueeze(x, {0}), y}), {-2});
  if (y.rank() == 2) return Product(b, x, y, false, false);
  const auto batched_like = [&](const Val &matrices, const Val &other) {
    return b.Op("onnx.Expand", {matrices, b.Join({b.Sizes(other, 0, other.rank() - 2), List({1, 1})})});
  };
  x = batched_like(x, y);
  y = batched_like(y, x);
  const Val product = b.Emit("BatchMatMul", {x, y}, call.type, {{"transpose_a", false}, {"transpose_b", false}});
  return IfEmpty(b, x, x.rank() - 1, 0, product);
}

Val Softmax(Builder &b, const Call &call) {
  const Ints axes = call.op.HasAttr("flatten") ? Ints{call.Int("axis")} : call.op.Attr<Ints>("axis");
  if (axes.size() != 1 || call[0].dtype() != kNumberTypeFloat32) return {};
  const int64_t axis = call.Axis(axes[0]);
  if (call.Flag("flatten") && axis != call[0].rank() - 1) return {};
  if (call.op.def().name == "onnx.LogSoftmax") return b.Emit("LogSoftmax", {call[0]}, call.type, {{"axis", axis}});
  return b.Emit("Softmax", {call[0]}, call.type, {{"axis", Ints{axis}}});
}

Val Hardmax(Builder &b, const Call &call) {
  const bool flatten = call.Flag("flatten");
  const Val x = flatten ? b.Op("onnx.Flatten", {call[0]}, {{"axis", call.Axis()}}) : call[0];
  const int64_t axis = flatten ? 1 : call.Axis();
  const Val hot =
    b.Op("Equal", {b.Op("onnx.ArgMax", {x}, {{"axis", axis}}), b.Positions(b.Size(x, axis), axis, x.rank())});
  return b.Reshape(b.Cast(hot, x.dtype()), {b.Sizes(call[0])});
}

/// Outside training. MindSpore's own would update the statistics, which our graph does itself.
Val BatchNorm(Builder &b, const Call &call) {
  const bool is_onnx = !call.op.HasAttr("format");
  if (is_onnx ? call.op.gives_tuple() || call.Flag("training_mode")
              : call.Flag("is_training") || call.op.Attr<Format>("format") != NCHW) {
    return {};
  }
  const auto is_single = [](const Val &operand) { return operand.dtype() == kNumberTypeFloat32; };
  const auto epsilon = call.op.Attr<float>("epsilon");
  if (call[0].rank() != 4 || call[1].rank() != 1 || !std::ranges::all_of(call.operands, is_single)) return {};
  if (!(epsilon > 0 && epsilon <= 1)) return {};
  const Val all = b.Emit("BatchNorm", call.operands, b.TypeOf("BatchNorm", call.operands),
                         {{"is_training", false}, {"epsilon", epsilon}, {"momentum", 0.1F}, {"format", "NCHW"}});
  return is_onnx ? b.Item(all, 0) : b.MakeTuple({b.Item(all, 0), call[3], call[4], call[3], call[4]});
}

Val Lrn(Builder &b, const Call &call) {
  const int64_t size = call.Int("size");
  const Val squares =
    b.Reshape(b.Mul(call[0], call[0]), {b.Size(call[0], 0), List({1}), b.Size(call[0], 1), List({-1})});
  const Val means = b.Op(
    "onnx.AveragePool", {squares},
    {{"kernel_shape", Ints{size, 1}}, {"pads", Ints{(size - 1) / 2, 0, size / 2, 0}}, {"count_include_pad", true}});
  const Val base = b.Add(b.Mul(b.Reshape(means, {b.Sizes(call[0])}), call.Real("alpha")), call.Real("bias"));
  return b.Div(call[0], b.Op("Pow", {base, call.Real("beta")}));
}

Val Reduce(Builder &b, const Call &call) {
  Ints axes = call.Has(1) ? call[1].ConstantInts("the axes") : Ints();
  if (axes.empty() && !call.Flag("skip_mode")) axes = Iota(0, call[0].rank());
  if (axes.empty() || call[0].rank() == 0) return call[0];
  for (int64_t &axis : axes) axis = call.Axis(axis);
  std::string_view name = call.op.def().name;
  if (call[0].dtype() == kNumberTypeBool) name = name == "ReduceMax" ? "ReduceAny" : "ReduceAll";
  Val result = b.Emit(name, {call[0], Constant(MakeValue(axes))}, call.type, {{"keep_dims", call.Flag("keep_dims")}});
  if (name != "ReduceSum" && name != "ReduceProd") return result;
  for (const int64_t axis : axes) result = IfEmpty(b, call[0], axis, name == "ReduceSum" ? 0 : 1, result);
  return result;
}

Val ArgExtreme(Builder &b, const Call &call) {
  const int64_t axis = call.Axis();
  const bool from_end = call.Flag("select_last_index");
  const Val x = from_end ? b.Op("ReverseV2", {call[0]}, {{"axis", Ints{axis}}}) : call[0];
  Val index = b.Emit(call.op.def().name == "onnx.ArgMax" ? "Argmax" : "Argmin", {x},
                     b.TypeOf("onnx.ArgMax", {x}, {{"axis", axis}, {"keepdims", false}}),
                     {{"axis", axis}, {"output_type", int64_t{kNumberTypeInt64}}});
  if (from_end) index = b.Sub(b.Sub(b.AsScalar(b.Size(x, axis)), Integer(1)), index);
  return call.Flag("keepdims") ? b.Unsqueeze(index, {axis}) : index;
}

Val Accumulate(Builder &b, const Call &call) {
  return b.Emit(call.op.def().name, {call[0], Plain(call.Axis(call[1].ConstantInts("the axis").at(0)))}, call.type,
                {{"exclusive", call.Flag("exclusive")}, {"reverse", call.Flag("reverse")}});
}

/// MindSpore's TopK knows only the largest of the last axis, and leaves the order of ties open.
Val TopK(Builder &b, const Call &call) {
  const bool is_onnx = call.op.HasAttr("axis");
  const int64_t axis = is_onnx ? call.Axis() : call[0].rank() - 1;
  const Val sorted = b.Emit(
    "Sort", {call[0]}, TupleOf({TensorOf(call[0].dtype(), call[0].dims()), TensorOf(kNumberTypeInt32, call[0].dims())}),
    {{"axis", axis}, {"descending", !is_onnx || call.Flag("largest")}});
  const Val k = b.Reshape(b.Cast(call[1], kNumberTypeInt64), {List({1})});
  const auto first = [&](int64_t i) {
    return b.Cast(b.Slice(b.Item(sorted, i), axis, List({0}), k), call.Result(i).dtype());
  };
  return b.MakeTuple({first(0), first(1)});
}

}  // namespace

void AddLayerRules(Rules &rules) {
  for (const std::string_view name : {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin"}) {
    rules[name] = Reduce;
  }
  rules.insert({{"BatchNorm", BatchNorm},
                {"CumProd", Accumulate},
                {"CumSum", Accumulate},
                {"MatMul", Gemm},
                {"Softmax", Softmax},
                {"TopK", TopK},
                {"onnx.ArgMax", ArgExtreme},
                {"onnx.ArgMin", ArgExtreme},
                {"onnx.BatchNormalization", BatchNorm},
                {"onnx.Gemm", Gemm},
                {"onnx.Hardmax", Hardmax},
                {"onnx.LRN", Lrn},
                {"onnx.LogSoftmax", Softmax},
                {"onnx.MatMul", MatMul},
                {"onnx.Softmax", Softmax},
                {"onnx.TopK", TopK}});
}

}  // namespace mindspore::mindir::lowering
