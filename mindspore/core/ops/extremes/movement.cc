// The extremes of ops that move elements about.

#include <algorithm>

#include "ops/extremes/tracker.h"
#include "ops/registry.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

using abstract::AxisFromEnd;
using abstract::Ramp;
using abstract::Reach;

constexpr int64_t kNoAxis = -1;

bool VariesAlong(const Extremes &x, size_t axis, size_t rank) {
  return (x.varying & AxisFromEnd(rank - 1 - axis)) != 0;
}

/// `x` with each axis of the result taken from the axis `sources[i]`, or new. It does not vary along any other.
Extremes WithAxes(const Extremes &x, size_t rank, const IntVector &sources) {
  Extremes moved{x.reach, 0};
  if (x.ramp) moved.ramp = Ramp{x.ramp->first, DimVector(sources.size())};
  for (size_t k = 0; k < sources.size(); ++k) {
    const int64_t source = sources[sources.size() - 1 - k];
    if (source == kNoAxis || !VariesAlong(x, source, rank)) continue;
    moved.varying |= AxisFromEnd(k);
    if (x.ramp && moved.ramp) moved.ramp->steps[k] = x.ramp->step(rank - 1 - source);
  }
  if (!sources.empty() && sources.back() + 1 == static_cast<int64_t>(rank)) moved.columns = x.columns;
  return moved;
}

/// Where each axis of `to` comes from, if the shapes differ only by axes of size 1.
std::optional<IntVector> MatchedAxes(const Tracked &op, DimSpan from, DimSpan to) {
  IntVector sources;
  size_t next = 0;
  for (const Dim size : to) {
    while (size != 1 && next < from.size() && from[next] == 1) ++next;
    if (size != 1 && (next == from.size() || op.Simplify(from[next]) != size)) return std::nullopt;
    sources.push_back(size == 1 ? kNoAxis : static_cast<int64_t>(next++));
  }
  const bool all_used = std::ranges::count(from.subspan(next), Dim(1)) == std::ssize(from.subspan(next));
  return all_used ? std::optional(sources) : std::nullopt;
}

MaybeExtremes OfReshape(Tracked &op) {
  MaybeExtremes x = op.Of(0);
  if (!x) return std::nullopt;
  if (x->varying == 0) return Extremes::Uniform(x->reach.low);
  const DimSpan from = op.Dims(0);
  const DimSpan to = op.result().dims();
  if (const std::optional<IntVector> sources = MatchedAxes(op, from, to)) return WithAxes(*x, from.size(), *sources);
  if (x->ramp && from.size() == 1) {
    Ramp folded{x->ramp->first};
    for (size_t k = 0; k < to.size(); ++k) folded.steps.push_back(x->ramp->step(0) * Product(to.last(k)));
    return op.ResultRamp(std::move(folded));
  }
  Extremes reshaped{x->reach};
  const Dim columns = from.empty() || to.empty() || from.back() != to.back() ? 0 : to.back();
  if (!columns.is_static() || columns.value() > abstract::kMaxColumns) return reshaped;
  reshaped.columns.resize(columns.value());
  for (int64_t i = 0; i < columns.value(); ++i) reshaped.columns[i] = x->Column(i, from, op.facts());
  return reshaped;
}

MaybeExtremes OfTranspose(Tracked &op) {
  const MaybeExtremes x = op.Of(0);
  std::optional<IntVector> perm = op.Has(1) ? op.Ints(1) : FirstAxes(op.Rank(0));
  if (!x || !perm) return std::nullopt;
  if (!op.Has(1)) std::ranges::reverse(*perm);
  return WithAxes(*x, op.Rank(0), op.Axes(*perm, op.Rank(0)));
}

MaybeExtremes OfRepeat(Tracked &op) { return op.Spread(0); }

