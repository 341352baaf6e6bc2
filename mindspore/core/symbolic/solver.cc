#include "symbolic/solver.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "symbolic/factors.h"

namespace mindspore::symbolic {
namespace {

/// Past this many steps the parts of a condition are kept as they are.
constexpr int kStepBudget = 64;
/// How far the least value of a symbol is looked for, by trying one after another.
constexpr int64_t kMaxValuesTried = 256;
/// A symbol is given an upper bound only if a condition provably fails from here on.
constexpr int64_t kHugeSize = int64_t{1} << 32;
/// A larger number is not split into factors.
constexpr int64_t kMaxFactored = int64_t{1} << 24;

std::vector<const Atom *> AtomsOf(const Condition &condition) {
  std::vector<const Atom *> atoms;
  for (const Relation &relation : condition.alternatives) CollectAtoms(relation.difference, atoms);
  return atoms;
}

bool Mentions(Dim dim, const Atom &atom) {
  std::vector<const Atom *> atoms;
  CollectAtoms(dim, atoms);
  return std::ranges::find(atoms, &atom) != atoms.end();
}

/// Finds values for factors that are not negative, such that their product is a given number. Two ways are enough to
/// know that the factors trade off.
class WaysToMultiply {
 public:
  WaysToMultiply(const Factored &product, const Bounds &bounds, int64_t target) : product_(product), bounds_(bounds) {
    for (int64_t divisor = 1; divisor * divisor <= target; ++divisor) {
      if (target % divisor != 0) continue;
      divisors_.push_back(divisor);
      if (divisor * divisor != target) divisors_.push_back(target / divisor);
    }
    Extend(target);
  }

  const std::vector<DimVector> &found() const { return found_; }

 private:
  void Extend(int64_t rest) {
    if (values_.size() == product_.factors.size()) {
      if (rest == 1) found_.push_back(values_);
      return;
    }
    const LinearFactor &factor = product_.factors[values_.size()];
    const Interval range = bounds_.Quick(factor.dim());
    for (const int64_t value : divisors_) {
      if (found_.size() > 1) return;
      if (rest % value != 0 || !range.Contains(value) || CheckedSub(value, factor.offset) % factor.slope != 0) continue;
      values_.push_back(value);
      Extend(rest / value);
      values_.pop_back();
    }
  }

  const Factored &product_;
  Bounds bounds_;
  std::vector<int64_t> divisors_;
  DimVector values_;
  std::vector<DimVector> found_;
};

/// Every step replaces a condition by equivalent ones, and what cannot be broken down further is noted as solved. So
/// the solved conditions together say what the given ones do. Each method returns false on a contradiction.
class Solver {
 public:
  Solver(Knowledge &knowledge, size_t origin) : knowledge_(knowledge), origin_(origin) {}

  bool Learn(const Condition &condition) {
    const std::optional<Condition> open = knowledge_.Reduce(condition);
    if (!open) return true;
    if (open->alternatives.empty()) return false;
    if (--budget_ < 0) return KeepOpen(*open);
    if (open->alternatives.size() > 1) return LearnAlternatives(*open);
    const auto [kind, difference] = open->alternatives[0];
    if (kind == Relation::Kind::kZero) return LearnZero(difference);
    return kind == Relation::Kind::kNonZero ? LearnNonZero(difference) : LearnNonNegative(difference);
  }

 private:
  bool LearnNonNegative(Dim dim) {
    Polynomial sum = dim.expr().sum;
    const int64_t content = sum.Content();
    for (Term &term : sum.terms) term.coefficient /= content;
    sum.constant = FloorQuotient(sum.constant, content);
    dim = Normalize(dim.context(), sum);

    for (const Term &term : std::views::reverse(sum.terms)) {
      const Atom *atom = term.monomial->single();
      if (atom == nullptr) continue;
      const Dim rest = dim - atom->dim * term.coefficient;
      if (atom->is_extremum()) return LearnThroughExtremum(*atom, term.coefficient, rest);
      if (const int64_t c = atom->divisor(); c != 0 && std::abs(term.coefficient) == 1) {
        // p//c >= -rest is p >= -c*rest, and p//c <= rest is p <= c*rest + c - 1.
        return Learn(term.coefficient > 0 ? Ge(atom->args[0], rest * -c) : Le(atom->args[0], rest * c + (c - 1)));
      }
    }
    if (sum.terms.size() == 1) {
      const auto [monomial, sign] = sum.terms[0];
      const Interval range = sign > 0 ? Interval::AtLeast(CheckedSub(0, sum.constant)) : Interval::AtMost(sum.constant);
      if (const Atom *atom = monomial->single()) {
        Note(Ge(dim, 0));
        return Narrow(*atom, range);
      }
      if (range.lo >= 1 && !std::ranges::all_of(monomial->atoms, [&](const Atom *x) { return Learn(Ne(x->dim, 0)); })) {
        return false;
      }
      if (knowledge_.Prove({Relation::Kind::kNonNegative, dim}) == Truth::kTrue) return true;
    }
    if (!implied_ && knowledge_.bounds().LessOrEqual(dim, 0)) return LearnZero(dim);
    if (!NarrowSoleSymbol(Ge(dim, 0))) return false;
    Note(Ge(dim, 0));
    knowledge_.AddNonNegative(dim);
    return true;
  }

