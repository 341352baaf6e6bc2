#pragma once

// Formulas in a variable that counts a loop's trips.

#include "symbolic/facts.h"

namespace mindspore::symbolic {

/// `dim` with `value` in the place of `symbol`.
Dim Substitute(Dim dim, Dim symbol, Dim value);
Condition Substitute(Condition condition, Dim symbol, Dim value);

bool Mentions(Dim dim, Dim symbol);

/// The number of values of `counter`, from 0 on, for which `truth` is 1, if it is provably 0 for all after them. The
/// formula may be negative where there are none.
std::optional<Dim> LeadingTruths(Dim truth, Dim counter, const Facts &facts);

}  // namespace mindspore::symbolic
