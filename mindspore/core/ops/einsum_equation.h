#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "utils/namespace.h"

namespace mindspore::ops {

/// The terms of an Einstein summation: a letter for each axis, and at most one `kEllipsis` in each term.
struct EinsumEquation {
  static constexpr char kEllipsis = '.';

  /// Works out an implicit result. Throws ValueError for a malformed text.
  explicit EinsumEquation(std::string_view text);

  /// A label for each axis. Those of the ellipsis come after all letters.
  using Labels = std::vector<int>;
  static constexpr int kFirstEllipsisLabel = 128;
  static Labels LabelsOf(std::string_view term, size_t ellipsis_rank);
  static bool HasEllipsis(std::string_view term) { return term.find(kEllipsis) != std::string_view::npos; }
  static size_t Letters(std::string_view term) { return term.size() - (HasEllipsis(term) ? 1 : 0); }
  /// The term as it is written.
  static std::string Spelt(std::string term);

  std::vector<std::string> operands;
  std::string result;
};

}  // namespace mindspore::ops
