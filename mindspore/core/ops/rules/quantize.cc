#include "ops/rules/common.h"

namespace mindspore::ops {

void InferFakeQuantPerChannel(Inference &op) {
  const auto bits = op.Attr<int64_t>("num_bits");
  op.Check(2 <= bits && bits <= 16, "the attribute num_bits must be from 2 to 16, but is {}", bits);
  op.RequireRankAtLeast(0, 1);
  const Dim channels = op.HasRank(0) ? op.Dims(0).back() : op.DimsOfRank(1, 1)[0];
  for (const size_t i : {1, 2}) RequireShape(op, i, {channels}, "one entry for each channel on the last axis of x");
  op.CopyShape(0, 0);
}

}  // namespace mindspore::ops
