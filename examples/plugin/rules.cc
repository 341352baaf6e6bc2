// The op `com.example.Frames`, which cuts signals into frames of equal length. With its expansion it also runs.

#include "ops/expansion.h"
#include "ops/inference.h"
#include "ops/registry.h"

namespace {

using namespace mindspore;  // NOLINT(google-build-using-namespace)

void InferFrames(ops::Inference &op) {
  const DimVector signal = op.DimsOfRank(0, 2);
  const auto length = op.Attr<int64_t>("length");
  op.Check(length >= 1, "the attribute length must be 1 or more, but is {}", length);
  op.Require(ops::Eq(Mod(signal[1], length), 0), "{} samples cannot form frames of {}", signal[1], length);
  op.SetShape({signal[0], FloorDiv(signal[1], length), length});
}

std::vector<ops::Ref> ExpandFrames(ops::Expansion &op) {
  const ops::Ref length = op.Ints({op.Attr<int64_t>("length")});
  return {op.Reshape(op[0], {op.Sizes(op[0], 0, 1), op.Op("onnx.Div", {op.Sizes(op[0], 1, 2), length}), length})};
}

}  // namespace

extern "C" void primir_register_ops() {
  ops::RegisterOp({.name = "com.example.Frames",
                   .operands = {{"signal"}},
                   .results = {{"frames"}},
                   .attrs = {{.name = "length", .required = true}},
                   .same_dtype = true,
                   .rule = InferFrames,
                   .expand = ExpandFrames});
}
