#pragma once

// What a graph demands of an input that is a sequence, a map or an optional.

#include "abstract/containers.h"
#include "kernels/array.h"

namespace mindspore::runtime {

/// Whether `type` is a container of a known dtype.
bool IsRunnableContainer(const abstract::AbstractBase &type);

/// Adds the symbols that `value` reveals and `sizes` lacks.
void RevealSizes(const abstract::AbstractBase &type, const kernels::Array &value, symbolic::Bindings &sizes);

/// Throws TypeError or ValueError unless `value` has this type. `what` names it.
void CheckContainer(std::string_view what, const abstract::AbstractBase &type, const kernels::Array &value,
                    const symbolic::Bindings &sizes);

}  // namespace mindspore::runtime
