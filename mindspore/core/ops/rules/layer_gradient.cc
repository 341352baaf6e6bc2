#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// Operands 1 to before `end` and the last two results have an entry for each channel.
void InferPerChannel(Inference &op, size_t end) {
  op.RequireRankAtLeast(0, 2);
  const DimVector channels = {op.Dims(0)[1]};
  for (size_t i = 1; i < end; ++i) RequireShape(op, i, channels, "one entry for each channel");
  op.CopyShape(0, 0);
  op.SetShape(1, channels);
  op.SetShape(2, channels);
}

}  // namespace

void InferTrainingBatchNorm(Inference &op) { InferPerChannel(op, 3); }

void InferTrainingBatchNormGrad(Inference &op) {
  InferPerChannel(op, 4);
  RequireShape(op, 4, op.CopyDims(0), "that of x");
}

void InferLayerNormalizationGrad(Inference &op) {
  const DimSpan row = op.Dims(0).subspan(op.Axis(op.Attr<int64_t>("axis"), op.Rank(0)));
  RequireShape(op, 1, {row.begin(), row.end()}, "the normalised axes of x");
  RequireShape(op, 2, op.CopyDims(0), "that of x");
  op.CopyShape(0, 0);
  op.CopyShape(1, 1);
  op.CopyShape(2, 1);
}

void InferSoftmaxInputGrad(Inference &op) {
  (void)op.Axes(op.op().IntsAttr("axis"), op.Rank(0));
  RequireShape(op, 1, op.CopyDims(0), "that of y");
  op.CopyShape(0, 0);
}

}  // namespace mindspore::ops
