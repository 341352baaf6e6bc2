#pragma once

// Puts into words how requirements bear on a fault. Private to the project.

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <vector>

#include "compiler/report.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// Names the node that demands a condition.
using Locate = absl::FunctionRef<Requirement(const symbolic::Requirement &)>;

/// A size may clash only because of what other nodes need. This gives a line for each requirement that limits
/// `symbols`, directly or through other symbols, to be appended to an error.
std::string RelatedRequirements(std::vector<Dim> symbols, const symbolic::Facts &facts, Locate locate);

/// The error for a requirement that was left open, and that what was learnt later rules out.
Diagnostic RuledOut(const symbolic::Requirement &impossible, const symbolic::Facts &facts, Locate locate);

/// An error that names the nodes in conflict, if no sizes meet `solved`, the requirements of `facts`.
std::optional<Diagnostic> Unsatisfiable(const std::vector<symbolic::Requirement> &solved, const symbolic::Facts &facts,
                                        Locate locate);

/// Lines that say which requirements of `report` the sizes break, and which sizes nearby meet all its conditions. A
/// size is given under its symbol's name or under `spell` of that.
std::vector<std::string> AdviceOnSizes(const Report &report, const symbolic::Bindings &sizes,
                                       absl::FunctionRef<std::string(Dim)> spell);

}  // namespace mindspore::compiler
