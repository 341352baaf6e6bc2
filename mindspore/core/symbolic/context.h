#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "symbolic/dim.h"

namespace mindspore::symbolic {

class Interner;
using ContextPtr = std::shared_ptr<Context>;

/// Owns symbols and the formulas over them. Arithmetic adds to it, so one thread at a time may compute with its dims.
class Context : public std::enable_shared_from_this<Context> {
 public:
  static constexpr Interval kAnySize = Interval::AtLeast(0);

  static ContextPtr Create();
  ~Context();
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;

  /// The input size called `name`, declared on first use. Throws UsageError if `name` is no identifier, or was declared
  /// with another range.
  Dim Symbol(std::string_view name, Interval range = kAnySize);
  std::optional<Dim> FindSymbol(std::string_view name) const;
  /// A new symbol for a number that the input sizes do not determine.
  Dim Fresh(Interval range = kAnySize);

  /// How many fresh symbols there are.
  size_t fresh_count() const { return fresh_count_; }

  /// Keeps `name` from being given to a fresh symbol or by `UnusedName`.
  void Reserve(std::string_view name);
  /// An identifier close to `wish` that is neither a symbol nor reserved.
  std::string UnusedName(std::string_view wish) const;

  /// The same formula in this context. Input symbols are matched by name; fresh ones keep their identity.
  Dim Import(Dim dim);

  // For the implementation of symbolic/.
  Interner &interner() { return *interner_; }

 private:
  struct Symbols;

  Context();
  Dim AddSymbol(const std::string &name, Interval range, uint64_t fresh_id);
  Dim AddFresh(Interval range, uint64_t fresh_id);

  std::unique_ptr<Interner> interner_;
  std::unique_ptr<Symbols> symbols_;
  size_t fresh_count_ = 0;
};

/// A share in the context of the first symbolic dim; null if all are static.
ContextPtr ContextOf(DimSpan dims);

/// Whether `name` can stand for a symbol in a formula.
bool IsSymbolName(std::string_view name);

}  // namespace mindspore::symbolic
