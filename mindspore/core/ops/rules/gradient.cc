#include "ops/rules/common.h"

namespace mindspore::ops {

void InferBinaryCrossEntropyGrad(Inference &op) {
  const auto reduction = op.Attr<Reduction>("reduction");
  op.Check(reduction == REDUCTION_SUM || reduction == MEAN || reduction == NONE,
           "the attribute reduction must be REDUCTION_SUM, MEAN or NONE, but is number {}",
           static_cast<int64_t>(reduction));
  std::optional<DimVector> dims = CommonShape(op, 2);
  if (!dims) return;
  RequireBroadcastsTo(op, 2, *dims);
  RequireBroadcastsTo(op, 3, *dims);
  op.SetShape(std::move(*dims));
}

void InferDropoutGrad(Inference &op) {
  const auto kept = op.Attr<float>("keep_prob");
  op.Check(kept > 0 && kept <= 1, "the attribute keep_prob must be above 0 and at most 1, but is {}", kept);
  if (std::optional<DimVector> dims = CommonShape(op, 2)) op.SetShape(std::move(*dims));
}

void InferSumLike(Inference &op) {
  const DimVector sizes = op.DimsOfRank(0, op.Rank(1));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Dim size = op.Dims(1)[axis];
    op.Require(Eq(size, sizes[axis]) || Eq(size, 1), "like must have size 1 or {} on axis {}, but has {}", sizes[axis],
               axis, size);
  }
  op.CopyShape(0, 1);
}

}  // namespace mindspore::ops
