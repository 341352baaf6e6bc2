#include "runtime/fusion/pattern.h"

#include <absl/functional/function_ref.h>

#include <cmath>
#include "ops/registry.h"

namespace mindspore::runtime {
namespace {

using Kind = Pattern::Kind;
/// Matches what is left, once a part has matched in one of its ways.
using Rest = absl::FunctionRef<bool()>;

constexpr size_t kMaxProductNodes = 8;

/// Up to the rounding of a few constants to float32.
bool IsClose(double value, double wanted) { return std::abs(value - wanted) <= 0x1p-22 * std::abs(wanted); }

/// Whether it matters little where in a product this factor stands. Others may overflow or underflow on the way.
bool MayBeRegrouped(float factor) { return std::abs(factor) >= 0x1p-10F && std::abs(factor) <= 0x1p10F; }

struct Factors {
  double coefficient = 1;
  /// Each with whether it divides.
  std::vector<std::pair<AnfNodePtr, bool>> terms;
  CNodes nodes;
};

// NOLINTBEGIN(misc-no-recursion): as deep as a pattern
class Matcher {
 public:
  explicit Matcher(const GraphView &graph) : graph_(graph) {}

  bool Matches(const Pattern &pattern, const AnfNodePtr &node, Rest rest) {
    switch (pattern.kind) {
      case Kind::kCapture:
        return Binds(match.captures.at(pattern.capture), node, rest);
      case Kind::kNumber:
        return NumberOf(*node) == pattern.number && rest();
      case Kind::kApply:
        return MatchesApplication(pattern, node, rest);
      case Kind::kProduct:
        return MatchesProduct(pattern, node, rest);
      case Kind::kEither:
        return std::ranges::any_of(pattern.parts, [&](const Pattern &form) { return Matches(form, node, rest); });
      case Kind::kInverse:
        break;
    }
    return false;
  }

  Match match;

 private:
  static bool Binds(AnfNodePtr &capture, const AnfNodePtr &node, Rest rest) {
    if (capture != nullptr) return capture == node && rest();
    capture = node;
    if (rest()) return true;
    capture = nullptr;
    return false;
  }

  bool Including(const CNodes &nodes, Rest rest) {
    match.members.insert(match.members.end(), nodes.begin(), nodes.end());
    if (rest()) return true;
    match.members.resize(match.members.size() - nodes.size());
    return false;
  }

  bool MatchesAll(std::span<const Pattern> patterns, std::span<const AnfNodePtr> nodes, Rest rest) {
    if (patterns.empty()) return rest();
    return !nodes.empty() &&
           Matches(patterns[0], nodes[0], [&] { return MatchesAll(patterns.subspan(1), nodes.subspan(1), rest); });
  }

  bool MatchesApplication(const Pattern &pattern, const AnfNodePtr &value, Rest rest) {
    const CNodePtr node = graph_.Free(value, pattern.op);
    if (node == nullptr || (pattern.guard != nullptr && !pattern.guard(*node))) return false;
    const ops::OpDef *def = ops::FindOp(pattern.op);
    const bool commutes = def != nullptr && def->commutes;
    return Including({node}, [&] {
      return MatchesAll(pattern.parts, std::span(node->inputs()).subspan(1), rest) ||
             (commutes && MatchesAll(pattern.parts, std::array{node->input(2), node->input(1)}, rest));
    });
  }

  /// A value with several uses is a factor as it is.
  void Flatten(const AnfNodePtr &value, bool divides, Factors &factors) const {
    if (const std::optional<float> number = NumberOf(*value); number && MayBeRegrouped(*number)) {
      factors.coefficient *= divides ? 1 / static_cast<double>(*number) : *number;
      return;
    }
    const bool opens =
      factors.nodes.empty() || (graph_.UsersOf(*value).size() == 1 && factors.nodes.size() < kMaxProductNodes);
    const std::string_view op = OpName(*value);
    const CNodePtr node = opens ? graph_.Free(value, op) : nullptr;
    const float power = node != nullptr && op == "Pow" ? NumberOf(*node->input(2)).value_or(0) : 0;
    if (node == nullptr || (op != "Mul" && op != "onnx.Div" && op != "Reciprocal" && power != 2 && power != 3)) {
      factors.terms.emplace_back(value, divides);
      return;
    }
    factors.nodes.push_back(node);
    if (power != 0) {
      factors.terms.insert(factors.terms.end(), static_cast<size_t>(power), {node->input(1), divides});
      return;
    }
    Flatten(node->input(1), divides != (op == "Reciprocal"), factors);
    if (op != "Reciprocal") Flatten(node->input(2), divides != (op == "onnx.Div"), factors);
  }

  /// Tries each of the remaining terms for the first pattern.
  bool MatchesTerms(std::span<const Pattern> patterns, std::span<std::pair<AnfNodePtr, bool>> terms, Rest rest) {
    if (patterns.empty()) return rest();
    const bool divides = patterns[0].kind == Kind::kInverse;
    for (auto &term : terms) {
      if (term.second != divides) continue;
      std::swap(term, terms[0]);
      if (Matches(divides ? patterns[0].parts[0] : patterns[0], terms[0].first,
                  [&] { return MatchesTerms(patterns.subspan(1), terms.subspan(1), rest); })) {
        return true;
      }
      std::swap(term, terms[0]);
    }
    return false;
  }

  bool MatchesProduct(const Pattern &pattern, const AnfNodePtr &node, Rest rest) {
    Factors factors;
    Flatten(node, false, factors);
    return factors.terms.size() == pattern.parts.size() && IsClose(factors.coefficient, pattern.number) &&
           Including(factors.nodes, [&] { return MatchesTerms(pattern.parts, factors.terms, rest); });
  }

  const GraphView &graph_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<Match> Find(const GraphView &graph, const Pattern &pattern, const CNodePtr &root) {
  if (!IsFloat(*root)) return std::nullopt;
  Matcher matcher(graph);
  const Match &match = matcher.match;
  const auto is_closed = [&] {
    const auto is_private = [&](const CNodePtr &node) {
      return node == root || graph.IsUsedOnlyBy(*node, match.members);
    };
    return IsFloat(*match.captures[0]) && SameDims(*root, *match.captures[0]) &&
           std::ranges::all_of(match.members, is_private);
  };
  return matcher.Matches(pattern, root, is_closed) ? std::optional(match) : std::nullopt;
}

}  // namespace mindspore::runtime
