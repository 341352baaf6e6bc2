#include "ops/packing.h"

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

Dim WordCount(Dim codes, const CodeGroups &groups, TypeId word) {
  return CeilDiv(CeilDiv(codes, groups.group_size) * groups.width, static_cast<int64_t>(DTypeBits(word)));
}

}  // namespace

void InferPackCodes(Inference &op) {
  const auto word = op.Attr<TypeId>("output_type");
  op.SetDType(0, word);
  if (!op.HasRank(0)) return;
  DimVector dims = op.CopyDims(0);
  Dim &length = dims[op.Axis(op.Attr<int64_t>("axis"), dims.size())];
  length = WordCount(length, CodeGroups::Of(op.op()), word);
  op.SetShape(std::move(dims));
}

void InferUnpackCodes(Inference &op) {
  RequireShape(op, 1, {}, "a scalar");
  if (!op.HasRank(0)) return;
  const CodeGroups groups = CodeGroups::Of(op.op());
  DimVector dims = op.CopyDims(0);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), dims.size());
  const Dim count = op.Size(1);
  op.Require(Ge(count, 0), "count is {}, which is negative", count);
  if (op.DType(0) != kTypeUnknown) {
    const Dim needed = WordCount(count, groups, op.DType(0));
    op.Require(Eq(dims[axis], needed), "{} codes take {} words, but axis {} has {}", count, needed, axis, dims[axis]);
  }
  dims[axis] = count;
  op.SetShape(std::move(dims));
}

void InferDequantizePacked(Inference &op) {
  op.SetDType(0, op.Attr<TypeId>("output_dtype"));
  const BlockFormat &format = BlockFormat::Named(op.op().StringAttr("format"));
  const std::span<const int64_t> shape = op.op().IntsAttr("shape");
  op.Check(!shape.empty(), "the attribute shape must have an entry");
  const int64_t blocks = SizeOf(shape) / format.elements;
  op.Check(shape.back() % format.elements == 0, "the last size of the shape {} must be a multiple of {}, a block of {}",
           Listed{shape}, format.elements, format.name);
  RequireShape(op, 0, {CheckedMul(blocks, format.bytes)}, "the bytes of all blocks");
  op.SetShape(DimVector(shape.begin(), shape.end()));
}

}  // namespace mindspore::ops
