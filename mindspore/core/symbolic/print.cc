// Dims and conditions as Python expressions, written the way a person would.

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "symbolic/condition.h"
#include "symbolic/expr.h"
#include "symbolic/factors.h"
#include "utils/text.h"

namespace mindspore::symbolic {
namespace {

struct Summand {
  int64_t coefficient;
  std::string text;
  /// The text is `a//b` or `a % b`, which needs brackets under a coefficient or a leading minus.
  bool is_division;
};

std::string Bracketed(const std::string &text) { return "(" + text + ")"; }

uint64_t Magnitude(int64_t value) { return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value); }

/// An operand of `//` or `%`.
std::string OperandText(Dim dim) {
  const Atom *atom = AsAtom(dim);
  const bool bare = dim.is_static() ? dim.value() >= 0 : atom != nullptr && atom->kind != AtomKind::kFloorDiv;
  return bare ? dim.ToString() : Bracketed(dim.ToString());
}

std::string AtomText(const Atom &atom) {
  if (atom.is_symbol()) return atom.name;
  if (atom.kind == AtomKind::kFloorDiv) return OperandText(atom.args[0]) + "//" + OperandText(atom.args[1]);
  std::vector<std::pair<bool, std::string>> args;
  for (const Dim arg : atom.args) args.emplace_back(arg.is_static(), arg.ToString());
  std::ranges::sort(args);
  const char *name = atom.kind == AtomKind::kMin ? "min" : atom.kind == AtomKind::kMax ? "max" : "broadcast";
  return name + Bracketed(JoinText(args, ", ", [](const auto &arg) { return arg.second; }));
}

Summand TermSummand(const Term &term) {
  if (const Atom *atom = term.monomial->single()) {
    return {term.coefficient, AtomText(*atom), atom->kind == AtomKind::kFloorDiv};
  }
  std::vector<std::pair<bool, std::string>> factors;
  for (const Atom *atom : term.monomial->atoms) {
    const std::string text = AtomText(*atom);
    factors.emplace_back(!atom->is_symbol(), atom->kind == AtomKind::kFloorDiv ? Bracketed(text) : text);
  }
  std::ranges::sort(factors);
  return {term.coefficient, JoinText(factors, "*", [](const auto &factor) { return factor.second; }), false};
}

/// If `term` is `-k*c*(p//c)` and `sum` also holds `k*p`, takes both out and gives `k*(p % c)`.
std::optional<Summand> TakeRemainder(Polynomial &sum, const Term &term) {
  const Atom *atom = term.monomial->single();
  if (atom == nullptr || atom->divisor() == 0 || term.coefficient % atom->divisor() != 0) return std::nullopt;
  if (sum.CoefficientOf(term.monomial) != term.coefficient) return std::nullopt;
  const int64_t k = -term.coefficient / atom->divisor();
  const Polynomial &p = atom->args[0].expr().sum;
  const auto present = [&](const Term &part) { return sum.CoefficientOf(part.monomial) == k * part.coefficient; };
  int64_t constant = 0;
  if (!std::ranges::all_of(p.terms, present) || __builtin_sub_overflow(sum.constant, k * p.constant, &constant)) {
    return std::nullopt;
  }
  sum = sum.Without(term);
  sum.Add(p, -k);
  return Summand{k, fmt::format("{} % {}", OperandText(atom->args[0]), atom->divisor()), true};
}

/// A formula as summands in reading order, and its constant.
std::pair<std::vector<Summand>, int64_t> Summands(Dim dim) {
  const Polynomial whole(dim);
  Polynomial rest = whole;
  std::vector<Summand> summands;
  for (const Term &term : whole.terms) {
    if (std::optional<Summand> remainder = TakeRemainder(rest, term)) summands.push_back(std::move(*remainder));
  }
  for (const Term &term : rest.terms) summands.push_back(TermSummand(term));
  std::ranges::sort(summands, {}, [](const Summand &summand) {
    return std::make_tuple(summand.coefficient < 0, summand.is_division, std::string_view(summand.text));
  });
  return {std::move(summands), rest.constant};
}

std::string SumText(const std::vector<Summand> &summands, int64_t constant) {
  if (summands.empty()) return std::to_string(constant);
  const bool constant_leads = summands[0].coefficient < 0 && constant > 0;
  std::string text = constant_leads ? std::to_string(constant) : "";
  for (const Summand &summand : summands) {
    const bool negative = summand.coefficient < 0;
    const bool scaled = Magnitude(summand.coefficient) != 1;
    const bool bracket = summand.is_division && (scaled || (negative && text.empty()));
    if (!text.empty()) {
      text += negative ? " - " : " + ";
    } else if (negative) {
      text += "-";
    }
    if (scaled) text += fmt::format("{}*", Magnitude(summand.coefficient));
    text += bracket ? Bracketed(summand.text) : summand.text;
  }
  if (constant != 0 && !constant_leads) text += fmt::format(" {} {}", constant < 0 ? '-' : '+', Magnitude(constant));
  return text;
}

const char *ComparisonText(Relation::Kind kind, bool flipped) {
  return kind == Relation::Kind::kZero ? "==" : kind == Relation::Kind::kNonZero ? "!=" : flipped ? "<=" : ">=";
}

/// `(H//4 - 3)*(W//4 - 3) == 25`, for a relation that is such a product multiplied out.
std::optional<std::string> ProductText(const Relation &relation) {
  const std::optional<Factored> product = Factor(Polynomial(relation.difference));
  if (!product || std::ranges::count(product->factors, 0, &LinearFactor::offset) == std::ssize(product->factors)) {
    return std::nullopt;
  }
  std::vector<std::string> factors;
  factors.reserve(product->factors.size() + 1);
  for (const auto &[atom, slope, offset] : product->factors) {
    const std::string text = SumText({TermSummand({atom->monomial, slope})}, offset);
    factors.push_back(offset == 0 && atom->kind != AtomKind::kFloorDiv ? text : Bracketed(text));
  }
  std::ranges::sort(factors);
  if (std::abs(product->scale) != 1) factors.insert(factors.begin(), std::to_string(std::abs(product->scale)));
  const bool flipped = product->scale < 0;
  return fmt::format("{} {} {}", fmt::join(factors, "*"), ComparisonText(relation.kind, flipped),
                     flipped ? product->constant : -product->constant);
}

}  // namespace

std::string Dim::ToString() const {
  if (is_static()) return std::to_string(value());
  if (const Atom *atom = AsAtom(*this)) return AtomText(*atom);
  const auto [summands, constant] = Summands(*this);
  return SumText(summands, constant);
}

std::string Relation::ToString() const {
  if (std::optional<std::string> product = ProductText(*this)) return std::move(*product);
  auto [summands, constant] = Summands(difference);
  std::vector<Summand> positive;
  std::vector<Summand> negative;
  for (Summand &summand : summands) {
    (summand.coefficient > 0 ? positive : negative)
      .push_back({std::abs(summand.coefficient), std::move(summand.text), summand.is_division});
  }
  const bool flipped = positive.empty();
  const char *comparison = ComparisonText(kind, flipped);
  if (flipped) return fmt::format("{} {} {}", SumText(negative, 0), comparison, constant);
  // The least integer cannot change sides.
  const int64_t stays = constant == Interval::kNoLower ? constant : 0;
  return fmt::format("{} {} {}", SumText(positive, stays), comparison, SumText(negative, stays - constant));
}

std::string Condition::ToString() const {
  if (alternatives.empty()) return "0 == 1";
  return JoinText(alternatives, " or ", [](const Relation &relation) { return relation.ToString(); });
}

}  // namespace mindspore::symbolic
