#include "ops/rules/common.h"

namespace mindspore::ops {

void InferLogCumSumExp(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  op.Axis(op.Attr<int64_t>("axis"), op.Rank(0));
  op.CopyShape(0, 0);
}

void InferReverseSequence(Inference &op) {
  const auto batch = op.Attr<int64_t>("batch_axis");
  const auto time = op.Attr<int64_t>("time_axis");
  op.Check((batch == 0 && time == 1) || (batch == 1 && time == 0),
           "one of batch_axis and time_axis must be 0 and the other 1, but they are {} and {}", batch, time);
  op.RequireRankAtLeast(0, 2);
  if (!op.HasRank(0)) return;
  RequireShape(op, 1, {op.Dims(0)[batch]}, "one entry for each sequence");
  for (const Element &length : op.Elements(1).value_or(Contents())) {
    for (const Condition &condition : {Ge(length.numerator, 0), Le(length.numerator, op.Dims(0)[time])}) {
      op.Require(condition, "a length is {}, but there are {} steps", length.numerator, op.Dims(0)[time]);
    }
  }
  op.CopyShape(0, 0);
}

void InferUnique(Inference &op) {
  const bool has_axis = op.op().HasAttr("axis");
  const size_t axis = has_axis && op.HasRank(0) ? op.Axis(op.Attr<int64_t>("axis"), op.Rank(0)) : 0;
  const Dim slices = !op.HasRank(0) ? op.Fresh() : has_axis ? op.Dims(0)[axis] : Product(op.Dims(0));
  const Dim distinct = op.Proves(Le(slices, 1)) ? slices : op.FreshUpTo(slices);
  if (op.Proves(Ge(slices, 1))) op.facts().Assume(Ge(distinct, 1));
  if (!has_axis || op.HasRank(0)) {
    DimVector dims = has_axis ? op.CopyDims(0) : DimVector(1);
    dims[axis] = distinct;
    op.SetShape(std::move(dims));
  }
  op.SetShape(1, {distinct});
  op.SetShape(2, {slices});
  op.SetShape(3, {distinct});
}

}  // namespace mindspore::ops
