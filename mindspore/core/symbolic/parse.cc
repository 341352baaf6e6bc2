#include "symbolic/parse.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

#include "symbolic/context.h"
#include "symbolic/interner.h"

namespace mindspore::symbolic {
namespace {

/// Enough for the text of any formula, where an atom costs at most a sign and two brackets.
constexpr uint32_t kMaxNesting = 3 * kMaxWeight;

/// Recursive descent. A failure is sticky, and makes every later step a no-op.
class Parser {
 public:
  Parser(std::string_view text, const NameResolver &resolve) : rest_(text), resolve_(resolve) {}

  std::optional<Dim> Whole() {
    const Dim dim = Sum();
    SkipSpaces();
    if (failed_ || !rest_.empty()) return std::nullopt;
    return dim;
  }

 private:
  Dim Sum() {
    Dim sum = Product();
    while (true) {
      if (Take("+")) {
        sum = sum + Product();
      } else if (Take("-")) {
        sum = sum - Product();
      } else {
        return sum;
      }
    }
  }

  Dim Product() {
    Dim product = Factor();
    while (true) {
      if (Take("*")) {
        product = product * Factor();
      } else if (Take("//")) {
        product = FloorDiv(product, Factor());
      } else if (Take("%")) {
        product = Mod(product, Factor());
      } else {
        return product;
      }
    }
  }

  Dim Factor() {
    if (++nesting_ > kMaxNesting) return Fail();
    Dim factor;
    if (Take("-")) {
      factor = -Factor();
    } else if (Take("(")) {
      factor = Closed(Sum());
    } else {
      factor = Word();
    }
    --nesting_;
    return factor;
  }

  Dim Word() {
    const auto *end = std::ranges::find_if_not(rest_, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    const std::string_view word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    if (word == "min") return Call(Min);
    if (word == "max") return Call(Max);
    if (word == "broadcast") return Call(Broadcast);
    if (IsSymbolName(word)) {
      const std::optional<Dim> named = resolve_(word);
      return named ? *named : Fail();
    }
    int64_t number = 0;
    const auto [stop, error] = std::from_chars(word.begin(), word.end(), number);
    return error == std::errc() && stop == word.end() ? number : Fail();
  }

  Dim Call(Dim (*function)(Dim, Dim)) {
    if (!Take("(")) return Fail();
    Dim result = Sum();
    while (Take(",")) result = function(result, Sum());
    return Closed(result);
  }

  Dim Closed(Dim inside) { return Take(")") ? inside : Fail(); }

  bool Take(std::string_view token) {
    SkipSpaces();
    if (failed_ || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void SkipSpaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }

  Dim Fail() {
    failed_ = true;
    return 1;
  }

  std::string_view rest_;
  const NameResolver &resolve_;
  uint32_t nesting_ = 0;
  bool failed_ = false;
};

}  // namespace

std::optional<Dim> ParseDim(std::string_view text, const NameResolver &resolve) {
  try {
    return Parser(text, resolve).Whole();
  } catch (const ValueError &) {
    return std::nullopt;
  }
}

}  // namespace mindspore::symbolic