/// Where a slice that is not empty starts. Nothing if a sign is open.
std::optional<Dim> SliceStart(const Tracked &op, Dim start, Dim step, Dim size) {
  const bool from_end = start.is_static() ? start.value() < 0 : op.Proves(Lt(start, 0));
  if (!from_end && !start.is_static() && !op.Proves(Ge(start, 0))) return std::nullopt;
  const Dim first = from_end ? op.Simplify(Max(start + size, 0)) : start;
  if (step == 1 || op.Proves(Gt(step, 0))) return first;
  return op.Proves(Lt(step, 0)) ? std::optional(op.Simplify(Min(first, size - 1))) : std::nullopt;
}

MaybeExtremes OfSlice(Tracked &op) {
  MaybeExtremes x = op.Of(0);
  if (!x) return std::nullopt;
  if (x->varying == 0) return Extremes::Uniform(x->reach.low);
  const size_t rank = op.Rank(0);
  const Contents *starts = op.Tensor(1).contents();
  const Contents *steps = op.Has(4) ? op.Tensor(4).contents() : nullptr;
  if (starts == nullptr || (op.Has(4) && steps == nullptr)) return std::nullopt;
  const std::optional<IntVector> listed = op.Has(3) ? op.Ints(3) : FirstAxes(starts->size());
  if (!listed) return std::nullopt;
  for (size_t i = 0; i < listed->size(); ++i) {
    const size_t axis = op.Axis((*listed)[i], rank);
    const Dim size = op.Dims(0)[axis];
    if (axis == rank - 1) x->columns.clear();
    if (!VariesAlong(*x, axis, rank)) continue;
    if (!x->ramp) {
      if (op.Simplify(size) != op.result().dims()[axis]) return std::nullopt;
      continue;
    }
    const Dim step = steps != nullptr ? (*steps)[i].numerator : 1;
    const std::optional<Dim> first = SliceStart(op, (*starts)[i].numerator, step, size);
    if (!first) return std::nullopt;
    Dim &slope = x->ramp->steps[rank - 1 - axis];
    x->ramp->first += slope * *first;
    slope *= step;
  }
  return x->ramp ? op.ResultRamp(std::move(*x->ramp)) : x;
}

/// Picks from a ramp at positions that are not negative, and are themselves a ramp.
MaybeExtremes OfGather(Tracked &op) {
  const std::optional<Dim> given = op.Whole(2);
  const MaybeExtremes indices = given && given->is_static() ? op.Of(1) : std::nullopt;
  const MaybeExtremes x = indices ? op.Of(0) : std::nullopt;
  if (!given || !indices || !indices->ramp || !x || !x->ramp || !op.Proves(Ge(indices->reach.low, 0)))
    return std::nullopt;
  const size_t after = op.Rank(0) - 1 - op.Axis(given->value(), op.Rank(0));
  const Dim step = x->ramp->step(after);
  Ramp picked{x->ramp->first + step * indices->ramp->first};
  for (size_t k = 0; k < op.Rank(0); ++k) {
    if (k != after) picked.steps.push_back(x->ramp->step(k));
    for (size_t i = 0; k == after && i < op.Rank(1); ++i) picked.steps.push_back(step * indices->ramp->step(i));
  }
  return op.ResultRamp(std::move(picked));
}

/// One operand of a Concat or a Stack, with the rank of the result.
struct Part {
  MaybeExtremes extremes;
  /// Its size along the joined axis.
  Dim length;
};

/// The ramp that the parts make, if each goes on where the one before ends.
std::optional<Ramp> JoinedRamp(const std::vector<Part> &parts, size_t from_end, size_t rank) {
  std::optional<Ramp> whole;
  Dim next;
  for (const auto &[part, length] : parts) {
    if (!part || !part->ramp) return std::nullopt;
    if (!whole) whole = part->ramp;
    if (&part != &parts[0].extremes && part->ramp->first != next) return std::nullopt;
    for (size_t k = 0; k < rank; ++k) {
      if (part->ramp->step(k) != whole->step(k)) return std::nullopt;
    }
    next = part->ramp->first + whole->step(from_end) * length;
  }
  return whole;
}