  /// `coefficient*atom + rest >= 0` holds for all arguments of a minimum, or for one of a maximum.
  bool LearnThroughExtremum(const Atom &atom, int64_t coefficient, Dim rest) {
    const auto with = [&](Dim arg) { return Ge(arg * coefficient + rest, 0); };
    if ((atom.kind == AtomKind::kMin) == (coefficient > 0)) {
      return std::ranges::all_of(atom.args, [&](Dim arg) { return Learn(with(arg)); });
    }
    Condition any;
    for (const Dim arg : atom.args) any = any || with(arg);
    return Learn(any);
  }

  bool LearnZero(Dim dim) {
    dim = ExactDiv(dim, dim.expr().sum.Content()).value_or(dim);
    const Polynomial &sum = dim.expr().sum;
    for (const Atom *factor : sum.terms[0].monomial->atoms) {
      const std::optional<Dim> cofactor = ExactDiv(dim, factor->dim);
      if (cofactor && !cofactor->is_static()) return Learn(Eq(factor->dim, 0) || Eq(*cofactor, 0));
    }
    const Atom *single = sum.terms.size() == 1 ? sum.terms[0].monomial->single() : nullptr;
    if (single != nullptr && single->kind != AtomKind::kBroadcast) return Learn(Ge(dim, 0)) && Learn(Le(dim, 0));
    if (const std::optional<Condition> branch = OnlyPossibleBranch(Eq(dim, 0))) {
      return Learn(*branch) && Learn(Eq(dim, 0));
    }
    if (const std::optional<bool> possible = LearnFactors(sum)) return *possible;

    Note(Eq(dim, 0));
    const Term *subject = Subject(dim);
    if (subject == nullptr) return Imply(Ge(dim, 0)) && Imply(Le(dim, 0));
    const Atom &atom = *subject->monomial->single();
    const Dim rest = dim - atom.dim * subject->coefficient;
    const Rewrite rewrite{std::abs(subject->coefficient), subject->coefficient > 0 ? -rest : rest};
    if (atom.is_symbol()) {
      // The symbol is about to vanish, so its replacement inherits its range.
      const Interval range = knowledge_.bounds().Quick(atom);
      if (range.has_lower() && !Imply(Ge(rewrite.value, range.lo))) return false;
      if (range.has_upper() && !Imply(Le(rewrite.value, range.hi))) return false;
    } else if (!Imply(Ge(dim, 0)) || !Imply(Le(dim, 0))) {
      return false;
    }
    knowledge_.AddRewrite(atom, rewrite);
    return true;
  }

  /// Solves `sum == 0` where it fixes a product, such as the area of a feature map before a dense layer, that its
  /// factors can reach in one way at most. Otherwise gives nothing.
  std::optional<bool> LearnFactors(const Polynomial &sum) {
    const std::optional<Factored> product = Factor(sum);
    if (!product || product->constant % product->scale != 0) return std::nullopt;
    const int64_t target = -product->constant / product->scale;
    const auto is_size = [this](const LinearFactor &factor) {
      return knowledge_.bounds().LessOrEqual(0, factor.dim());
    };
    if (target < 1 || target > kMaxFactored || !std::ranges::all_of(product->factors, is_size)) return std::nullopt;
    const WaysToMultiply ways(*product, knowledge_.bounds(), target);
    if (ways.found().size() > 1) return std::nullopt;
    if (ways.found().empty()) return false;
    for (size_t i = 0; i < product->factors.size(); ++i) {
      if (!Learn(Eq(product->factors[i].dim(), ways.found()[0][i]))) return false;
    }
    return true;
  }

  /// The term that `dim == 0` is best solved for: data-dependent before known, complex before simple, late before
  /// early.
  static const Term *Subject(Dim dim) {
    const auto priority = [](const Term &term) {
      const Atom &atom = *term.monomial->single();
      return std::make_tuple(atom.depends_on_data, atom.weight, atom.id);
    };
    const Term *best = nullptr;
    for (const Term &term : dim.expr().sum.terms) {
      const Atom *atom = term.monomial->single();
      if (atom == nullptr || (atom->is_symbol() && std::abs(term.coefficient) != 1)) continue;
      if (dim.depends_on_data() && !atom->depends_on_data) continue;
      if (Mentions(dim - atom->dim * term.coefficient, *atom)) continue;
      if (best == nullptr || priority(term) > priority(*best)) best = &term;
    }
    return best;
  }

