#include "symbolic/factors.h"

#include <algorithm>
#include <numeric>

namespace mindspore::symbolic {
namespace {

constexpr size_t kMaxFactors = 4;

/// The coefficients of `sum`, indexed by the set of `atoms` that a term holds. Empty if a term holds anything else.
std::vector<int64_t> CoefficientsBySubset(const Polynomial &sum, const Monomial::Atoms &atoms) {
  std::vector<int64_t> coefficients(size_t{1} << atoms.size());
  for (const Term &term : sum.terms) {
    size_t subset = 0;
    for (const Atom *atom : term.monomial->atoms) {
      const auto position = static_cast<size_t>(std::ranges::find(atoms, atom) - atoms.begin());
      if (position == atoms.size() || (subset >> position & 1) != 0) return {};
      subset |= size_t{1} << position;
    }
    coefficients[subset] = term.coefficient;
  }
  return coefficients;
}

int64_t CoefficientOfProduct(const Factored &product, size_t subset) {
  int64_t coefficient = product.scale;
  for (size_t i = 0; i < product.factors.size(); ++i) {
    coefficient =
      CheckedMul(coefficient, (subset >> i & 1) != 0 ? product.factors[i].slope : product.factors[i].offset);
  }
  return coefficient;
}

}  // namespace

std::optional<Factored> Factor(const Polynomial &sum) {
  const auto *top =
    std::ranges::max_element(sum.terms, {}, [](const Term &term) { return term.monomial->atoms.size(); });
  if (top == sum.terms.end() || top->monomial->single() != nullptr) return std::nullopt;
  const Monomial::Atoms &atoms = top->monomial->atoms;
  if (atoms.size() > kMaxFactors) return std::nullopt;
  const std::vector<int64_t> coefficients = CoefficientsBySubset(sum, atoms);
  if (coefficients.empty()) return std::nullopt;

  // The term that lacks only one atom gives the ratio of that factor's offset to its slope.
  Factored product{.scale = top->coefficient};
  const size_t all = coefficients.size() - 1;
  for (size_t i = 0; i < atoms.size(); ++i) {
    const int64_t without = coefficients[all ^ size_t{1} << i];
    const int64_t common = std::gcd(top->coefficient, without) * (top->coefficient < 0 ? -1 : 1);
    product.factors.push_back({atoms[i], top->coefficient / common, without / common});
    product.scale /= product.factors.back().slope;
  }
  try {
    for (size_t subset = 1; subset <= all; ++subset) {
      if (CoefficientOfProduct(product, subset) != coefficients[subset]) return std::nullopt;
    }
    product.constant = CheckedSub(sum.constant, CoefficientOfProduct(product, 0));
  } catch (const OverflowError &) {
    return std::nullopt;
  }
  return product.constant != Interval::kNoLower ? std::optional(product) : std::nullopt;
}

}  // namespace mindspore::symbolic
