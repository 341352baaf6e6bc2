#include <numbers>

#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

/// The sum of `coefficients[k] * cos(k * phase)`.
Ref CosineWindow(Expansion &op, const std::vector<double> &coefficients) {
  const Notation n(op);
  const auto dtype = op.Attr<TypeId>("output_datatype");
  const TypeId wide = dtype == kNumberTypeFloat64 ? dtype : kNumberTypeFloat32;
  const Ref size = n.Scalar(n.Int64(op[0]));
  const Ref period = op.Flag("periodic") ? size : n.Sub(size, n.Int(1));
  const Ref turns = n.Div(op.Cast(n.Count(size), wide), op.Cast(period, wide));
  Ref sum = op.Number(coefficients[0], wide);
  for (size_t k = 1; k < coefficients.size(); ++k) {
    const Ref phase = n.Mul(turns, op.Number(2 * std::numbers::pi * static_cast<double>(k), wide));
    sum = n.Add(sum, n.Mul(op.Op("Cos", {phase}), op.Number(coefficients[k], wide)));
  }
  return op.Cast(sum, dtype);
}

}  // namespace

std::vector<Ref> ExpandHannWindow(Expansion &op) { return {CosineWindow(op, {0.5, -0.5})}; }

std::vector<Ref> ExpandHammingWindow(Expansion &op) {
  return {CosineWindow(op, {op.Attr<float>("alpha"), -op.Attr<float>("beta")})};
}

std::vector<Ref> ExpandBlackmanWindow(Expansion &op) { return {CosineWindow(op, {0.42, -0.5, 0.08})}; }

std::vector<Ref> ExpandStft(Expansion &op) {
  const Notation n(op);
  const Ref signal = op.Rank(0) == 2 ? n.Unsqueeze(op[0], {2}) : op[0];
  const Ref samples = n.Size(signal, 1);
  const Ref frame = op.Has(2) ? n.Size(op[2], 0) : op.Has(3) ? n.Flat(n.Int64(op[3])) : samples;
  const Ref step = n.Scalar(n.Int64(op[1]));
  const Ref starts = n.Mul(n.Count(n.Add(op.Op("FloorDiv", {n.Sub(samples, frame), step}), n.Int(1))), step);
  Ref frames = n.Gather(signal, n.Add(n.Unsqueeze(starts, {1}), n.Count(frame)), 1);
  if (op.Has(2)) frames = n.Mul(frames, n.Unsqueeze(op[2], {1}));
  // A one-sided transform would not take a complex signal.
  const Ref spectra = op.Op("onnx.DFT", {frames});
  if (!op.Flag("onesided")) return {spectra};
  return {n.Gather(spectra, n.Count(n.Add(n.Div(frame, n.Int(2)), n.Int(1))), 2)};
}

}  // namespace mindspore::ops
