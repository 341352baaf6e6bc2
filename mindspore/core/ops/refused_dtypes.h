#pragma once

#include <string_view>

#include "utils/namespace.h"

namespace mindspore::ops {

/// An attribute that any op may have: dtypes that its declaration allows, but the user's dialect of it does not. It
/// lists pairs of a port and a TypeId. Ports are numbered through the declared operands, and on through the results.
constexpr std::string_view kRefusedDTypes = "refused_dtypes";

}  // namespace mindspore::ops
