#include "ops/extremes/extremes.h"

#include <algorithm>

namespace mindspore::abstract {
namespace {

/// A larger constant is taken for a weight, and is not read.
constexpr int64_t kMaxElementsRead = 1 << 18;

template <typename T>
Reach ReachOf(Dim base, std::span<const T> offsets, size_t first, size_t stride) {
  T low = offsets[first];
  T high = low;
  for (size_t i = first; i < offsets.size(); i += stride) {
    low = std::min(low, offsets[i]);
    high = std::max(high, offsets[i]);
  }
  return {base + low, base + high};
}

/// The one difference between all neighbours along an axis, if there is one.
template <typename T>
std::optional<int64_t> StepAlong(std::span<const T> offsets, size_t stride, size_t size) {
  if (size == 1) return 0;
  const int64_t step = CheckedSub(offsets[stride], offsets[0]);
  for (size_t block = 0; block < offsets.size(); block += stride * size) {
    for (size_t i = block + stride; i < block + stride * size; ++i) {
      if (CheckedSub(offsets[i], offsets[i - stride]) != step) return std::nullopt;
    }
  }
  return step;
}

/// For the elements `base + offsets[i]`, of which there is at least one.
template <typename T>
Extremes OfOffsets(Dim base, std::span<const T> offsets, DimSpan dims) {
  Extremes found{ReachOf(base, offsets, 0, 1), 0, Ramp{base + offsets[0]}};
  size_t stride = 1;
  for (size_t k = 0; k < dims.size(); ++k) {
    const auto size = static_cast<size_t>(dims[dims.size() - 1 - k].value());
    const std::optional<int64_t> step = StepAlong(offsets, stride, size);
    if (step != 0) found.varying |= AxisFromEnd(k);
    if (!step) found.ramp.reset();
    if (step && found.ramp) found.ramp->steps.push_back(*step);
    stride *= size;
  }
  if (found.ramp || dims.back().value() > kMaxColumns) return found;
  found.columns.resize(dims.back().value());
  for (size_t i = 0; i < found.columns.size(); ++i) found.columns[i] = ReachOf(base, offsets, i, found.columns.size());
  return found;
}

template <typename T>
Extremes OfConstant(const tensor::Tensor &value, DimSpan dims) {
  return OfOffsets(0, std::span(static_cast<const T *>(value.data_c()), value.ElementsNum()), dims);
}

std::optional<Extremes> OfContents(const Contents &contents, DimSpan dims) {
  if (contents.empty() || std::ranges::count(contents, 1, &Element::denominator) != std::ssize(contents)) {
    return std::nullopt;
  }
  const Dim base = contents[0].numerator;
  if (contents.size() == 1) return Extremes::Uniform(base);
  absl::InlinedVector<int64_t, 16> offsets;
  for (const Element &element : contents) {
    const Dim offset = element.numerator - base;
    if (!offset.is_static()) return std::nullopt;
    offsets.push_back(offset.value());
  }
  return OfOffsets<int64_t>(base, offsets, dims);
}

}  // namespace

Extremes Extremes::OfRamp(Ramp ramp, DimSpan dims, const symbolic::Facts &facts) {
  Extremes found{{ramp.first, ramp.first}, 0};
  ramp.steps.resize(std::min(ramp.steps.size(), dims.size()));
  for (size_t k = 0; k < ramp.steps.size(); ++k) {
    const Dim size = dims[dims.size() - 1 - k];
    Dim &step = ramp.steps[k];
    if (size == 1) step = 0;
    if (step == 0) continue;
    found.varying |= AxisFromEnd(k);
    const Dim span = step == 1 ? size - 1 : step * (size - 1);
    if (step.range().lo >= 0 || facts.Proves(symbolic::Ge(step, 0))) {
      found.reach.high += span;
    } else if (facts.Proves(symbolic::Le(step, 0))) {
      found.reach.low += span;
    } else {
      found.reach = {found.reach.low + Min(span, 0), found.reach.high + Max(span, 0)};
    }
  }
  found.ramp = std::move(ramp);
  return found;
}

std::optional<Extremes> Extremes::OfElements(const AbstractTensor &tensor) {
  if (tensor.contents() != nullptr) return OfContents(*tensor.contents(), tensor.dims());
  const tensor::Tensor *value = tensor.value().get();
  if (value == nullptr || value->ElementsNum() == 0 || value->ElementsNum() > kMaxElementsRead) return std::nullopt;
  try {
    if (tensor.dtype() == kNumberTypeInt64) return OfConstant<int64_t>(*value, tensor.dims());
    if (tensor.dtype() == kNumberTypeInt32) return OfConstant<int32_t>(*value, tensor.dims());
  } catch (const Error &) {
    return std::nullopt;  // The data may be absent, and running the model reports that.
  }
  return std::nullopt;
}

Extremes Extremes::Repeated(DimSpan from, DimSpan to, const symbolic::Facts &facts) const {
  Extremes repeated = *this;
  for (size_t k = 0; k < from.size(); ++k) {
    const Dim size = from[from.size() - 1 - k];
    const Dim target = to[to.size() - 1 - k];
    if (size == 1) repeated.varying &= ~AxisFromEnd(k);
    if (size == target || ((repeated.varying & AxisFromEnd(k)) == 0 && (k != 0 || columns.empty()))) continue;
    // A size that only may be 1 makes a ramp start again, or not.
    if (facts.Simplify(size) == target) continue;
    if ((repeated.varying & AxisFromEnd(k)) != 0) repeated.ramp.reset();
    if (k == 0) repeated.columns.clear();
  }
  if (from.size() < kMaxRank) repeated.varying &= AxisFromEnd(from.size()) - 1;
  return repeated;
}

std::optional<Reach> Extremes::Column(int64_t position, DimSpan dims, const symbolic::Facts &facts) const {
  if ((varying & AxisFromEnd(0)) == 0 || dims.back() == 1) return reach;
  if (position < std::ssize(columns)) return columns[position];
  if (!ramp) return std::nullopt;
  Ramp column = *ramp;
  column.first += std::exchange(column.steps[0], 0) * position;
  return OfRamp(std::move(column), dims, facts).reach;
}

bool Extremes::HasNoGaps() const {
  return ramp && std::ranges::all_of(ramp->steps, [](Dim step) { return step == 0 || step == 1 || step == -1; });
}

}  // namespace mindspore::abstract
