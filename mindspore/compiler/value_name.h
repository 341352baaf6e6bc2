#pragma once

#include <string>

#include "utils/namespace.h"

namespace mindspore::compiler {

/// The attribute of a node that holds a file's name for its result. Unlike what a check notes, it survives inlining.
inline const std::string kValueName = "value_name";

}  // namespace mindspore::compiler
