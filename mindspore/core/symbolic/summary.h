#pragma once

// Shortens a list of conditions for a reader. Private to symbolic/.

#include <vector>

#include "symbolic/facts.h"

namespace mindspore::symbolic {

/// The conditions on input symbols among `solved`: each symbol's tightest bounds first, then its divisibility, then
/// relations between symbols. Those that the rest imply are left out.
std::vector<Requirement> Summarize(const std::vector<Requirement> &solved);

}  // namespace mindspore::symbolic
