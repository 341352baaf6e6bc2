#include "ops/rules/slice.h"

#include <algorithm>
#include <bit>

#include "ops/element_math.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// Bounds this far out mean "to the end". No axis is so long.
constexpr int64_t kBeyondAnyAxis = int64_t{1} << 62;

/// Exporters also spell "to the end" as 10^9 or 2^31 - 1.
constexpr int64_t kBeyondLikelyAxes = 1'000'000'000;

/// Whether `size` can be taken to be at most `limit`. That is assumed as a sum which int32 must hold.
bool AssumeAtMost(Inference &op, Dim size, int64_t limit) {
  if (size.is_static()) return false;
  return op.Holds(kNumberTypeInt32, {size + std::max<int64_t>(INT32_MAX - limit, 0)});
}

/// A bound with the size added if it is negative. Nothing if only the data tells whether it is.
std::optional<Dim> FromStart(Inference &op, Dim bound, Dim size) {
  if (bound.is_static()) {
    if (bound.value() >= kBeyondAnyAxis) return size;
    if (bound.value() <= -kBeyondAnyAxis) return -1;
    if (bound.value() >= kBeyondLikelyAxes && AssumeAtMost(op, size, bound.value())) return size;
    if (bound.value() <= -kBeyondLikelyAxes && AssumeAtMost(op, size, -bound.value() - 1)) return -1;
    return bound.value() < 0 ? bound + size : bound;
  }
  const Truth negative = op.facts().Prove(Lt(bound, 0));
  if (negative != Truth::kUnknown) return negative == Truth::kTrue ? bound + size : bound;
  if (bound.depends_on_data()) return std::nullopt;
  return bound + size * IsLess(bound, 0);
}

/// `lowest_start` is where a backward slice starts if its start lies before the axis: 0 in ONNX, and -1 in Python.
std::optional<Stride> ExactStride(Inference &op, Dim size, Dim start, Dim end, Dim step, int64_t lowest_start) {
  if (step.is_static()) step = Clamp(step, -kBeyondAnyAxis, kBeyondAnyAxis);
  const std::optional<Dim> from = FromStart(op, start, size);
  const std::optional<Dim> to = FromStart(op, end, size);
  const Truth forward = op.facts().Prove(Gt(step, 0));
  if (!from || !to || forward == Truth::kUnknown) return std::nullopt;

  const bool up = forward == Truth::kTrue;
  const Dim first = op.Simplify(up ? Max(*from, 0) : Clamp(*from, lowest_start, size - 1));
  const Dim stop = op.Simplify(up ? Min(*to, size) : Max(*to, -1));
  const Dim span = op.Simplify(Max(op.Simplify(up ? stop - first : first - stop), 0));
  const Dim stride = up ? step : -step;
  return Stride{first, stride == kBeyondAnyAxis ? Min(span, 1) : CeilDiv(span, stride), step};
}

Stride SliceAxis(Inference &op, Dim size, Dim start, Dim end, Dim step, int64_t lowest_start) {
  op.Require(Ne(step, 0), "a step is 0");
  std::optional<Stride> stride;
  try {
    stride = ExactStride(op, size, start, end, step, lowest_start);
  } catch (const OverflowError &) {
    stride.reset();  // Bounds are clamped, so however extreme they are, that is no fault.
  }
  return stride ? *stride : Stride{op.Fresh(), op.FreshUpTo(size), step};
}

/// The axes that ONNX's Slice may cut, where its bounds have an unknown length.
IntVector PossibleAxes(const Inference &op) {
  const std::optional<IntVector> listed = op.Has(3) ? op.Ints(3) : std::nullopt;
  return listed ? op.Axes(*listed, op.Rank(0)) : FirstAxes(op.Rank(0));
}

}  // namespace

