// Operators whose versions differ in more than operators.toml can say.

#include "formats/onnx/writer/rewrites.h"

namespace mindspore::onnx::writer {
namespace {

/// The default axis differs between the versions.
Rewritten Dft(Site &op) {
  if (op.Has(2)) return std::nullopt;
  op.changed.operands.resize(3, kAbsent);
  op.changed.operands[2] = op.Int(-2);
  return std::nullopt;
}

/// Only PyTorch's exports leave out the last axis of a real signal.
Rewritten Stft(Site &op) {
  if (!op.lacks_ranks() && op.Rank(0) == 2) op.changed.operands[0] = op.Unsqueezed(op[0], {2});
  return std::nullopt;
}

/// ONNX Runtime takes the frequencies only in float32, which holds those of fewer bits.
Rewritten MelWeightMatrix(Site &op) {
  for (const size_t i : {3, 4}) {
    if (DTypeBits(op.DType(i)) < 32) op.changed.operands[i] = op.Cast(op[i], kNumberTypeFloat32);
  }
  return std::nullopt;
}

Rewritten GridSample(Site &op) {
  constexpr int64_t kAnyRankSince = 20;
  const bool planar = op.op().HasAttr("planar_mode");
  // ONNX Runtime has kernels only for images and volumes of the grid's dtype.
  const bool runs = op.DType(0) == op.DType(1) && (op.Rank(0) == 4 || (op.Rank(0) == 5 && op.opset() >= kAnyRankSince));
  if (!op.lacks_ranks() && !runs) {
    const bool is_half = kFloatTypes.contains(op.DType(0)) && DTypeBits(op.DType(0)) < 32;
    return is_half ? op.out.Through(op.changed, op.DType(0), kNumberTypeFloat32) : op.op().def().expand(op)[0];
  }
  if (op.opset() < kAnyRankSince && !planar) op.Dims(0);

  std::string mode(op.op().StringAttr(planar ? "planar_mode" : "mode"));
  if (mode.starts_with("bi")) mode.erase(0, 2);
  op.changed.attrs.erase("mode");
  op.changed.attrs.erase("planar_mode");
  if (op.opset() >= kAnyRankSince) {
    op.changed.attrs["mode"] = MakeValue(mode);
  } else {
    op.changed.attrs["planar_mode"] = MakeValue(mode == "nearest" ? mode : "bi" + mode);
  }
  return std::nullopt;
}

Rewritten MaxRoiPool(Site &op) {
  if (op.op().result_count() > 1) throw ValueError("MaxRoiPool does not tell where the maxima are");
  return std::nullopt;
}

}  // namespace

Rewrites SamplingRewrites() {
  return {{"onnx.DFT", Dft},
          {"onnx.GridSample", GridSample},
          {"onnx.MaxRoiPool", MaxRoiPool},
          {"onnx.MelWeightMatrix", MelWeightMatrix},
          {"onnx.STFT", Stft}};
}

}  // namespace mindspore::onnx::writer
