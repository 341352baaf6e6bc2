// Rules for matrix products and normalisations. Softmax is left to its expansion, since MindSpore's mistakes -inf.

#include "formats/mindir/lowering/builder.h"
#include "utils/check_convert_utils.h"

namespace mindspore::mindir::lowering {
namespace {

Val Product(Builder &b, const Val &x, const Val &y, bool transpose_x, bool transpose_y) {
  const Settings settings = {{"transpose_a", transpose_x}, {"transpose_b", transpose_y}};
  if (x.rank() == 2) {
    const Val product = b.Emit("MatMul", {x, y}, b.TypeOf("MatMul", {x, y}, settings), settings);
    return b.IfEmpty(x, transpose_x ? 0 : 1, 0, product);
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
  return b.IfEmpty(x, x.rank() - 1, 0, product);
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

}  // namespace

void AddLayerRules(Rules &rules) {
  rules.insert({{"BatchNorm", BatchNorm},
                {"MatMul", Gemm},
                {"onnx.BatchNormalization", BatchNorm},
                {"onnx.Gemm", Gemm},
                {"onnx.Hardmax", Hardmax},
                {"onnx.LRN", Lrn},
                {"onnx.MatMul", MatMul}});
}

}  // namespace mindspore::mindir::lowering
