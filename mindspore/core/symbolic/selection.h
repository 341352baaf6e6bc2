#pragma once

// The normal form of min, max and broadcast, which each select one of their arguments. Private to symbolic/.

#include "symbolic/bounds.h"

namespace mindspore::symbolic {

/// The min, max or broadcast of `args`, which share a context, without those that `bounds` shows to be irrelevant.
Dim Select(AtomKind kind, DimSpan args, const Bounds &bounds);

/// The same value, shorter if related minima and maxima can be combined: `n - max(n - 3, 0)` is `min(n, 3)`.
Dim CombineExtrema(Dim dim);

}  // namespace mindspore::symbolic
