// Rules of the unary, activation and broadcast families.

#include "ops/rules/common.h"

namespace mindspore::ops {

void InferLikeFirst(Inference &op) { op.CopyShape(0, 0); }

void InferCast(Inference &op) {
  op.SetDType(0, DTypeOperand(op, 1));
  op.CopyShape(0, 0);
}

void InferClip(Inference &op) {
  op.RequireOneElement(1);
  op.RequireOneElement(2);
  op.CopyShape(0, 0);
}

void InferDropout(Inference &op) {
  InferClip(op);
  op.CopyShape(1, 0);
  op.SetDType(1, op.Flag("mask_like_x") ? op.DType(0) : kNumberTypeBool);
}

void InferBroadcast(Inference &op) {
  DimVector dims = op.CopyDims(0);
  for (size_t i = 1; i < op.size(); ++i) dims = BroadcastShapes(op, dims, op.Dims(i));
  op.SetShape(std::move(dims));
}

void InferTrueDiv(Inference &op) {
  const TypeId dtype = op.DType(0) != kTypeUnknown ? op.DType(0) : op.DType(1);
  op.SetDType(0, kIntegerTypes.contains(dtype) ? kNumberTypeFloat32 : dtype);
  if (op.HasRank(0) && op.HasRank(1)) InferBroadcast(op);
}

void InferAddN(Inference &op) {
  if (std::optional<DimVector> dims = CommonShape(op, op.size())) op.SetShape(std::move(*dims));
}

void InferChannelPRelu(Inference &op) {
  const Dim length = op.DimsOfRank(1, 1)[0];
  if (!op.HasRank(0)) return;
  const Dim channels = op.Rank(0) < 2 ? 1 : op.Dims(0)[1];
  op.Require(Eq(length, channels) || Eq(length, 1),
             "weight must have 1 entry or {}, one for each channel of x, but has {}", channels, length);
  op.CopyShape(0, 0);
}

void InferBroadcastToFirst(Inference &op) {
  if (op.HasRank(0)) RequireBroadcastsTo(op, 1, op.Dims(0));
  op.CopyShape(0, 0);
}

void InferExpand(Inference &op) {
  const std::optional<DimVector> target = op.Sizes(1);
  if (!target) return;
  for (const Dim size : *target) op.Require(Ge(size, 0), "the shape {} has a negative size", Listed{*target});
  op.SetShape(BroadcastShapes(op, op.Dims(0), *target));
}

}  // namespace mindspore::ops
