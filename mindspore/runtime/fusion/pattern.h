#pragma once

// Expressions to look for in a graph. They match by meaning: operands commute, and a product matches however its
// factors are grouped and wherever its constants stand.

#include <array>
#include <functional>
#include <optional>

#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {

struct Pattern {
  enum class Kind : uint8_t { kCapture, kNumber, kApply, kProduct, kInverse, kEither };
  using Guard = bool (*)(const CNode &);

  Kind kind;
  std::vector<Pattern> parts;
  size_t capture = 0;
  double number = 1;
  std::string_view op;
  Guard guard = nullptr;
};

/// Any value, and the same one wherever this number occurs.
inline Pattern Capture(size_t number) { return {.kind = Pattern::Kind::kCapture, .capture = number}; }
/// Exactly this constant.
inline Pattern Number(double value) { return {.kind = Pattern::Kind::kNumber, .number = value}; }
/// A node whose first operands are these.
inline Pattern Apply(std::string_view op, std::vector<Pattern> operands, Pattern::Guard guard = nullptr) {
  return {.kind = Pattern::Kind::kApply, .parts = std::move(operands), .op = op, .guard = guard};
}
inline Pattern Sum(Pattern a, Pattern b) { return Apply("Add", {std::move(a), std::move(b)}); }
/// Any tree of Mul, Div, Reciprocal and small powers that amounts to this.
inline Pattern Times(double coefficient, std::vector<Pattern> factors) {
  return {.kind = Pattern::Kind::kProduct, .parts = std::move(factors), .number = coefficient};
}
/// Among the factors of a product, a divisor.
inline Pattern Over(Pattern divisor) { return {.kind = Pattern::Kind::kInverse, .parts = {std::move(divisor)}}; }
inline Pattern Either(std::vector<Pattern> forms) {
  return {.kind = Pattern::Kind::kEither, .parts = std::move(forms)};
}

struct Match {
  std::array<AnfNodePtr, 6> captures;
  /// The root, and the nodes that only it needs.
  CNodes members;
};

/// Matches only if no node outside the match uses one inside it, and the root has the shape of capture 0.
std::optional<Match> Find(const GraphView &graph, const Pattern &pattern, const CNodePtr &root);

}  // namespace mindspore::runtime
