#include "symbolic/elimination.h"

#include <algorithm>
#include <map>
#include <vector>

namespace mindspore::symbolic {
namespace {

/// Each elimination can square the number of rows. Further ones are left out, which only loses contradictions.
constexpr size_t kMaxRows = 256;

/// Sums that are all at least zero.
class System {
 public:
  bool contradictory() const { return contradictory_; }

  void Add(Polynomial row) {
    if (row.terms.empty()) {
      contradictory_ |= row.constant < 0;
      return;
    }
    // Rounding the constant down is what makes use of the unknowns being integers.
    const int64_t content = row.Content();
    for (Term &term : row.terms) term.coefficient /= content;
    row.constant = FloorQuotient(row.constant, content);
    if (const auto same = std::ranges::find(rows_, row.terms, &Polynomial::terms); same != rows_.end()) {
      same->constant = std::min(same->constant, row.constant);
    } else if (rows_.size() < kMaxRows) {
      rows_.push_back(std::move(row));
    }
  }

  /// Adds `a * x + b * y + constant`.
  void Add(int64_t a, Dim x, int64_t b, Dim y, int64_t constant = 0) {
    Polynomial row{Dim(constant)};
    row.Add(x, a);
    row.Add(y, b);
    Add(std::move(row));
  }

  void AddDefinition(const Atom &atom) {
    if (const int64_t divisor = atom.divisor()) {
      Add(1, atom.args[0], -divisor, atom.dim);
      Add(-1, atom.args[0], divisor, atom.dim, divisor - 1);
    } else if (atom.is_extremum()) {
      const int64_t sign = atom.kind == AtomKind::kMin ? 1 : -1;
      for (const Dim arg : atom.args) Add(sign, arg, -sign, atom.dim);
    }
  }

  void AddRanges(const Bounds &bounds) {
    for (const auto &[id, use] : Uses()) {
      Polynomial unknown;
      unknown.Add(use.monomial, 1);
      const Interval range = bounds.Quick(unknown);
      Polynomial negated = unknown.Scaled(-1);
      negated.constant = range.hi;
      if (range.has_upper()) Add(std::move(negated));
      if (!range.has_lower()) continue;
      unknown.constant = -range.lo;
      Add(std::move(unknown));
    }
  }

  /// Removes the unknown that gives the fewest new rows. False if none is left.
  bool EliminateOne() {
    const std::map<uint32_t, Use> uses = Uses();
    if (uses.empty()) return false;
    const auto new_rows = [](const auto &entry) { return entry.second.below * entry.second.above; };
    const Monomial *unknown = std::ranges::min_element(uses, {}, new_rows)->second.monomial;
    std::vector<Polynomial> below;
    std::vector<Polynomial> above;
    for (Polynomial &row : std::exchange(rows_, {})) {
      const int64_t coefficient = row.CoefficientOf(unknown);
      (coefficient > 0 ? below : coefficient < 0 ? above : rows_).push_back(std::move(row));
    }
    for (const Polynomial &lower : below) {
      for (const Polynomial &upper : above) {
        Polynomial row = lower.Scaled(-upper.CoefficientOf(unknown));
        row.Add(upper, lower.CoefficientOf(unknown));
        Add(std::move(row));
        if (rows_.size() == kMaxRows) return true;
      }
    }
    return true;
  }

 private:
  /// How many rows bound an unknown from each side.
  struct Use {
    const Monomial *monomial = nullptr;
    size_t below = 0;
    size_t above = 0;
  };

  std::map<uint32_t, Use> Uses() const {
    std::map<uint32_t, Use> uses;
    for (const Polynomial &row : rows_) {
      for (const Term &term : row.terms) {
        Use &use = uses.try_emplace(term.monomial->id, Use{term.monomial}).first->second;
        ++(term.coefficient > 0 ? use.below : use.above);
      }
    }
    return uses;
  }

  std::vector<Polynomial> rows_;
  bool contradictory_ = false;
};

}  // namespace

bool LinearlyContradictory(std::span<const Condition> conditions, const Bounds &bounds) {
  System system;
  try {
    std::vector<const Atom *> atoms;
    for (const Condition &condition : conditions) {
      if (condition.alternatives.size() != 1 || condition.alternatives[0].kind == Relation::Kind::kNonZero) continue;
      const auto [kind, difference] = condition.alternatives[0];
      system.Add(Polynomial(difference));
      if (kind == Relation::Kind::kZero) system.Add(Polynomial(difference).Scaled(-1));
      CollectAtoms(difference, atoms);
    }
    for (const Atom *atom : atoms) system.AddDefinition(*atom);
    system.AddRanges(bounds);
    while (!system.contradictory() && system.EliminateOne()) {
    }
  } catch (const OverflowError &) {
    return system.contradictory();
  }
  return system.contradictory();
}

}  // namespace mindspore::symbolic
