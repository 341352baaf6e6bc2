// Gradients of softmax and of the normalisations that have kernels of their own.

#include <numeric>

#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

int64_t AxisAttr(const Backward &op) {
  const auto axis = op.Attr<int64_t>("axis");
  return axis < 0 ? axis + op.Rank(0) : axis;
}

void GiveSoftmax(Backward &op, bool logarithm) {
  std::vector<int64_t> axes;
  if (op.op().HasAttr("flatten")) {
    axes.resize(op.Flag("flatten") ? op.Rank(0) - AxisAttr(op) : 1);
    std::iota(axes.begin(), axes.end(), AxisAttr(op));
  } else {
    axes = op.Attr<std::vector<int64_t>>("axis");
  }
  op.Give(0, op.Op("SoftmaxInputGrad", {op.Result(), op.Grad()},
                   {{"axis", MakeValue(axes)}, {"logarithm", MakeValue(logarithm)}}));
}

/// How many elements of x make one of `statistic`.
Ref CountFor(Backward &op, Ref statistic) {
  const Ref groups = op.Op("Maximum", {op.Op("onnx.Size", {statistic}), op.Number(1, kNumberTypeInt64)});
  return op.Cast(op.Div(op.Op("onnx.Size", {op[0]}), groups), op.DType(0));
}

/// For a scale or a bias that does not span the normalised axes exactly.
void GiveBroadcastLayerNormalization(Backward &op, const AttrMap &attrs) {
  const Ref ones = op.Op("onnx.Expand", {op.Number(1), op.Sizes(op[0], AxisAttr(op), op.Rank(0))});
  op.Give(0, op.Item(op.Op("LayerNormalizationGrad", {op[0], ones, op.Mul(op.Grad(), op[1])}, attrs), 0));
  op.GiveUnbroadcast(1, op.Mul(op.Grad(), op.Op("onnx.LayerNormalization", {op[0], ones}, attrs)));
  op.GiveUnbroadcast(2, op.Grad());
}

}  // namespace

void GradientOfSoftmax(Backward &op) { GiveSoftmax(op, false); }

void GradientOfLogSoftmax(Backward &op) { GiveSoftmax(op, true); }

void GradientOfTrainingBatchNorm(Backward &op) {
  if (op.HasGrad(0)) {
    const Ref all = op.Op("TrainingBatchNormGrad", {op[0], op[1], op.Result(1), op.Result(2), op.Grad()}, op.Attrs());
    for (const int i : {0, 1, 2}) op.Give(i, op.Item(all, i));
  }
  if (!op.HasGrad(1) && !op.HasGrad(2)) return;
  const auto per_channel = [&](Ref x) { return op.Op("onnx.Unsqueeze", {x, op.Axes(1, op.Rank(0) - 1)}); };
  const Ref slope = op.Mul(op.Sub(op[0], per_channel(op.Result(1))), per_channel(op.Mul(op.Grad(2), op.Number(2))));
  op.Give(0, op.Div(op.Add(slope, per_channel(op.Grad(1))), CountFor(op, op[1])));
}

void GradientOfLayerNormalization(Backward &op) {
  const AttrMap attrs = {{"axis", op.Attr<ValuePtr>("axis")}, {"epsilon", op.Attr<ValuePtr>("epsilon")}};
  const auto spans_row = [&](size_t i) {
    return !op.Has(i) || std::ranges::equal(op.Dims(i), op.Dims(0).subspan(AxisAttr(op)));
  };
  if (spans_row(1) && spans_row(2)) {
    const Ref all = op.Op("LayerNormalizationGrad", {op[0], op[1], op.Grad()}, attrs);
    for (const int i : {0, 1, 2}) op.Give(i, op.Item(all, i));
  } else {
    GiveBroadcastLayerNormalization(op, attrs);
  }
  if (!op.HasGrad(1) && !op.HasGrad(2)) return;
  const auto own = [&](Ref statistic) { return op.Cast(statistic, op.DType(0)); };
  const Ref mean = own(op.Result(1));
  Ref slope = op.ExpandLike(own(op.Grad(1)), op[0]);
  if (op.HasGrad(2)) {
    const Ref cube = op.Op("Pow", {own(op.Result(2)), op.Number(3)});
    slope = op.Sub(slope, op.Mul(op.Sub(op[0], mean), op.Mul(own(op.Grad(2)), cube)));
  }
  op.Give(0, op.Div(slope, CountFor(op, mean)));
}

void GradientOfLrn(Backward &op) {
  const auto size = op.Attr<int64_t>("size");
  const double alpha = op.Attr<float>("alpha") / static_cast<double>(size);
  const double beta = op.Attr<float>("beta");
  // The channels become the rows of an image, so that a convolution sums their neighbours.
  const auto sum = [&](Ref x, int64_t before) {
    const Ref rest = op.Op("ReduceProd", {op.Op("Concat", {op.Ints({1}), op.Sizes(x, 2, op.Rank(0))}), op.Ints({0})},
                           {{"keep_dims", MakeValue(true)}});
    const Ref image = op.Reshape(x, {op.Sizes(x, 0, 1), op.Ints({1}), op.Sizes(x, 1, 2), rest});
    const Ref ones = op.Op("onnx.Expand", {op.Number(1), op.Ints({1, 1, size, 1})});
    const std::vector<int64_t> pads = {before, 0, size - 1 - before, 0};
    return op.ReshapeLike(op.Op("onnx.Conv", {image, ones}, {{"pads", MakeValue(pads)}}), op[0]);
  };
  const Ref squares = sum(op.Mul(op[0], op[0]), (size - 1) / 2);
  const Ref base = op.Add(op.Mul(squares, op.Number(alpha)), op.Number(op.Attr<float>("bias")));
  const Ref others = op.Mul(op[0], sum(op.Div(op.Mul(op.Grad(), op.Result()), base), size / 2));
  const Ref direct = op.Mul(op.Grad(), op.Op("Pow", {base, op.Number(-beta)}));
  op.Give(0, op.Sub(direct, op.Mul(others, op.Number(2 * alpha * beta))));
}

}  // namespace mindspore::ops
