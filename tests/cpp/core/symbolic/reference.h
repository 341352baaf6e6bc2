#pragma once

// Random formulas, with an evaluator that shares no code with the library.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "symbolic/condition.h"
#include "symbolic/context.h"

namespace mindspore::symbolic::reference {

__extension__ using Wide = __int128;
/// Nothing where a formula is undefined, or too large to matter.
using Number = std::optional<Wide>;
using Point = std::array<int64_t, 3>;
using Symbols = std::array<Dim, 3>;

constexpr std::array<const char *, 3> kNames = {"a", "b", "c"};

enum class Op : uint8_t { kNumber, kSymbol, kAdd, kSub, kMul, kFloor, kMod, kCeil, kTrunc, kMin, kMax, kBroadcast };

inline Number Compute(Op op, Wide x, Wide y) {
  if (op == Op::kAdd) return x + y;
  if (op == Op::kSub) return x - y;
  if (op == Op::kMul) return x * y;
  if (op == Op::kMin) return x < y ? x : y;
  if (op == Op::kMax) return x < y ? y : x;
  if (op == Op::kBroadcast) return x == 1 ? y : y == 1 || x == y ? Number(x) : std::nullopt;
  if (y == 0) return std::nullopt;
  Wide floor = x / y;
  if (y > 0 ? floor * y > x : floor * y < x) --floor;
  if (op == Op::kFloor) return floor;
  if (op == Op::kMod) return x - floor * y;
  if (op == Op::kCeil) return floor * y == x ? floor : floor + 1;
  return x / y;
}

struct Formula {
  Op op = Op::kNumber;
  /// The number, or the index of the symbol.
  int64_t leaf = 0;
  std::vector<Formula> args;

  Number At(const Point &point) const {
    if (args.empty()) return op == Op::kNumber ? leaf : point[leaf];
    const Number x = args[0].At(point);
    const Number y = x ? args[1].At(point) : x;
    const Number result = y ? Compute(op, *x, *y) : y;
    return result && *result >= INT64_MIN && *result <= INT64_MAX ? result : std::nullopt;
  }

  Dim Build(const Symbols &symbols) const {
    if (args.empty()) return op == Op::kNumber ? Dim(leaf) : symbols[leaf];
    constexpr std::array<Dim (*)(Dim, Dim), 10> kBuilders = {operator+, operator-, operator*, FloorDiv, Mod,
                                                             CeilDiv,   TruncDiv,  Min,       Max,      Broadcast};
    const Dim x = args[0].Build(symbols);
    return kBuilders[Index()](x, args[1].Build(symbols));
  }

  std::string Text() const {
    if (args.empty()) return op == Op::kNumber ? std::to_string(leaf) : kNames[leaf];
    constexpr std::array kSpellings = {"+", "-", "*", "//", "%", "ceil", "trunc", "min", "max", "broadcast"};
    const std::string spelling = kSpellings[Index()];
    if (op <= Op::kMod) return "(" + args[0].Text() + " " + spelling + " " + args[1].Text() + ")";
    return spelling + "(" + args[0].Text() + ", " + args[1].Text() + ")";
  }

  size_t Index() const { return static_cast<size_t>(op) - static_cast<size_t>(Op::kAdd); }
};

struct Comparison {
  enum class Kind : uint8_t { kEq, kNe, kGe, kGt, kLe, kLt };

  Kind kind;
  Formula left;
  Formula right;
};

/// Holds when any of its comparisons does.
struct Claim {
  std::vector<Comparison> alternatives;

  std::optional<bool> At(const Point &point) const {
    bool any = false;
    for (const auto &[kind, left, right] : alternatives) {
      const Number x = left.At(point);
      const Number y = right.At(point);
      if (!x || !y) return std::nullopt;
      any |= std::array{*x == *y, *x != *y, *x >= *y, (*x > *y), *x <= *y, (*x < *y)}[static_cast<size_t>(kind)];
    }
    return any;
  }

