#include "ops/einsum_equation.h"

#include <algorithm>
#include <map>

#include "utils/error.h"
#include "utils/text.h"

namespace mindspore::ops {
namespace {

bool IsLetter(char label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }

[[noreturn]] void Refuse(std::string_view rule, std::string_view equation) {
  throw ValueError(fmt::format("{}, but the equation is '{}'", rule, Escaped(equation)));
}

std::string ReadTerm(std::string term, std::string_view equation) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, IsLetter)) Refuse("each term must be letters and at most one '...'", equation);
  if (dots != std::string::npos) term.insert(dots, 1, EinsumEquation::kEllipsis);
  return term;
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view text) {
  std::string packed(text);
  std::erase(packed, ' ');
  const size_t arrow = packed.find("->");
  const size_t end = std::min(arrow, packed.size());
  std::map<char, size_t> uses;
  for (size_t start = 0; start <= end;) {
    const size_t comma = std::min(packed.find(',', start), end);
    for (const char label : operands.emplace_back(ReadTerm(packed.substr(start, comma - start), text))) ++uses[label];
    start = comma + 1;
  }
  if (arrow == std::string::npos) {
    // The ellipsis sorts before the letters.
    for (const auto &[label, count] : uses) {
      if (label == kEllipsis || count == 1) result += label;
    }
    return;
  }
  result = ReadTerm(packed.substr(arrow + 2), text);
  for (const char label : result) {
    if (label != kEllipsis && uses.erase(label) == 0) {
      Refuse("each label of the result must occur in it once, and in an operand", text);
    }
  }
}

EinsumEquation::Labels EinsumEquation::LabelsOf(std::string_view term, size_t ellipsis_rank) {
  Labels labels;
  for (const char label : term) {
    if (label != kEllipsis) labels.push_back(static_cast<unsigned char>(label));
    for (size_t i = 0; label == kEllipsis && i < ellipsis_rank; ++i) {
      labels.push_back(kFirstEllipsisLabel + static_cast<int>(i));
    }
  }
  return labels;
}

std::string EinsumEquation::Spelt(std::string term) {
  if (HasEllipsis(term)) term.insert(term.find(kEllipsis), 2, kEllipsis);
  return term;
}

}  // namespace mindspore::ops
