#pragma once

// The assumptions of a check: as a reader wants them, and tested for the sizes of a run. Private to the project.

#include <span>
#include <vector>

#include "compiler/report.h"

namespace mindspore::compiler {

/// Whether tensors that fit in memory could break it.
bool IsAtRisk(const Assumption &assumption);

/// Those at risk as conditions, solved where possible, without what the requirements or other assumptions imply.
std::vector<Requirement> SolvedAssumptions(const Report &report);

/// The first that `sizes` break, or null.
const Assumption *FindBroken(std::span<const Assumption> assumptions, const symbolic::Bindings &sizes);

}  // namespace mindspore::compiler
