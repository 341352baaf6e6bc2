#include "ops/rules/common.h"

namespace mindspore::ops {

void InferEmbeddingLookup(Inference &op) {
  op.RequireRankAtLeast(0, 1);
  op.RequireOneElement(2);
  DimVector dims = op.CopyDims(1);
  Append(dims, op.Dims(0).subspan(1));
  op.SetShape(std::move(dims));
}

void InferUnsortedSegmentSum(Inference &op) {
  op.RequireRankAtLeast(1, 1);
  op.RequireRankAtLeast(0, op.Rank(1));
  const DimSpan leading = op.Dims(0).first(op.Rank(1));
  RequireShape(op, 1, {leading.begin(), leading.end()}, "the leading axes of x");
  const Dim count = op.Size(2);
  op.Require(Ge(count, 0), "num_segments is {}, which is negative", count);
  if (const Contents *ids = op.Tensor(1).contents()) {
    for (const Element &id : *ids) {
      op.Require(Lt(id.numerator, count), "the id {} is out of range for {} segments", id.numerator, count);
    }
  }
  DimVector dims = {count};
  Append(dims, op.Dims(0).subspan(leading.size()));
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
