// ONNX Runtime's fused activations, products and normalisations.

#include "ops/fused.h"
#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

constexpr std::string_view kPerFeature = "one entry for each feature";
constexpr std::string_view kPerToken = "that of input_ids";

void HalveLastAxis(Inference &op) {
  if (!op.HasRank(0)) return;
  op.RequireRankAtLeast(0, 1);
  DimVector dims = op.CopyDims(0);
  dims.back() = EqualPart(op, dims.back(), 2, "the last size");
  op.SetShape(std::move(dims));
}

/// Requires that the operand at `i` is like operand 0.
void RequireLikeFirst(Inference &op, size_t i) {
  if (op.HasRank(0)) RequireShape(op, i, op.CopyDims(0), "that of the first operand");
}

}  // namespace

void InferWithScalars(Inference &op) {
  RequireScalars(op, 1, op.size());
  op.CopyShape(0, 0);
}

void InferBiased(Inference &op) {
  op.CopyShape(0, 0);
  if (!op.Has(1) || !op.HasRank(0)) return;
  op.RequireRankAtLeast(0, 1);
  RequireShape(op, 1, {op.Dims(0).back()}, kPerFeature);
}

void InferBiasSplitGelu(Inference &op) {
  InferBiased(op);
  HalveLastAxis(op);
}

void InferBiasedWithSkip(Inference &op) {
  InferBiased(op);
  RequireLikeFirst(op, 2);
}

void InferBiasDropout(Inference &op) {
  op.Rank(1) == 1 ? InferBiased(op) : RequireLikeFirst(op, 1);
  RequireLikeFirst(op, 2);
  RequireScalars(op, 3, op.size());
  for (const size_t result : {0, 1}) op.CopyShape(result, 0);
}

void InferGatedHalves(Inference &op) {
  if (!op.Has(1)) return HalveLastAxis(op);
  if (std::optional<DimVector> dims = CommonShape(op, 2)) op.SetShape(std::move(*dims));
}

void InferBiasedProduct(Inference &op) {
  const size_t b = op.Has(OperandNamed(op, "b")) ? OperandNamed(op, "b") : 1;
  DimVector dims = ShapeByRuleOf(op, "onnx.MatMul", {op.CopyDims(0), op.CopyDims(b)});
  const size_t bias = OperandNamed(op, "bias");
  // The quantised products take the constant of the Add that they were fused with, which may start with ones.
  const bool may_be_padded = op.Has(OperandNamed(op, "b_scale")) && op.Has(bias) && op.HasRank(bias);
  DimVector row(may_be_padded ? std::max<size_t>(op.Rank(bias), 1) : 1, 1);
  if (op.Rank(b) > 1) row.back() = op.Dims(b).back();
  RequireShape(op, bias, row, "one entry for each column");
  op.SetShape(std::move(dims));
}

void InferFusedMatMul(Inference &op) {
  op.Check(!(op.Flag("transBatchA") || op.Flag("transBatchB")) || (op.Rank(0) >= 3 && op.Rank(0) == op.Rank(1)),
           "transBatchA and transBatchB need operands of one rank, 3 or more");
  std::vector<DimVector> shapes(2);
  for (const size_t i : {0, 1}) {
    for (const int64_t axis : FusedMatMulAxes(op.op(), i, op.Rank(i))) shapes[i].push_back(op.Dims(i)[axis]);
  }
  op.SetShape(ShapeByRuleOf(op, "onnx.MatMul", shapes));
}

void InferSkipLayerNormalization(Inference &op) {
  if (!op.HasRank(0)) return;
  op.Check(op.Rank(0) == 2 || op.Rank(0) == 3, "x must have rank 2 or 3, but has rank {}", op.Rank(0));
  DimVector dims = op.CopyDims(0);
  if (op.HasRank(1)) {
    op.RequireRankAtLeast(1, 2);
    for (const size_t back : {1, 2}) {
      Dim &size = dims[dims.size() - back];
      const Dim skipped = op.Dims(1)[op.Rank(1) - back];
      size = op.Unify(size, skipped, "x and skip must agree on axis -{}, but have {} and {}", back, size, skipped);
    }
    RequireBroadcastsTo(op, 1, dims);
  }
  for (size_t i = 2; i < op.size(); ++i) RequireShape(op, i, {dims.back()}, kPerFeature);
  for (const size_t result : {0, 3}) op.SetShape(result, dims);
  dims.back() = 1;
  for (const size_t result : {1, 2}) op.SetShape(result, dims);
}

void InferEmbedLayerNormalization(Inference &op) {
  enum Operand : uint8_t { kIds, kSegmentIds, kWords, kPositions, kSegments, kGamma, kBeta, kMask };
  const DimVector ids = op.DimsOfRank(kIds, 2);
  const Dim hidden = op.DimsOfRank(kWords, 2)[1];
  op.Check(op.Has(kSegmentIds) == op.Has(kSegments), "segment_ids and segment_embedding must be given together");
  for (const size_t i : {kSegmentIds, kMask}) RequireShape(op, i, ids, kPerToken);
  for (const size_t i : {kPositions, kSegments}) {
    if (op.Has(i)) RequireShape(op, i, {op.DimsOfRank(i, 2)[0], hidden}, "as wide as word_embedding");
  }
  for (const size_t i : {kGamma, kBeta}) RequireShape(op, i, {hidden}, kPerFeature);

  if (const size_t given = OperandNamed(op, "position_ids"); op.Has(given)) {
    RequireShape(op, given, {op.DimsOfRank(given, 2)[0], ids[1]}, kPerToken);
    RequireBroadcastsTo(op, given, ids);
  } else if (op.HasRank(kPositions)) {
    const Dim rows = op.Dims(kPositions)[0];
    // Tokens that fit only if the batch is empty are a mistake, not a requirement that it is.
    const Condition fits = Le(ids[1], rows);
    const bool mistaken = op.facts().Prove(fits) == Truth::kFalse && !op.Proves(Eq(ids[0], 0));
    op.Require(mistaken ? fits : fits || Eq(ids[0], 0),
               "the sequence has {} tokens, but position_embedding only {} rows", ids[1], rows);
  }
  for (const size_t result : {0, 2}) op.SetShape(result, {ids[0], ids[1], hidden});
  op.SetShape(1, {ids[0]});
}

void InferGroupNorm(Inference &op) {
  constexpr size_t kSkip = 3;
  const DimVector dims = op.DimsOfRank(0, 4);
  const Dim channels = dims[op.Flag("channels_last") ? 3 : 1];
  EqualPart(op, channels, PositiveAttr(op, "groups"), "the number of channels");
  for (const size_t i : {1, 2, 4}) RequireShape(op, i, {channels}, "one entry for each channel");
  if (op.Has(kSkip) && op.Rank(kSkip) == 2) {
    RequireShape(op, kSkip, {dims[0], channels}, "batch, channels");
  } else if (op.Has(kSkip)) {
    op.DimsOfRank(kSkip, 4);
    RequireBroadcastsTo(op, kSkip, dims);
  }
  for (const size_t result : {0, 1}) op.SetShape(result, dims);
}

}  // namespace mindspore::ops
