// Rewrites of pools, normalisations and the other layers.

#include <algorithm>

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

/// ONNX defines these two as functions, and infers no type for the first and a wrong one for the second.
Rewritten AlwaysExpanded(Site &op) {
  op.Dims(0);
  const TypeId dtype = op.DType(0);
  if (DTypeBits(dtype) >= 32) return op.op().def().expand(op)[0];
  Refs operands = op.changed.operands;
  for (Ref &operand : operands) operand = op.Cast(operand, kNumberTypeFloat32);
  return op.Cast(op.Op(op.op().def().name, operands, op.changed.attrs), dtype);
}

Rewritten Dropout(Site &op) {
  if (!op.Flag("mask_like_x")) return std::nullopt;
  op.changed.attrs.erase("mask_like_x");
  const Ref results = op.Op("onnx.Dropout", op.changed.operands, op.changed.attrs);
  if (!op.op().gives_tuple()) return results;
  return op.out.Tuple({op.out[results].parts[0], op.Cast(op.out[results].parts[1], op.DType(0))});
}

Rewritten Pool(Site &op) {
  if (op.op().HasAttr("dilations") &&
      std::ranges::all_of(op.op().IntsAttr("dilations"), [](int64_t d) { return d == 1; })) {
    op.changed.attrs.erase("dilations");
  }
  return std::nullopt;
}

/// Gathers each window onto a new axis, and repeats the last element of one that is shorter than the longest.
Ref PooledAlong(Site &op, Ref x, int64_t axis, int64_t count, bool mean) {
  const int64_t trailing = op.Rank(0) - axis - 1;
  const Ref size = op.Size(x, axis);
  const auto share = [&](Ref place, int64_t rounding) {
    return op.Op("onnx.Div", {op.Op("Add", {op.Op("Mul", {place, size}), op.Int(rounding)}), op.Int(count)});
  };
  const Ref first = op.Unsqueezed(share(op.Ints(Between(0, count)), 0), {1});
  const Ref end = op.Unsqueezed(share(op.Ints(Between(1, count + 1)), count - 1), {1});
  const Ref places = op.Op("Add", {first, op.Count(share(op.Int(1), 2 * count - 2))});
  const Ref windows = op.Op("Gather", {x, op.Op("Minimum", {places, op.Op("Sub", {end, op.Int(1)})}), op.Int(axis)});
  if (!mean) return op.Op("ReduceMax", {windows, op.Ints({axis + 1})});
  const Ref inside = op.Unsqueezed(op.Op("Less", {places, end}), Between(2, 2 + trailing));
  const Ref sums = op.Op("ReduceSum", {op.Op("Where", {inside, windows, op.Number(0)}), op.Ints({axis + 1})});
  const Ref lengths =
    op.Op("Reshape", {op.Op("Sub", {end, first}), op.Ints(trailing == 0 ? Integers{-1} : Integers{-1, 1})});
  return op.Op("onnx.Div", {sums, op.Cast(lengths, op.DType(0))});
}

template <bool kMean>
Rewritten AdaptivePool(Site &op) {
  const int64_t rank = std::ssize(op.Dims(0));
  const std::span<const int64_t> stated = op.op().IntsAttr("output_size");
  const Integers counts = {stated.front(), stated.back()};
  if (counts == Integers{1, 1})
    return op.Reduce(kMean ? "ReduceMean" : "ReduceMax", op[0], op.Ints({rank - 2, rank - 1}));
  Integers kernel;
  for (int64_t i = 0; i < 2; ++i) {
    const Dim size = op.Dims(0)[rank - 2 + i];
    if (counts[i] == -1) kernel.push_back(1);
    if (counts[i] > 0 && size.is_static() && size.value() % counts[i] == 0) kernel.push_back(size.value() / counts[i]);
  }
  if (rank == 4 && kernel.size() == 2) {
    return op.Op(kMean ? "onnx.AveragePool" : "onnx.MaxPool", {op[0]},
                 {{"kernel_shape", MakeValue(kernel)}, {"strides", MakeValue(kernel)}});
  }
  if (DTypeBits(op.DType(0)) < 32) {
    return op.Cast(op.Op(op.op().def().name, {op.Cast(op[0], kNumberTypeFloat32)}, op.changed.attrs), op.DType(0));
  }
  Ref x = op[0];
  for (int64_t i = 0; i < 2; ++i) {
    if (counts[i] == 0) x = op.Op("Gather", {x, op.Ints({}), op.Int(rank - 2 + i)});
    if (counts[i] > 0) x = PooledAlong(op, x, rank - 2 + i, counts[i], kMean);
  }
  return x;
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
  operands.resize(4, kAbsent);
  for (size_t i = 1; i < 4; ++i) {
    const bool is_empty = op.Has(i) && op.Rank(i) == 1 && op.Dims(i)[0] == 0;
    if (is_empty || (i == 1 && mode != "tf_crop_and_resize")) operands[i] = kAbsent;
  }
  if (op.opset() >= 18 || !op.op().HasAttr("axes") || operands[1].id != kAbsent.id) return std::nullopt;
  const auto axes = op.Attr<Integers>("axes");
  op.changed.attrs.erase("axes");
  if (operands[3].id != kAbsent.id) {
    operands[3] = ForAllAxes(op, axes, op[3], op.Op("onnx.Shape", {op[0]}));
  } else {
    operands[2] = ForAllAxes(op, axes, op[2], op.Cast(op.Ints(Integers(op.Dims(0).size(), 1)), kNumberTypeFloat32));
  }
  return std::nullopt;
}

/// ONNX Runtime computes only with the time axis first.
Rewritten Recurrent(Site &op) {
  if (!op.Flag("layout")) return std::nullopt;
  const auto permuted = [&](Ref x, const Integers &order) { return op.Op("Transpose", {x, op.Ints(order)}); };
  Refs operands = op.changed.operands;
  for (const size_t i : {0, 5, 6}) {
    if (op.Has(i)) operands[i] = permuted(op[i], {1, 0, 2});
  }
  op.changed.attrs.erase("layout");
  Refs results = op.out.Tensors(op.Op(op.op().def().name, operands, op.changed.attrs));
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = permuted(results[i], i == 0 ? Integers{2, 0, 1, 3} : Integers{1, 0, 2});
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
    {"AdaptiveAvgPool2D", AdaptivePool<true>},
    {"AdaptiveMaxPool2D", AdaptivePool<false>},
    {"BatchNorm", BatchNorm},
    {"StandardNormal", Random},
    {"UniformReal", Random},
    {"onnx.AveragePool", Pool},
    {"onnx.BatchNormalization", BatchNormalization},
    {"onnx.Dropout", Dropout},
    {"onnx.GRU", Recurrent},
    {"onnx.Gemm", Gemm},
    {"onnx.GroupNormalization", AlwaysExpanded},
    {"onnx.Hardmax", SoftmaxLike},
    {"onnx.LSTM", Recurrent},
    {"onnx.LogSoftmax", SoftmaxLike},
    {"onnx.LpPool", Pool},
    {"onnx.MeanVarianceNormalization", AlwaysExpanded},
    {"onnx.RNN", Recurrent},
    {"onnx.Resize", Resize},
    {"onnx.Softmax", SoftmaxLike},
  };
}

}  // namespace mindspore::onnx::writer
