// Rewrites of normalisations, resampling and the other layers.

#include <algorithm>
#include <limits>

#include "formats/onnx/writer/rewrites.h"
#include "utils/check_convert_utils.h"
#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

bool IsOverOneAxis(const Site &op) {
  const auto axis = op.Attr<int64_t>("axis");
  return !op.Flag("flatten") || axis == -1 || (!op.lacks_ranks() && axis == op.Rank(0) - 1);
}

/// Before opset 13, Softmax and its like took all axes from `axis` on for one.
Rewritten SoftmaxLike(Site &op) {
  const bool is_softmax = op.op().def().name == "onnx.Softmax";
  const auto along = [&](Ref x, int64_t axis) {
    if (is_softmax) return op.Op("Softmax", {x}, {{"axis", MakeValue(Integers{axis})}});
    return op.Op(op.op().def().name, {x}, {{"axis", MakeValue(axis)}});
  };
  const auto axis = op.Attr<int64_t>("axis");
  if (!is_softmax && !op.Flag("flatten")) return std::nullopt;
  if (IsOverOneAxis(op)) return along(op[0], axis);
  const Ref rows = op.Op("onnx.Flatten", {op[0]}, {{"axis", MakeValue(axis)}});
  return op.Op("Reshape", {along(rows, 1), op.Op("onnx.Shape", {op[0]})});
}

/// ONNX Runtime has it only in float32, where the maximum of float64 is marked as well.
Rewritten Hardmax(Site &op) {
  if (op.DType(0) != kNumberTypeFloat64 || op.Flag("flatten")) return SoftmaxLike(op);
  const auto axis = op.Attr<int64_t>("axis");
  const Ref most = op.Reduce("ReduceMax", op[0], op.Ints({axis}));
  const Ref is_most = op.Op("LogicalOr", {op.Op("Equal", {op[0], most}), op.Op("IsNan", {op[0]})});
  return op.Cast(op.Op("onnx.Hardmax", {op.Cast(is_most, kNumberTypeFloat32)}, op.changed.attrs), op.DType(0));
}

Rewritten Gemm(Site &op) {
  const bool matrices = op.Dims(0).size() == 2 && op.Dims(1).size() == 2;
  if (matrices) op.changed.attrs["any_rank"] = MakeValue(op.opset() >= 29);
  return kFloatTypes.contains(op.DType(0)) ? Rewritten() : op.op().def().expand(op)[0];
}

bool HasOneDType(const Site &op) {
  return std::ranges::all_of(Between(1, 5), [&](int64_t i) { return op.DType(i) == op.DType(0); });
}

/// What the results of training mean differs between opsets, so only inference is left to the operator.
Rewritten BatchNormalization(Site &op) {
  if (op.op().result_count() == 1 && !op.Flag("training_mode") && HasOneDType(op) && op.Rank(0) != 1)
    return std::nullopt;
  op.Dims(0);
  if (DTypeBits(op.DType(0)) < 32) return op.out.Through(op.changed, op.DType(0), kNumberTypeFloat32);
  Refs results = op.op().def().expand(op);
  results.resize(op.op().result_count());
  return op.op().gives_tuple() ? op.out.Tuple(std::move(results)) : results[0];
}

Rewritten BatchNorm(Site &op) {
  if (op.Flag("is_training") || op.Attr<Format>("format") != NCHW) return std::nullopt;
  const Ref y =
    op.Op("onnx.BatchNormalization", op.changed.operands, {{"epsilon", MakeValue(op.Attr<float>("epsilon"))}});
  return op.out.Tuple({y, op[3], op[4], op[3], op[4]});
}

/// For the operators that some opsets, ONNX's inference or ONNX Runtime lack, and that lose little by it.
Rewritten AlwaysExpanded(Site &op) {
  op.Dims(0);
  if (DTypeBits(op.DType(0)) < 32) return op.out.Through(op.changed, op.DType(0), kNumberTypeFloat32);
  return op.op().def().expand(op)[0];
}

Rewritten Dropout(Site &op) {
  if (!op.Flag("mask_like_x")) return std::nullopt;
  op.changed.attrs.erase("mask_like_x");
  const Ref results = op.Op("onnx.Dropout", op.changed.operands, op.changed.attrs);
  if (!op.op().gives_tuple()) return results;
  return op.out.Tuple({op.out[results].parts[0], op.Cast(op.out[results].parts[1], op.DType(0))});
}

/// A list with an entry for each axis of operand 0: from `listed` for those in `axes`, and else from `others`.
Ref ForAllAxes(Site &op, const Integers &axes, Ref listed, Ref others) {
  Integers places = Between(std::ssize(axes), std::ssize(axes) + std::ssize(op.Dims(0)));
  for (int64_t i = 0; i < std::ssize(axes); ++i) places[op.Axis(axes[i])] = i;
  return op.Op("Gather", {op.Op("Concat", {listed, others}), op.Ints(places), op.Int(0)});
}

