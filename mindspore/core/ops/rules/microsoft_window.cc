// ONNX Runtime's convolutions and poolings, which are ONNX's in other layouts.

#include <algorithm>

#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

/// For rank 2 or more.
DimVector ChannelsFirst(DimVector dims, bool channels_last) {
  if (channels_last) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return dims;
}

DimVector InLayout(DimVector dims, bool channels_last) {
  if (channels_last) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  return dims;
}

void InferConvWithSum(Inference &op, ConvLayout layout) {
  std::optional<DimVector> dims = ConvolvedInLayout(op, layout);
  if (!dims) return;
  RequireShape(op, 3, *dims, "that of the convolution's result");
  op.SetShape(std::move(*dims));
}

void InferPoolBy(Inference &op, std::string_view inner, size_t rank) {
  op.RequireRankAtLeast(0, 3);
  RequireScalars(op, 1, op.size());
  const bool last = op.Flag("channels_last");
  // For ONNX Runtime, VALID only means that there is no padding, so ceil_mode still counts.
  const bool valid = op.Flag("ceil_mode") && op.op().StringAttr("auto_pad") == "VALID";
  const DimVector x = ChannelsFirst(op.DimsOfRank(0, rank), last);
  op.SetShape(InLayout(ShapeByRuleOf(op, inner, {x}, valid ? "auto_pad" : ""), last));
}

}  // namespace

std::optional<DimVector> ConvolvedInLayout(Inference &op, ConvLayout layout) {
  const size_t ranked = op.HasRank(0) ? 0 : layout.weight;
  if (!op.HasRank(ranked)) return std::nullopt;
  op.RequireRankAtLeast(ranked, 3);
  const size_t rank = op.Rank(ranked);
  DimVector dims = ShapeByRuleOf(op, "onnx.Conv",
                                 {ChannelsFirst(op.DimsOfRank(0, rank), layout.channels_last),
                                  ChannelsFirst(op.DimsOfRank(layout.weight, rank), layout.weight_channels_last)});
  RequireShape(op, layout.bias, {dims[1]}, "one entry for each output channel");
  return InLayout(std::move(dims), layout.channels_last);
}

void InferFusedConv(Inference &op) { InferConvWithSum(op, {}); }

void InferNhwcFusedConv(Inference &op) { InferConvWithSum(op, {.channels_last = true}); }

void InferNhwcConv(Inference &op) { InferConvWithSum(op, {.channels_last = true, .weight_channels_last = true}); }

void InferPoolInLayout(Inference &op) {
  InferPoolBy(op, "onnx.AveragePool", op.HasRank(0) ? op.Rank(0) : op.op().IntsAttr("kernel_shape").size() + 2);
}

void InferGlobalPoolInLayout(Inference &op) { InferPoolBy(op, "onnx.GlobalAveragePool", op.Rank(0)); }

void InferReorderInput(Inference &op) {
  // The width of a block depends on the CPU, and divides this.
  constexpr int64_t kWidestBlock = 16;
  op.RequireRankAtLeast(0, 2);
  DimVector dims = ChannelsFirst(op.CopyDims(0), op.Flag("channels_last"));
  if (const Dim channels = dims[1]; !op.Proves(Eq(Mod(channels, kWidestBlock), 0))) {
    dims[1] = op.FreshUpTo(CeilDiv(channels, kWidestBlock) * kWidestBlock);
    op.facts().Assume(Ge(dims[1], channels));
  }
  op.SetShape(std::move(dims));
}

void InferReorderOutput(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  DimVector dims = op.CopyDims(0);
  const Dim channels = PositiveAttr(op, "channels");
  op.Require(Le(channels, dims[1]), "the attribute channels is {}, but x has only {}", channels, dims[1]);
  dims[1] = channels;
  op.SetShape(InLayout(std::move(dims), op.Flag("channels_last")));
}

void InferBlockedUpsample(Inference &op) {
  const std::span<const int64_t> scales = op.op().IntsAttr("scales");
  DimVector dims = op.DimsOfRank(0, scales.size());
  for (size_t i = 0; i < dims.size(); ++i) {
    op.Check(scales[i] >= 1, "the entries of the attribute scales must be 1 or more, but are {}", Listed{scales});
    dims[i] *= scales[i];
  }
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
