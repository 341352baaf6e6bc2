#pragma once

// Looks at conditions all together, which `Facts` does not, since it must answer quickly at every node. Private to the
// project.

#include <span>
#include <vector>

#include "symbolic/facts.h"

namespace mindspore::symbolic {

using Conditions = std::vector<Condition>;
using Positions = std::vector<size_t>;

/// The distinct symbols in some conditions.
std::vector<Dim> SymbolsOf(std::span<const Condition> conditions);

/// The positions of the conditions, in groups of which no two share a symbol.
std::vector<Positions> IndependentGroups(std::span<const Condition> conditions);

/// Whether the condition is one symbol compared with a number by `<=`, `>=` or `==`.
bool IsBound(const Condition &condition);

/// True only if no sizes meet all the conditions. The search is limited, so false proves nothing.
bool Contradictory(std::span<const Condition> conditions);

/// The positions of conditions that contradict each other, without any that the proof can spare. Empty if none are
/// found.
Positions FindConflict(std::span<const Condition> conditions);

}  // namespace mindspore::symbolic
