#pragma once

#include <absl/container/inlined_vector.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "symbolic/interval.h"
#include "utils/checked_math.h"

namespace mindspore::symbolic {

class Context;
struct Expr;

/// Sizes for symbols, by name.
using Bindings = std::map<std::string, int64_t, std::less<>>;

/// An integer or a formula over symbols, in one machine word.
///
/// Formulas are interned in normal form, so `==` compares words. It means "the same formula": two different ones may
/// still be equal in value, which is a question for `Facts::Prove`. A symbolic Dim is valid while its Context lives.
class Dim {
 public:
  constexpr Dim() = default;
  Dim(int64_t value) : word_(value) {  // NOLINT(google-explicit-constructor): integers are dims
    if (!is_static()) throw OverflowError();
  }

  bool is_static() const { return static_cast<uint64_t>(word_) >> kTagShift != kTag; }
  /// The number, for a static dim.
  int64_t value() const { return word_; }
  /// The context that owns the formula; null for a static dim.
  Context *context() const;
  /// Whether the dim is a symbol by itself.
  bool is_symbol() const;
  /// Whether the dim mentions a fresh symbol, and so is no formula of the input sizes.
  bool depends_on_data() const;
  /// The distinct symbols in the formula.
  std::vector<Dim> Symbols() const;
  /// Bounds that follow from the symbols' declared ranges alone.
  Interval range() const;

  /// The value under `bindings`; nothing if a symbol is unbound, a divisor is zero or the result overflows.
  std::optional<int64_t> Evaluate(const Bindings &bindings) const;
  /// A Python expression.
  std::string ToString() const;

  friend bool operator==(Dim, Dim) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Dim dim) {
    return Hash::combine(std::move(hash), dim.word_);
  }

  // For the implementation of symbolic/.
  static Dim FromExpr(const Expr *expr) {
    return std::bit_cast<Dim>(std::bit_cast<uint64_t>(expr) | kTag << kTagShift);
  }
  const Expr &expr() const { return *std::bit_cast<const Expr *>(static_cast<uint64_t>(word_) ^ kTag << kTagShift); }

 private:
  // Handles take one band of hugely negative numbers. Unlike a tag bit, this leaves the extreme 64-bit values, which
  // models use as slice bounds, representable.
  static constexpr uint64_t kTag = 0xA5;
  static constexpr int kTagShift = 56;

  int64_t word_ = 0;
};

using DimVector = absl::InlinedVector<Dim, 6>;
using DimSpan = std::span<const Dim>;

// Arithmetic throws OverflowError past 64 bits. The result belongs to the context of the first symbolic operand.
Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator*(Dim a, Dim b);
inline Dim operator-(Dim a) { return Dim(0) - a; }
inline Dim &operator+=(Dim &a, Dim b) { return a = a + b; }
inline Dim &operator*=(Dim &a, Dim b) { return a = a * b; }
Dim Product(DimSpan dims);

// Quotients are defined where the divisor is not zero; a static zero throws ValueError.
Dim FloorDiv(Dim a, Dim b);
Dim CeilDiv(Dim a, Dim b);
/// The quotient rounded towards zero.
Dim TruncDiv(Dim a, Dim b);
/// Python's `a % b`.
Dim Mod(Dim a, Dim b);
/// `a / b`, if `b` divides `a` as a polynomial.
std::optional<Dim> ExactDiv(Dim a, Dim b);

Dim Min(Dim a, Dim b);
Dim Max(Dim a, Dim b);
inline Dim Clamp(Dim value, Dim lo, Dim hi) { return Min(Max(value, lo), hi); }
/// The size that `a` and `b` broadcast to. It is defined where they are equal or one of them is 1.
Dim Broadcast(Dim a, Dim b);

}  // namespace mindspore::symbolic

namespace mindspore {
using symbolic::Dim;
using symbolic::DimSpan;
using symbolic::DimVector;
}  // namespace mindspore
