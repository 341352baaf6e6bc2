#pragma once

// Fourier-Motzkin elimination. Private to symbolic/.

#include <span>

#include "symbolic/bounds.h"
#include "symbolic/condition.h"

namespace mindspore::symbolic {

/// Whether the equations and inequalities among `conditions` add up to a contradiction, with each product of atoms
/// taken as one integer within `bounds`.
bool LinearlyContradictory(std::span<const Condition> conditions, const Bounds &bounds);

}  // namespace mindspore::symbolic
