#pragma once

#include <string_view>
#include <vector>

#include "symbolic/dim.h"

namespace mindspore::symbolic {

/// One step of a stack machine. A number or a symbol is pushed, and any other step replaces two values by one.
struct Step {
  enum class Kind : uint8_t { kNumber, kSymbol, kAdd, kMul, kFloorDiv, kMin, kMax, kBroadcast };

  Kind kind;
  int64_t number = 0;
  /// Valid while the formula's context lives.
  std::string_view symbol;
};

/// The steps that compute a formula, for whoever turns it into a program.
std::vector<Step> Postfix(Dim formula);

}  // namespace mindspore::symbolic
