#include "ops/rules/common.h"
#include "ops/rules/products.h"

namespace mindspore::ops {
namespace {

/// Requires that operand `i`, if given, is a scalar or a vector with one entry, or else with one for each of `count`.
void RequireOneOrEach(Inference &op, size_t i, Dim count, std::string_view each) {
  if (!op.Has(i) || op.Rank(i) == 0) return;
  const Dim length = op.DimsOfRank(i, 1)[0];
  if (length == count) return;
  op.Require(Eq(length, count) || Eq(length, 1), "{} must have one entry, or {} for the {}, but has {}", op.Name(i),
             count, each, length);
}

/// Requires that a zero point has the shape of its scale. Tools mix scalars with vectors of one entry.
void RequireLikeScale(Inference &op, size_t zero_point, size_t scale) {
  if (!op.Has(zero_point) || !op.HasRank(zero_point) || !op.HasRank(scale)) return;
  if (op.Rank(zero_point) + op.Rank(scale) != 1) {
    return RequireShape(op, zero_point, op.CopyDims(scale), "that of its scale");
  }
  op.RequireOneElement(scale);
  op.RequireOneElement(zero_point);
}

/// Checks operands 1 and 2, the scale and the zero point of operand 0, whose shape the result has.
void InferScaled(Inference &op) {
  const auto block = op.Attr<int64_t>("block_size");
  op.Check(block >= 0, "the attribute block_size must be 0 or more, but is {}", block);
  op.CopyShape(0, 0);
  RequireLikeScale(op, 2, 1);
  if (!op.HasRank(0) || op.Rank(1) == 0) return;
  const auto rank = static_cast<int64_t>(op.Rank(0));
  const auto stated = op.Attr<int64_t>("axis");
  if (block > 0 && (op.Rank(1) > 1 || rank == 1)) {
    DimVector blocks = op.CopyDims(0);
    Dim &length = blocks[op.Axis(stated, rank)];
    length = CeilDiv(length, block);
    return RequireShape(op, 1, blocks, "one entry for each block");
  }
  op.Check(op.Rank(1) == 1, "without block_size, scale must have rank 0 or 1, but has rank {}", op.Rank(1));
  if (op.Flag("per_tensor")) return op.RequireOneElement(1);
  if (-rank <= stated && stated < rank) {
    return RequireOneOrEach(op, 1, op.Dims(0)[op.Axis(stated, rank)], "positions of the axis");
  }
  const Dim length = op.Dims(1)[0];
  op.Require(Eq(length, 1), "scale has {} entries, but axis {} is out of range for rank {}", length, stated, rank);
}

/// Requires that operand `i`, if given, has one entry, or one for each row or each column of the operand `matrices`.
void RequirePerLine(Inference &op, size_t i, size_t matrices, bool per_row) {
  if (!op.Has(i)) return;
  DimVector lines = op.CopyDims(matrices);
  if (lines.size() == 1) return op.RequireOneElement(i);
  const size_t last = lines.size() - 1;
  if (op.Rank(i) <= 1) return RequireOneOrEach(op, i, lines[per_row ? last - 1 : last], per_row ? "rows" : "columns");
  lines[per_row ? last : last - 1] = 1;
  RequireBroadcastsTo(op, i, lines);
}

}  // namespace

void InferFakeQuantPerChannel(Inference &op) {
  const auto bits = op.Attr<int64_t>("num_bits");
  op.Check(2 <= bits && bits <= 16, "the attribute num_bits must be from 2 to 16, but is {}", bits);
  op.RequireRankAtLeast(0, 1);
  const Dim channels = op.HasRank(0) ? op.Dims(0).back() : op.DimsOfRank(1, 1)[0];
  for (const size_t i : {1, 2}) RequireShape(op, i, {channels}, "one entry for each channel on the last axis of x");
  op.CopyShape(0, 0);
}

void InferQuantizeLinear(Inference &op) {
  if (op.op().HasAttr("output_dtype")) {
    const auto stated = op.Attr<TypeId>("output_dtype");
    if (op.Has(2) && op.DType(2) != kTypeUnknown && op.DType(2) != stated) {
      throw TypeError(fmt::format("the attribute output_dtype is {}, but zero_point is {}", DTypeName(stated),
                                  DTypeName(op.DType(2))));
    }
    op.SetDType(0, stated);
  } else if (!op.Has(2)) {
    op.SetDType(0, kNumberTypeUInt8);
  }
  op.Check(!op.op().HasAttr("precision") || kFloatTypes.contains(op.Attr<TypeId>("precision")),
           "the attribute precision must be {}", kFloatTypes);
  InferScaled(op);
}

void InferDequantizeLinear(Inference &op) {
  // A scale that is only an exponent cannot lend the result its dtype.
  const TypeId of_scale = op.DType(1) == kNumberTypeFloat8E8M0 ? kNumberTypeFloat32 : op.DType(1);
  op.SetDType(0, op.op().HasAttr("output_dtype") ? op.Attr<TypeId>("output_dtype") : of_scale);
  InferScaled(op);
}

void InferDynamicQuantizeLinear(Inference &op) {
  op.CopyShape(0, 0);
  op.SetShape(1, {});
  op.SetShape(2, {});
}

void InferMatMulInteger(Inference &op) {
  op.SetShape(BatchedProductShape(op, 1));
  RequirePerLine(op, 2, 0, true);
  RequirePerLine(op, 3, 1, false);
}

void InferQLinearMatMul(Inference &op) {
  op.SetShape(BatchedProductShape(op, 3));
  for (const size_t matrices : {0, 3}) {
    RequirePerLine(op, matrices + 1, matrices, matrices == 0);
    RequireLikeScale(op, matrices + 2, matrices + 1);
  }
  for (const size_t i : {6, 7}) op.RequireOneElement(i);
}

void InferConvInteger(Inference &op) {
  op.RequireOneElement(2);
  std::optional<DimVector> dims = ConvolutionShape(op, 1);
  if (!dims) return;
  RequireOneOrEach(op, 3, (*dims)[1], "output channels");
  op.SetShape(std::move(*dims));
}

void InferQLinearConv(Inference &op) {
  for (const size_t i : {1, 2, 6, 7}) op.RequireOneElement(i);
  std::optional<DimVector> dims = ConvolutionShape(op, 3);
  if (!dims) return;
  for (const size_t i : {4, 5}) RequireOneOrEach(op, i, (*dims)[1], "output channels");
  RequireShape(op, 8, {(*dims)[1]}, "one entry for each output channel");
  op.SetShape(std::move(*dims));
}

}  // namespace mindspore::ops
