#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

Dim SizeAtLeast(Inference &op, size_t i, int64_t least) {
  const Dim size = op.Size(i);
  op.Require(Ge(size, least), "{} must be {} or more, but is {}", op.Name(i), least, size);
  return size;
}

void RequireRealOrComplex(Inference &op, Dim parts) {
  for (const Condition &condition : {Ge(parts, 1), Le(parts, 2)}) {
    op.Require(condition, "the last axis must have size 1 for real numbers or 2 for complex ones, but has {}", parts);
  }
}

Dim OneSided(Dim length) { return FloorDiv(length, 2) + 1; }

}  // namespace

void InferMfcc(Inference &op) {
  // MindSpore infers the shape with an unset filter bank and any number of sample rates, so the kernel checks those.
  const DimVector spectrogram = op.DimsOfRank(0, 3);
  op.SetShape({spectrogram[0], spectrogram[1], PositiveAttr(op, "dct_coeff_num")});
}

void InferDft(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  DimVector dims = op.CopyDims(0);
  const bool from_real = op.Flag("onesided") && !op.Flag("inverse");
  const bool to_real = op.Flag("onesided") && op.Flag("inverse");
  RequireRealOrComplex(op, dims.back());
  if (from_real || to_real) {
    op.Require(Eq(dims.back(), to_real ? 2 : 1), "a one-sided transform needs {} input, but the last axis has size {}",
               to_real ? "complex" : "real", dims.back());
  }
  dims.back() = to_real ? 1 : 2;

  const std::optional<Dim> stated = op.Has(1) ? std::optional(SizeAtLeast(op, 1, 1)) : std::nullopt;
  const Dim given_axis = op.Has(2) ? op.Size(2) : -2;
  if (!given_axis.is_static() && dims.size() > 2) {
    if (stated || from_real || to_real) std::generate(dims.begin(), dims.end() - 1, [&] { return op.Fresh(); });
    return op.SetShape(std::move(dims));
  }
  const size_t axis = given_axis.is_static() ? op.Axis(given_axis.value(), dims.size()) : 0;
  op.Check(axis + 1 < dims.size(), "axis {} holds the parts of the numbers, so it cannot be transformed", given_axis);
  const Dim length = stated.value_or(to_real ? 2 * (dims[axis] - 1) : dims[axis]);
  // No samples give no bins, except that a one-sided transform has one for each signal.
  Condition enough = Ge(length, from_real ? 1 : 0);
  for (size_t i = 0; from_real && i + 1 < dims.size(); ++i) {
    if (i != axis) enough = enough || Eq(dims[i], 0);
  }
  op.Require(enough, "axis {} of size {} is too short for a transform", axis, dims[axis]);
  dims[axis] = from_real ? OneSided(length) : length;
  op.SetShape(std::move(dims));
}

void InferStft(Inference &op) {
  // PyTorch exports a real signal without the last axis.
  const DimVector signal = op.DimsOfRank(0, op.HasRank(0) && op.Rank(0) == 2 ? 2 : 3);
  if (signal.size() == 3) RequireRealOrComplex(op, signal[2]);
  const Dim step = SizeAtLeast(op, 1, 1);
  Dim frame = op.Has(3) ? op.Size(3) : signal[1];
  if (op.Has(2)) {
    const Dim window = op.DimsOfRank(2, 1)[0];
    frame =
      op.Has(3) ? op.Unify(frame, window, "frame_length is {}, but window has {} entries", frame, window) : window;
  }
  op.Require(Ge(frame, 1), "a frame must have 1 sample or more, but has {}", frame);
  op.Require(Ge(signal[1], frame), "a frame has {} samples, but the signal only {}", frame, signal[1]);
  op.SetShape({signal[0], FloorDiv(signal[1] - frame, step) + 1, op.Flag("onesided") ? OneSided(frame) : frame, 2});
}

void InferCosineWindow(Inference &op) {
  op.SetDType(0, op.Attr<TypeId>("output_datatype"));
  op.SetShape({SizeAtLeast(op, 0, 0)});
}

void InferMelWeightMatrix(Inference &op) {
  op.SetDType(0, op.Attr<TypeId>("output_datatype"));
  SizeAtLeast(op, 2, 1);
  op.RequireOneElement(3);
  op.RequireOneElement(4);
  op.SetShape({OneSided(SizeAtLeast(op, 1, 0)), SizeAtLeast(op, 0, 0)});
}

}  // namespace mindspore::ops
