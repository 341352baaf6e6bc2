#pragma once

// Turns conditions into ranges, rewrites and inequalities. Private to symbolic/.

#include "symbolic/knowledge.h"

namespace mindspore::symbolic {

/// Adds a condition and its consequences to `knowledge`. If it cannot hold, changes nothing and returns false.
bool Learn(Knowledge &knowledge, const Requirement &requirement);

/// The only symbol in `condition`, or null.
const Atom *SoleSymbol(const Condition &condition);

}  // namespace mindspore::symbolic
