#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ir/tensor.h"
#include "symbolic/dim.h"

namespace mindspore::abstract {

/// One element of a small tensor, as a fraction. Integers and bools (0 or 1) have the denominator 1.
///
/// A float whose denominator is a power of two is exactly this fraction. With any other it is the fraction rounded,
/// which still has the same floor and ceiling, but is no use for further arithmetic.
struct Element {
  Dim numerator;
  int64_t denominator = 1;

  /// Nothing for an infinity, a NaN, or a magnitude that the fraction cannot hold.
  static std::optional<Element> FromDouble(double value);

  bool is_static() const { return numerator.is_static(); }
  bool is_exact() const { return (denominator & (denominator - 1)) == 0; }
  /// The value of a static element.
  double ToDouble() const { return static_cast<double>(numerator.value()) / static_cast<double>(denominator); }
  std::string ToString() const;

  friend bool operator==(const Element &, const Element &) = default;
};

/// The elements of a tensor in row-major order.
using Contents = absl::InlinedVector<Element, 4>;

/// Whether inference follows the elements of a tensor of this dtype and size. They matter where they end up as sizes.
bool TracksContents(TypeId dtype, int64_t element_count);

/// Nothing if the dtype is not followed, an element does not fit, or the data is in a file that cannot be read.
std::optional<Contents> ReadContents(const tensor::Tensor &tensor);

}  // namespace mindspore::abstract
