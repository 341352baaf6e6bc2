#pragma once

// Shortens a list of conditions for a reader. Private to symbolic/.

#include <vector>

#include "symbolic/facts.h"

namespace mindspore::symbolic {

/// The conditions on input symbols among `solved`: each symbol's tightest bounds first, then whatever those and the
/// other conditions do not imply.
std::vector<Requirement> Summarize(const std::vector<Requirement> &solved);

}  // namespace mindspore::symbolic
