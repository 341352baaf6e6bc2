#pragma once

// Running the ops that call a body more than once.

#include "runtime/schedule.h"

namespace mindspore::runtime {

/// Whether a bool with one element is true.
bool Holds(const kernels::Array &condition);

/// Gives the results of a loop's step, each in storage of its own.
std::vector<kernels::Array> RunLoop(const Step &step, const symbolic::Bindings &sizes, kernels::MemoryManager &memory);

}  // namespace mindspore::runtime