std::optional<Reach> AnyReach(const std::vector<Part> &parts) {
  for (const auto &[part, length] : parts) {
    if (part) return part->reach;
  }
  return std::nullopt;
}

/// A part that may be empty counts only if its formulas then say nothing beyond what the others attain.
std::optional<Reach> JoinedReach(Tracked &op, const std::vector<Part> &parts) {
  std::optional<Reach> whole;
  std::vector<std::pair<Reach, Dim>> doubtful;
  for (const auto &[part, length] : parts) {
    if (!part) continue;
    if (parts.size() > 1 && !op.Proves(Ge(length, 1))) {
      doubtful.emplace_back(part->reach, length);
    } else {
      whole = whole ? Reach{Min(whole->low, part->reach.low), Max(whole->high, part->reach.high)} : part->reach;
    }
  }
  if (!whole) return std::nullopt;
  for (const auto &[reach, length] : doubtful) {
    symbolic::Facts empty = op.facts().Branch();
    const bool never_empty = !empty.Assume(Le(length, 0));
    if (never_empty || empty.Proves(Ge(reach.low, whole->low))) whole->low = Min(whole->low, reach.low);
    if (never_empty || empty.Proves(Le(reach.high, whole->high))) whole->high = Max(whole->high, reach.high);
  }
  return whole;
}

MaybeExtremes Joined(Tracked &op, const std::vector<Part> &parts, size_t axis) {
  const size_t rank = op.result().dims().size();
  if (std::optional<Ramp> ramp = JoinedRamp(parts, rank - 1 - axis, rank)) return op.ResultRamp(std::move(*ramp));
  const bool as_columns = axis == rank - 1 && std::ranges::count(parts, Dim(1), &Part::length) == std::ssize(parts);
  // Columns are nearly always read one by one, so merging them is left to whoever needs that.
  const std::optional<Reach> reach = as_columns ? AnyReach(parts) : JoinedReach(op, parts);
  if (!reach) return std::nullopt;
  Extremes joined{*reach, AxisFromEnd(rank - 1 - axis)};
  for (const auto &[part, length] : parts) {
    joined.varying |= part ? part->varying : abstract::kAllAxes;
    if (as_columns) joined.columns.push_back(part ? std::optional(part->reach) : std::nullopt);
  }
  return joined;
}

/// Each part adds to the formulas of the whole, so very many are not followed.
constexpr size_t kMaxParts = 16;

MaybeExtremes OfConcat(Tracked &op) {
  if (op.size() > kMaxParts) return std::nullopt;
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), op.result().dims().size());
  std::vector<Part> parts(op.size());
  for (size_t i = 0; i < op.size(); ++i) {
    if (op.HasRank(i)) parts[i] = {op.Of(i), op.Dims(i)[axis]};
  }
  return Joined(op, parts, axis);
}

MaybeExtremes OfStack(Tracked &op) {
  if (op.size() > kMaxParts) return std::nullopt;
  const size_t rank = op.result().dims().size() - 1;
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), rank + 1);
  IntVector sources = FirstAxes(rank);
  sources.insert(sources.begin() + axis, kNoAxis);
  std::vector<Part> parts(op.size(), {.length = 1});
  for (size_t i = 0; i < op.size(); ++i) {
    if (const MaybeExtremes part = op.Of(i)) parts[i].extremes = WithAxes(*part, rank, sources);
  }
  return Joined(op, parts, axis);
}

}  // namespace

std::vector<TrackingStep> MovementSteps() {
  using enum TrackingStep::Kind;
  return {
    {NamesOfKind(OpKind::kReshape), kMove, OfReshape},
    {{"Transpose"}, kMove, OfTranspose},
    {{"onnx.Expand", "Tile"}, kMove, OfRepeat},
    {{"onnx.Slice"}, kMove, OfSlice},
    {{"Gather"}, kMove, OfGather},
    {{"Concat"}, kMix, OfConcat},
    {{"Pack"}, kMix, OfStack},
  };
}

}  // namespace mindspore::ops