std::optional<Strides> OnnxSliceStrides(Inference &op) {
  const std::optional<DimVector> starts = op.Sizes(1);
  if (!starts) return std::nullopt;
  for (const size_t i : {2, 3, 4}) RequireShape(op, i, {std::ssize(*starts)}, "one entry for each of starts");
  const std::optional<DimVector> ends = op.Sizes(2);
  const std::optional<IntVector> listed = op.Has(3) ? op.Ints(3) : FirstAxes(starts->size());
  const std::optional<DimVector> steps = op.Has(4) ? op.Sizes(4) : DimVector(starts->size(), 1);
  if (!ends || !listed || !steps) return std::nullopt;

  Strides strides;
  for (const Dim size : op.Dims(0)) strides.push_back({.count = size});
  const IntVector axes = op.Axes(*listed, strides.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    strides[axes[i]] = SliceAxis(op, op.Dims(0)[axes[i]], (*starts)[i], (*ends)[i], (*steps)[i], 0);
  }
  return strides;
}

void InferSlice(Inference &op) {
  if (!op.HasRank(0)) return;
  const std::optional<Strides> strides = OnnxSliceStrides(op);
  DimVector dims = op.CopyDims(0);
  if (strides) {
    std::ranges::transform(*strides, dims.begin(), &Stride::count);
  } else {
    for (const int64_t axis : PossibleAxes(op)) dims[axis] = op.FreshUpTo(dims[axis]);
  }
  op.SetShape(std::move(dims));
}

void InferReverse(Inference &op) {
  op.Axes(op.op().IntsAttr("axis"), op.Rank(0));
  op.CopyShape(0, 0);
}

void InferStridedSlice(Inference &op) {
  const std::optional<DimVector> begin = op.Sizes(1);
  if (!begin) return;
  const size_t entries = begin->size();
  for (const size_t i : {2, 3}) RequireShape(op, i, {std::ssize(*begin)}, "one entry for each of begin");
  const std::optional<DimVector> end = op.Sizes(2);
  const std::optional<DimVector> steps = op.Sizes(3);
  if (!end || !steps) return;
  op.Check(entries < 64, "{} entries are more than the masks can describe", entries);
  const auto mask = [&](std::string_view name) {
    const auto bits = op.Attr<int64_t>(name);
    op.Check(bits >= 0, "the attribute {} is negative", name);
    return static_cast<uint64_t>(bits) & ((uint64_t{1} << entries) - 1);
  };
  const uint64_t ellipsis = mask("ellipsis_mask");
  const uint64_t new_axes = mask("new_axis_mask") & ~ellipsis;
  op.Check(std::popcount(ellipsis) <= 1, "the attribute ellipsis_mask marks more than one entry");
  const DimSpan input = op.Dims(0);
  const size_t indexed = entries - std::popcount(ellipsis | new_axes);
  op.Check(indexed <= input.size(), "{} axes are indexed, but x has rank {}", indexed, input.size());

  DimVector dims;
  size_t axis = 0;
  for (size_t i = 0; i < entries; ++i) {
    const auto marked = [i](uint64_t bits) { return (bits >> i & 1) != 0; };
    if (marked(ellipsis)) {
      Append(dims, input.subspan(axis, input.size() - indexed));
      axis += input.size() - indexed;
    } else if (marked(new_axes)) {
      dims.push_back(1);
    } else if (marked(mask("shrink_axis_mask"))) {
      for (const Condition &inside : {Lt((*begin)[i], input[axis]), Ge((*begin)[i], -input[axis])}) {
        op.Require(inside, "the index {} is out of range for axis {} of size {}", (*begin)[i], axis, input[axis]);
      }
      ++axis;
    } else {
      const int64_t far_end = op.Proves(Lt((*steps)[i], 0)) ? -kBeyondAnyAxis : kBeyondAnyAxis;
      const Dim from = marked(mask("begin_mask")) ? -far_end : (*begin)[i];
      const Dim to = marked(mask("end_mask")) ? far_end : (*end)[i];
      dims.push_back(SliceAxis(op, input[axis++], from, to, (*steps)[i], -1).count);
    }
  }
  Append(dims, input.subspan(axis));
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
