#pragma once

// Explains why given sizes do not meet some conditions, and finds sizes that do. Private to the project.

#include "symbolic/conflict.h"

namespace mindspore::symbolic {

struct Mismatch {
  /// The positions of the requirements that the sizes break.
  Positions broken;
  /// Ways to mend them all, each as the sizes that must change. Where possible that is one size, moved to the nearest
  /// value below or above.
  std::vector<Bindings> nearest;
};

/// Compares `sizes` with `requirements`. What it suggests also meets `further`, for some value of each symbol that
/// has no size. Making an input empty does not count as meeting a requirement, unless nothing else does.
Mismatch Compare(const Bindings &sizes, const Conditions &requirements, const Conditions &further);

}  // namespace mindspore::symbolic
