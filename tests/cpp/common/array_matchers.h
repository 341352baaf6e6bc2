#pragma once

// GoogleMock matchers for kernels::Array. They read through any strides.

#include <gmock/gmock.h>

#include <cmath>
#include <ostream>
#include <string>
#include <vector>

#include "kernels/array.h"

namespace mindspore::kernels {

constexpr double kDefaultTolerance = 1e-5;

inline void PrintTo(const Array &array, std::ostream *out) { *out << array.ToString(); }

/// An infinity matches only itself and a NaN only a NaN, whatever the tolerance.
inline bool IsNear(double actual, double expected, double tolerance) {
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) && std::isnan(expected);
  if (std::isinf(actual) || std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance;
}

inline testing::Matcher<const Array &> HasShape(const Extents &shape) {
  return testing::Property("shape", &Array::shape, testing::ElementsAreArray(shape));
}

inline testing::Matcher<const Array &> HasDType(TypeId dtype) {
  const auto name = [](const Array &array) { return std::string(DTypeName(array.dtype())); };
  return testing::ResultOf("dtype", name, std::string(DTypeName(dtype)));
}

class ElementsNearMatcher {
 public:
  using is_gtest_matcher = void;

  ElementsNearMatcher(std::vector<double> expected, double tolerance)
      : expected_(std::move(expected)), tolerance_(tolerance) {}

  bool MatchAndExplain(const Array &array, testing::MatchResultListener *listener) const {
    if (!array.has_storage() || array.size() != std::ssize(expected_)) {
      *listener << "which has " << (array.has_storage() ? std::to_string(array.size()) + " elements" : "no storage");
      return false;
    }
    const std::vector<double> actual = array.ToVector<double>();
    for (size_t i = 0; i < actual.size(); ++i) {
      if (IsNear(actual[i], expected_[i], tolerance_)) continue;
      *listener << "whose element " << i << " is " << actual[i] << " and not " << expected_[i];
      return false;
    }
    return true;
  }
  void DescribeTo(std::ostream *out) const {
    *out << "has elements within " << tolerance_ << " of " << testing::PrintToString(expected_);
  }
  void DescribeNegationTo(std::ostream *out) const {
    *out << "does not have elements within " << tolerance_ << " of " << testing::PrintToString(expected_);
  }

 private:
  std::vector<double> expected_;
  double tolerance_;
};

/// The elements, in row-major order and as float64, are within an absolute `tolerance` of `expected`.
inline testing::Matcher<const Array &> ElementsNear(std::vector<double> expected,
                                                    double tolerance = kDefaultTolerance) {
  return ElementsNearMatcher(std::move(expected), tolerance);
}

/// The shape and the elements.
inline testing::Matcher<const Array &> ArrayNear(const Extents &shape, std::vector<double> elements,
                                                 double tolerance = kDefaultTolerance) {
  return testing::AllOf(HasShape(shape), ElementsNear(std::move(elements), tolerance));
}

/// The dtype, the shape and the elements of `expected`.
inline testing::Matcher<const Array &> MatchesArray(const Array &expected, double tolerance = kDefaultTolerance) {
  return testing::AllOf(HasDType(expected.dtype()),
                        ArrayNear(expected.shape(), expected.ToVector<double>(), tolerance));
}

}  // namespace mindspore::kernels
