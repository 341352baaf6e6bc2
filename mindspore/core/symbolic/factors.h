#pragma once

// Recognises a product of sizes that has been multiplied out, such as the area of a feature map. Private to symbolic/.

#include <optional>

#include "symbolic/expr.h"

namespace mindspore::symbolic {

/// `slope * atom + offset`.
struct LinearFactor {
  const Atom *atom;
  int64_t slope;
  int64_t offset;

  Dim dim() const { return atom->dim * slope + offset; }
};

/// `scale * factors[0] * factors[1] * ... + constant`.
struct Factored {
  int64_t scale = 1;
  absl::InlinedVector<LinearFactor, 3> factors;
  int64_t constant = 0;
};

/// `sum` with two or more factors over different atoms, if it has that form. Interns nothing.
std::optional<Factored> Factor(const Polynomial &sum);

}  // namespace mindspore::symbolic
