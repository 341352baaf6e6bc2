#pragma once

// What is known about the whole numbers in a tensor whose elements are not followed one by one. Private to the project.

#include <cstdint>
#include <optional>
#include <vector>

#include "abstract/abstract_value.h"
#include "symbolic/facts.h"

namespace mindspore::abstract {

/// Two values that really are among some elements, if there are any, with `low <= high`. They are the least and the
/// greatest that are known, so unlike bounds they give conditions that are necessary.
struct Reach {
  Dim low;
  Dim high;
};

/// Elements that grow by a fixed step along each axis.
struct Ramp {
  Dim first;
  /// From the last axis to the first, as axes line up when they broadcast. Missing ones are 0.
  DimVector steps;

  Dim step(size_t from_end) const { return from_end < steps.size() ? steps[from_end] : 0; }
};

/// A set of axes, in which bit 0 is the last axis.
using AxisSet = uint64_t;
constexpr AxisSet kAllAxes = ~AxisSet{0};
constexpr AxisSet AxisFromEnd(size_t from_end) { return AxisSet{1} << from_end; }

/// Rows of indices with more entries than this are not told apart by column.
constexpr int64_t kMaxColumns = 8;

struct Extremes {
  Reach reach;
  /// Along other axes the elements are equal. Tensors that vary along different axes meet in every pair of values.
  AxisSet varying = kAllAxes;
  std::optional<Ramp> ramp;
  /// Empty, or the reach at each position along the last axis. In rows of indices those address different axes.
  std::vector<std::optional<Reach>> columns;
  /// Owns the formulas.
  symbolic::ContextPtr context;

  static Extremes Uniform(Dim value) { return {{value, value}, 0, Ramp{value}}; }
  static Extremes OfRamp(Ramp ramp, DimSpan dims, const symbolic::Facts &facts);
  /// Nothing unless the elements are known whole numbers that differ by numbers.
  static std::optional<Extremes> OfElements(const AbstractTensor &tensor);

  /// The same elements repeated from the shape `from` to `to`.
  Extremes Repeated(DimSpan from, DimSpan to, const symbolic::Facts &facts) const;
  /// The reach at one position along the last axis.
  std::optional<Reach> Column(int64_t position, DimSpan dims, const symbolic::Facts &facts) const;
  /// Whether every whole number within the reach occurs, and no other.
  bool HasNoGaps() const;
};

}  // namespace mindspore::abstract
