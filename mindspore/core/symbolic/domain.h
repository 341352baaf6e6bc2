#pragma once

#include "symbolic/facts.h"

namespace mindspore::symbolic {

/// Whether `dim` is sure to have a value, with no zero divisor and no invalid broadcast, where `facts` hold and each of
/// `defined` has one.
bool IsDefined(Dim dim, const Facts &facts, DimSpan defined);

}  // namespace mindspore::symbolic