Rewritten Resize(Site &op) {
  const std::string_view mode = op.op().StringAttr("coordinate_transformation_mode");
  if (mode == "tf_half_pixel_for_nn") throw ValueError("the mode tf_half_pixel_for_nn is gone since opset 13");
  if (mode == "half_pixel_symmetric" && op.opset() < 19) throw ValueError("half_pixel_symmetric needs opset 19");
  Refs &operands = op.changed.operands;
  if (op.DType(0) == kNumberTypeInt16 || op.DType(0) == kNumberTypeUInt16) {
    // They are computed in int32, and what overshoots must not wrap around on the way back.
    const auto limit = [&](double far) { return op.Cast(op.Number(far), kNumberTypeInt32); };
    const double infinity = std::numeric_limits<double>::infinity();
    operands[0] = op.Cast(op[0], kNumberTypeInt32);
    const Ref wide = op.Op("onnx.Resize", operands, op.changed.attrs);
    return op.Cast(op.Op("onnx.Clip", {wide, limit(-infinity), limit(infinity)}), op.DType(0));
  }
  operands.resize(4, kAbsent);
  for (size_t i = 1; i < 4; ++i) {
    const bool is_empty = op.Has(i) && op.Rank(i) == 1 && op.Dims(i)[0] == 0;
    if (is_empty || (i == 1 && mode != "tf_crop_and_resize")) operands[i] = kAbsent;
  }
  // Opset 17 has no list of axes, and ONNX Runtime's optimiser overlooks it when it moves a Transpose.
  const bool can_spell_out =
    operands[1].id == kAbsent.id && op.op().StringAttr("keep_aspect_ratio_policy") == "stretch" && !op.lacks_ranks();
  if (!op.op().HasAttr("axes") || !can_spell_out) return std::nullopt;
  const auto axes = op.Attr<Integers>("axes");
  op.changed.attrs.erase("axes");
  if (operands[3].id != kAbsent.id) {
    operands[3] = ForAllAxes(op, axes, op[3], op.Op("onnx.Shape", {op[0]}));
  } else {
    operands[2] = ForAllAxes(op, axes, op[2], op.Cast(op.Ints(Integers(op.Dims(0).size(), 1)), kNumberTypeFloat32));
  }
  return std::nullopt;
}

/// ONNX Runtime computes only with the time axis first, and ends a sequence of no steps with zeros.
Rewritten Recurrent(Site &op) {
  constexpr size_t kLengths = 4;
  constexpr size_t kFirstState = 5;
  const auto permuted = [&](Ref x, const Integers &order) {
    return op.Flag("layout") ? op.Op("Transpose", {x, op.Ints(order)}) : x;
  };
  if (op.DType(0) == kNumberTypeBFloat16) return op.out.Through(op.changed, op.DType(0), kNumberTypeFloat32);
  Application time_first = op.changed;
  time_first.attrs.erase("layout");
  for (const size_t i : {size_t{0}, kFirstState, kFirstState + 1}) {
    if (op.Has(i)) time_first.operands[i] = permuted(op[i], {1, 0, 2});
  }
  Refs results = op.out.Tensors(op.out.AsOperator(std::move(time_first)));
  results[0] = permuted(results[0], {2, 0, 1, 3});
  for (size_t i = 1; i < results.size(); ++i) {
    const size_t initial = kFirstState + i - 1;
    results[i] = permuted(results[i], {1, 0, 2});
    if (!op.Has(kLengths) || !op.Has(initial)) continue;
    const Ref is_empty = op.Op("Equal", {op[kLengths], op.Number(0, kNumberTypeInt32)});
    results[i] = op.Op(
      "Where", {op.Unsqueezed(is_empty, op.Flag("layout") ? Integers{1, 2} : Integers{1}), op[initial], results[i]});
  }
  return op.op().gives_tuple() ? op.out.Tuple(std::move(results)) : results[0];
}

Rewritten Random(Site &op) {
  const Ref like = op.Op("onnx.ConstantOfShape", {op.out.List(op.Int64(op[0]))});
  const bool is_uniform = op.op().def().name == "UniformReal";
  return op.out.Add({is_uniform ? "RandomUniformLike" : "RandomNormalLike", {like}}, op.changed.type);
}

}  // namespace

Rewrites LayerRewrites() {
  return {
    {"BatchNorm", BatchNorm},
    {"StandardNormal", Random},
    {"UniformReal", Random},
    {"onnx.BatchNormalization", BatchNormalization},
    {"onnx.Dropout", Dropout},
    {"onnx.GRU", Recurrent},
    {"onnx.Gemm", Gemm},
    {"onnx.GlobalLpPool", AlwaysExpanded},
    {"onnx.GroupNormalization", AlwaysExpanded},
    {"onnx.Hardmax", Hardmax},
    {"onnx.LSTM", Recurrent},
    {"onnx.LogSoftmax", SoftmaxLike},
    {"onnx.MeanVarianceNormalization", AlwaysExpanded},
    {"onnx.RNN", Recurrent},
    {"onnx.Resize", Resize},
    {"onnx.Softmax", SoftmaxLike},
  };
}

}  // namespace mindspore::onnx::writer
