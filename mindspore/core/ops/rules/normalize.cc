#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

constexpr std::string_view kPerChannel = "one entry for each channel of x";

Dim Channels(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  return op.HasRank(0) ? op.Dims(0)[1] : op.Fresh();
}

}  // namespace

void InferSoftmax(Inference &op) {
  const std::span<const int64_t> axes = op.op().IntsAttr("axis");
  op.Check(!axes.empty(), "the attribute axis is empty");
  op.Axes(axes, op.Rank(0));
  op.CopyShape(0, 0);
}

void InferAlongAxis(Inference &op) {
  op.Axis(op.Attr<int64_t>("axis"), op.Rank(0));
  op.CopyShape(0, 0);
}

void InferLpNormalization(Inference &op) {
  const auto p = op.Attr<int64_t>("p");
  op.Check(p == 1 || p == 2, "the attribute p must be 1 or 2, but is {}", p);
  InferAlongAxis(op);
}

void InferMeanVarianceNormalization(Inference &op) {
  op.Axes(op.op().IntsAttr("axes"), op.Rank(0));
  op.CopyShape(0, 0);
}

void InferLrn(Inference &op) {
  PositiveAttr(op, "size");
  Channels(op);
  op.CopyShape(0, 0);
}

void InferLocalResponseNormalization(Inference &op) {
  const auto radius = op.Attr<int64_t>("depth_radius");
  op.Check(radius >= 0 && std::in_range<int32_t>(radius),
           "the attribute depth_radius must be from 0 to 2**31 - 1, but is {}", radius);
  op.SetShape(op.DimsOfRank(0, 4));
}

void InferBatchNorm(Inference &op) {
  const Format format = ImageFormat(op);
  const auto epsilon = op.Attr<float>("epsilon");
  const auto momentum = op.Attr<float>("momentum");
  op.Check(epsilon > 0 && epsilon <= 1, "the attribute epsilon must be above 0 and at most 1, but is {}", epsilon);
  op.Check(momentum >= 0 && momentum <= 1, "the attribute momentum must be from 0 to 1, but is {}", momentum);
  op.RequireRankAtLeast(0, 2);
  const Dim channels = op.HasRank(0) ? op.Dims(0)[format == NCHW ? 1 : op.Rank(0) - 1] : op.DimsOfRank(1, 1)[0];
  op.CopyShape(0, 0);
  for (size_t i = 1; i < op.size(); ++i) {
    RequireShape(op, i, {channels}, kPerChannel);
    op.SetShape(i, {channels});
  }
}

void InferBatchNormalization(Inference &op) {
  if (op.op().HasAttr("training_mode") && !op.Flag("training_mode")) {
    op.Check(op.result_count() == 1, "gives 1 result without training_mode, but has {}", op.result_count());
  }
  op.CopyShape(0, 0);
  op.RequireRankAtLeast(0, 1);
  const bool spatial = op.Flag("spatial");
  if (!op.HasRank(0) && !spatial) return;
  DimVector statistics = {op.Rank(0) == 1 ? 1 : Channels(op)};
  if (!spatial && op.Rank(0) > 2) Append(statistics, op.Dims(0).subspan(2));
  for (size_t i = 1; i < op.size(); ++i) {
    RequireShape(op, i, statistics, spatial ? kPerChannel : "one entry for each feature of x");
    op.SetShape(i, statistics);
  }
}

void InferInstanceNormalization(Inference &op) {
  const DimVector channels = {Channels(op)};
  RequireShape(op, 1, channels, kPerChannel);
  RequireShape(op, 2, channels, kPerChannel);
  op.CopyShape(0, 0);
}

void InferGroupNormalization(Inference &op) {
  const int64_t groups = PositiveAttr(op, "num_groups");
  const Dim channels = Channels(op);
  op.Require(Eq(Mod(channels, groups), 0), "{} channels cannot form {} equal groups", channels, groups);
  const bool per_group = op.Flag("per_group");
  for (const size_t i : {1, 2}) {
    RequireShape(op, i, {per_group ? groups : channels}, per_group ? "one entry for each group" : kPerChannel);
  }
  op.CopyShape(0, 0);
}

void InferLayerNormalization(Inference &op) {
  for (const size_t result : {1, 2}) op.SetDType(result, op.Attr<TypeId>("stash_type"));
  if (!op.HasRank(0)) return;
  DimVector dims = op.CopyDims(0);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), dims.size());
  RequireBroadcastsTo(op, 1, dims);
  RequireBroadcastsTo(op, 2, dims);
  op.SetShape(dims);
  std::fill(dims.begin() + axis, dims.end(), 1);
  for (const size_t result : {1, 2}) op.SetShape(result, dims);
}

}  // namespace mindspore::ops