  /// Shifts the first comparison until its sides meet at `point`. Few long equations are solvable by chance.
  void MakeTightAt(const Point &point) {
    auto &[kind, left, right] = alternatives[0];
    if (const Number gap = Formula{Op::kSub, 0, {left, right}}.At(point)) {
      right = {Op::kAdd, 0, {right, {Op::kNumber, static_cast<int64_t>(*gap)}}};
    }
  }

  Condition Build(const Symbols &symbols) const {
    Condition any;
    for (const auto &[kind, left, right] : alternatives) {
      const Dim x = left.Build(symbols);
      any = any || std::array{Eq, Ne, Ge, Gt, Le, Lt}[static_cast<size_t>(kind)](x, right.Build(symbols));
    }
    return any;
  }
};

/// Each seed also picks a style, since some faults show only among many formulas of one sort.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed), huge_(seed % 7 == 0), symbols_(1 + Below(3)) {
    const std::vector<std::vector<Op>> styles = {
      {Op::kAdd, Op::kSub, Op::kMul, Op::kFloor, Op::kMod, Op::kCeil, Op::kTrunc, Op::kMin, Op::kMax, Op::kBroadcast},
      {Op::kAdd, Op::kSub, Op::kFloor, Op::kFloor, Op::kMod, Op::kCeil},
      {Op::kAdd, Op::kSub, Op::kMin, Op::kMax, Op::kBroadcast},
      {Op::kAdd, Op::kSub, Op::kMul, Op::kMul, Op::kFloor},
      {Op::kAdd, Op::kSub, Op::kMul, Op::kFloor, Op::kMin, Op::kMax}};
    ops_ = styles[Below(std::ssize(styles))];
  }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool huge() const { return huge_; }

  Formula NextFormula(int64_t depth) {
    if (depth == 0 || Below(8) == 0) return Below(4) == 0 ? NextNumber() : Formula{Op::kSymbol, Below(symbols_)};
    // Rewrites apply where parts recur.
    if (!recent_.empty() && Below(6) == 0) return recent_[Below(std::ssize(recent_))];
    Formula formula{ops_[Below(std::ssize(ops_))]};
    const bool scales = formula.op >= Op::kMul && formula.op <= Op::kTrunc;
    formula.args.push_back(NextFormula(depth - 1));
    formula.args.push_back(Below(4) < (scales ? 3 : 1) ? NextNumber() : NextFormula(depth - 1));
    if (depth <= 2) recent_.push_back(formula);
    return formula;
  }

  Claim NextClaim() {
    Claim claim;
    for (int64_t count = Below(4) == 0 ? 2 + Below(2) : 1; count > 0; --count) {
      const auto kind = static_cast<Comparison::Kind>(std::max<int64_t>(Below(8) - 2, 0));
      claim.alternatives.push_back({kind, NextFormula(Below(4)), Below(3) == 0 ? NextNumber() : NextFormula(Below(3))});
    }
    return claim;
  }

  /// Mostly small sizes, so that equations have solutions among them.
  Point NextPoint() {
    const int64_t limit = std::array<int64_t, 8>{2, 3, 5, 5, 9, 9, 40, 1000}[Below(8)];
    return {Below(limit), Below(limit), Below(limit)};
  }

 private:
  Formula NextNumber() {
    if (huge_ && Below(3) == 0) {
      const int64_t magnitude = Below(4) == 0 ? INT64_MAX - Below(2) : (int64_t{1} << (28 + Below(35))) + Below(3) - 1;
      return {Op::kNumber, Below(3) == 0 ? -magnitude : magnitude};
    }
    constexpr std::array kNumbers = {0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 16, -1, -2, -3};
    return {Op::kNumber, kNumbers[Below(kNumbers.size())]};
  }

  std::mt19937_64 random_;
  bool huge_;
  int64_t symbols_;
  std::vector<Op> ops_;
  std::vector<Formula> recent_;
};

}  // namespace mindspore::symbolic::reference
