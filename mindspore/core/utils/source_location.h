#pragma once

#include <string>

#include "utils/namespace.h"

namespace mindspore {

/// A line of the program that built a node.
struct SourceLocation {
  std::string file;
  int line = 0;

  std::string ToString() const { return file + ":" + std::to_string(line); }
};

}  // namespace mindspore