  bool LearnNonZero(Dim dim) {
    if (knowledge_.bounds().LessOrEqual(0, dim)) return Learn(Ge(dim, 1));
    if (knowledge_.bounds().LessOrEqual(dim, 0)) return Learn(Le(dim, -1));
    return KeepOpen(Ne(dim, 0));
  }

  bool LearnAlternatives(const Condition &condition) {
    if (const std::optional<Condition> branch = OnlyPossibleBranch(condition)) {
      return Learn(*branch) && Learn(condition);
    }
    return NarrowSoleSymbol(condition) && KeepOpen(condition);
  }

  /// Looks for a `min(a, b)` or `max(a, b)` such that `a > b` makes the condition false, and then gives `a <= b`.
  /// This is how `broadcast(seq, min(seq, 512))` becomes `seq <= 512`.
  std::optional<Condition> OnlyPossibleBranch(const Condition &condition) {
    if (trial_) return std::nullopt;
    for (const Atom *atom : AtomsOf(condition)) {
      if (!atom->is_extremum() || atom->args.size() != 2) continue;
      for (const size_t i : {0, 1}) {
        Condition rest = Le(atom->args[i], atom->args[1 - i]);
        if (knowledge_.Reduce(rest) && RulesOut(Gt(atom->args[i], atom->args[1 - i]), condition)) return rest;
      }
    }
    return std::nullopt;
  }

  bool RulesOut(const Condition &premise, const Condition &condition) const {
    Knowledge scope(&knowledge_);
    Solver solver(scope, origin_);
    solver.trial_ = true;
    if (!solver.Learn(premise)) return true;
    const std::optional<Condition> open = scope.Reduce(condition);
    return open && open->alternatives.empty();
  }

  /// Trims the values that fail a condition on one symbol from both ends of that symbol's range.
  bool NarrowSoleSymbol(const Condition &condition) {
    const Atom *symbol = trial_ || implied_ ? nullptr : SoleSymbol(condition);
    if (symbol == nullptr) return true;
    const auto fails_at = [&](int64_t size) {
      return std::ranges::all_of(condition.alternatives, [&](const Relation &relation) {
        const std::optional<int64_t> value = Evaluate(relation.difference, [&](const Atom &) { return size; });
        return value && !relation.HoldsFor(*value);
      });
    };
    Interval range = knowledge_.bounds().Quick(*symbol);
    if (range.lo < 0 || range.lo >= kHugeSize) return true;
    for (int64_t tried = 0; tried < kMaxValuesTried && !range.empty() && fails_at(range.lo); ++tried) ++range.lo;

    int64_t ruled_out = std::min(range.hi, kHugeSize);
    if (!range.empty() && fails_at(ruled_out) && RulesOut(Ge(symbol->dim, ruled_out), condition)) {
      for (int64_t possible = range.lo; ruled_out - possible > 1;) {
        const int64_t middle = possible + (ruled_out - possible) / 2;
        (fails_at(middle) && RulesOut(Ge(symbol->dim, middle), condition) ? ruled_out : possible) = middle;
      }
      range.hi = ruled_out - 1;
    }
    return Narrow(*symbol, range);
  }

  bool Narrow(const Atom &atom, Interval range) {
    const Interval known = knowledge_.bounds().Quick(atom);
    range = Intersect(range, known);
    if (range.empty()) return false;
    if (range != known) knowledge_.SetRange(atom, range);
    return true;
  }

  bool KeepOpen(const Condition &condition) {
    Note(condition);
    knowledge_.AddOpenCondition(condition);
    return true;
  }

  /// Learns a consequence of something already noted.
  bool Imply(const Condition &condition) {
    const bool before = std::exchange(implied_, true);
    const bool possible = Learn(condition);
    implied_ = before;
    return possible;
  }

  void Note(const Condition &condition) {
    if (!implied_ && !trial_) knowledge_.AddSolved({condition, origin_});
  }

  Knowledge &knowledge_;
  size_t origin_;
  int budget_ = kStepBudget;
  bool implied_ = false;
  /// Set while trying out a premise, which must not try out premises of its own.
  bool trial_ = false;
};

}  // namespace

bool Learn(Knowledge &knowledge, const Requirement &requirement) {
  Knowledge scope(&knowledge);
  try {
    if (!Solver(scope, requirement.origin).Learn(requirement.condition)) return false;
    knowledge.Absorb(scope);
  } catch (const OverflowError &) {
    const std::optional<Condition> open = knowledge.Reduce(requirement.condition);
    if (open && open->alternatives.empty()) return false;
    if (open) knowledge.AddSolved({*open, requirement.origin});
  }
  return true;
}

const Atom *SoleSymbol(const Condition &condition) {
  std::vector<const Atom *> atoms = AtomsOf(condition);
  std::erase_if(atoms, std::not_fn(&Atom::is_symbol));
  return atoms.size() == 1 ? atoms[0] : nullptr;
}

}  // namespace mindspore::symbolic
