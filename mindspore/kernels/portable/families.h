#pragma once

#include <array>
#include <vector>

#include "kernels/kept_ops.h"

namespace mindspore::kernels {

using KernelDefs = std::vector<KernelDef>;

inline KernelDef Portable(std::string op, TypeSet dtypes, KernelDef::Factory make) {
  return {.op = std::move(op), .dtypes = dtypes, .make = std::move(make)};
}

KernelDefs AdaptivePoolKernels();
KernelDefs AttentionKernels();
KernelDefs QuantizeKernels();
KernelDefs RandomKernels();
KernelDefs UnaryKernels();
KernelDefs BinaryKernels();
KernelDefs CreateKernels();
KernelDefs DetectionKernels();
KernelDefs FourierKernels();
KernelDefs OrderKernels();
KernelDefs IndexKernels();
KernelDefs LinearKernels();
KernelDefs MicrosoftKernels();
KernelDefs MlFeatureKernels();
KernelDefs MlLinearKernels();
KernelDefs MlTreeKernels();
KernelDefs MovementKernels();
KernelDefs PairwiseKernels();
KernelDefs RecurrentKernels();
KernelDefs ReduceKernels();
KernelDefs ResizeKernels();
KernelDefs SegmentKernels();
KernelDefs SignalKernels();
KernelDefs SuppressionKernels();
KernelDefs TextKernels();
KernelDefs WindowKernels();

inline constexpr std::array kPortableFamilies = {
  UnaryKernels,     BinaryKernels,     CreateKernels,       DetectionKernels, IndexKernels,     LinearKernels,
  MovementKernels,  PairwiseKernels,   RecurrentKernels,    ReduceKernels,    ResizeKernels,    SegmentKernels,
  SignalKernels,    WindowKernels,     AdaptivePoolKernels, RandomKernels,    AttentionKernels, QuantizeKernels,
  TextKernels,      FourierKernels,    OrderKernels,        MlFeatureKernels, MlLinearKernels,  MlTreeKernels,
  MicrosoftKernels, SuppressionKernels};

/// A contiguous array seen as `[outer, length, inner]` around the axes from `first` to before `end`.
struct Lanes {
  int64_t outer;
  int64_t length;
  int64_t inner;

  Lanes(IntSpan shape, size_t first, size_t end)
      : outer(SizeOf(shape.first(first))),
        length(SizeOf(shape.subspan(first, end - first))),
        inner(SizeOf(shape.subspan(end))) {}
  Lanes(IntSpan shape, size_t axis) : Lanes(shape, axis, axis + 1) {}

  int64_t count() const { return outer * inner; }
  /// The position of element `i` of lane number `lane`.
  int64_t At(int64_t lane, int64_t i) const { return (lane / inner * length + i) * inner + lane % inner; }
};

}  // namespace mindspore::kernels
