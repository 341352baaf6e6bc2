// Rules of the unary, activation and broadcast families.

#include "ops/rules/common.h"

namespace mindspore::ops {

void InferLikeFirst(Inference &op) { op.CopyShape(0, 0); }

void InferCast(Inference &op) {
  const auto *type = op.Operand(1)->BuildValue()->as<Type>();
  if (type == nullptr) throw TypeError(fmt::format("dtype must be a type, but is {}", *op.Operand(1)));
  op.SetDType(0, type->type_id());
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
