#include "symbolic/nearest.h"

#include <algorithm>

#include "symbolic/solver.h"

namespace mindspore::symbolic {
namespace {

/// One search may try this many values, and follow up this many of them.
constexpr int kMaxValues = 1 << 16;
constexpr int kMaxFollowed = 512;
/// With more symbols than this nothing is suggested, since each step of a search goes over all the conditions.
constexpr size_t kMaxSymbols = 32;

Dim Substituted(Dim dim, const Bindings &sizes) {
  if (dim.is_static()) return dim;
  return MapAtoms(dim, [&](const Atom &atom) {
    if (atom.is_symbol()) return sizes.contains(atom.name) ? Dim(sizes.at(atom.name)) : atom.dim;
    Atom::Args args = atom.args;
    for (Dim &arg : args) arg = Substituted(arg, sizes);
    return Apply(atom.kind, args);
  });
}

/// One that loses its value, by a division by zero or an overflow, is left as true.
Conditions Substituted(Conditions conditions, const Bindings &sizes) {
  for (Condition &condition : conditions) {
    try {
      for (Relation &relation : condition.alternatives) relation.difference = Substituted(relation.difference, sizes);
    } catch (const ValueError &) {
      condition = Eq(0, 0);
    }
  }
  return conditions;
}

Conditions Joined(Conditions first, const Conditions &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Where to look for the value of a symbol: from `start` on in one direction, and perhaps then in the other.
struct Goal {
  Dim symbol;
  int64_t start = 0;
  int64_t step = 1;
  bool may_turn = false;
};

class Search {
 public:
  explicit Search(const Conditions &conditions) : conditions_(conditions) {}

  /// Gives the symbols of `goals` values, earlier ones as near as possible, such that all conditions hold.
  bool Complete(Bindings &sizes, std::span<const Goal> goals) {
    if (goals.empty()) {
      return std::ranges::all_of(conditions_, [&](const Condition &needed) { return needed.Evaluate(sizes) == true; });
    }
    if (--followed_ < 0) return false;
    const Conditions open = Substituted(conditions_, sizes);
    if (Contradictory(open)) return false;
    Knowledge knowledge;
    for (const Condition &condition : open) Learn(knowledge, {condition});
    const Goal &goal = goals[0];
    const Interval range =
      Intersect(knowledge.bounds().Tight(knowledge.Simplify(goal.symbol)), {0, Interval::kNoUpper - 1});
    return Scan(sizes, goals, range, goal.step) || (goal.may_turn && Scan(sizes, goals, range, -goal.step));
  }

 private:
  bool Scan(Bindings &sizes, std::span<const Goal> goals, Interval range, int64_t step) {
    const std::string &name = AsAtom(goals[0].symbol)->name;
    const auto broken = [&](const Condition &condition) { return condition.Evaluate(sizes) == false; };
    int64_t size = step > 0 ? std::max(goals[0].start, range.lo) : std::min(goals[0].start, range.hi);
    for (; range.Contains(size) && followed_ >= 0 && --values_ >= 0; size += step) {
      sizes[name] = size;
      if (std::ranges::none_of(conditions_, broken) && Complete(sizes, goals.subspan(1))) return true;
    }
    sizes.erase(name);
    return false;
  }

  const Conditions &conditions_;
  int values_ = kMaxValues;
  int followed_ = kMaxFollowed;
};

class Comparison {
 public:
  Comparison(const Bindings &sizes, const Conditions &requirements, const Conditions &further)
      : sizes_(sizes), requirements_(requirements), all_(Joined(requirements, further)), symbols_(SymbolsOf(all_)) {}

  Mismatch Run() && {
    const bool searchable = symbols_.size() <= kMaxSymbols;
    if (searchable) AvoidEmptyInputs();
    FindBroken();
    if (!searchable || mismatch_.broken.empty()) return std::move(mismatch_);

    Conditions broken;
    for (const size_t i : mismatch_.broken) broken.push_back(requirements_[i]);
    std::vector<Dim> suspects = SymbolsOf(broken);
    std::erase_if(suspects, [this](Dim symbol) { return !IsGiven(symbol); });
    all_ = Joined(all_, not_empty_);
    for (const Dim symbol : suspects) Move({symbol});
    if (mismatch_.nearest.empty() && suspects.size() > 1) Move(suspects);
    if (!mismatch_.nearest.empty()) return std::move(mismatch_);

    // Other sizes may be tied to those at fault. They come first, so that they stay if they can.
    std::vector<Dim> movable;
    std::ranges::copy_if(symbols_, std::back_inserter(movable),
                         [&](Dim symbol) { return IsGiven(symbol) && std::ranges::count(suspects, symbol) == 0; });
    movable.insert(movable.end(), suspects.begin(), suspects.end());
    if (movable.size() > suspects.size()) Move(movable);
    return std::move(mismatch_);
  }

 private:
  bool IsGiven(Dim symbol) const { return sizes_.contains(AsAtom(symbol)->name); }

  /// Rules out 0 for the symbols whose being 0 excuses a requirement.
  void AvoidEmptyInputs() {
    for (const Dim symbol : symbols_) {
      const auto excused = [empty = Eq(symbol, 0).alternatives[0]](const Condition &condition) {
        return condition.alternatives.size() > 1 && std::ranges::count(condition.alternatives, empty) != 0;
      };
      const bool given_as_empty = IsGiven(symbol) && sizes_.at(AsAtom(symbol)->name) == 0;
      if (given_as_empty || std::ranges::none_of(requirements_, excused)) continue;
      not_empty_.push_back(Ge(symbol, 1));
      if (Contradictory(Joined(requirements_, not_empty_))) not_empty_.pop_back();
    }
  }

  void FindBroken() {
    const Conditions given = Substituted(requirements_, sizes_);
    const Conditions not_empty = Substituted(not_empty_, sizes_);
    for (size_t i = 0; i < given.size(); ++i) {
      if (Contradictory(Joined({given[i]}, not_empty))) mismatch_.broken.push_back(i);
    }
    if (!mismatch_.broken.empty()) return;
    mismatch_.broken = FindConflict(Joined(given, not_empty));
    std::erase_if(mismatch_.broken, [&](size_t i) { return i >= given.size(); });
  }

  /// Looks below and above for values of `moved`, with the other given sizes as they are.
  void Move(const std::vector<Dim> &moved) {
    for (const int64_t step : {-1, 1}) {
      Bindings sizes = sizes_;
      std::vector<Goal> goals;
      for (const Dim symbol : moved) {
        const std::string &name = AsAtom(symbol)->name;
        goals.push_back({symbol, sizes_.at(name), step, moved.size() > 1});
        sizes.erase(name);
      }
      for (const Dim symbol : symbols_) {
        if (!IsGiven(symbol)) goals.push_back({symbol});
      }
      if (!Search(all_).Complete(sizes, goals)) continue;
      std::erase_if(sizes, [this](const auto &size) {
        return !sizes_.contains(size.first) || sizes_.at(size.first) == size.second;
      });
      if (!sizes.empty() && std::ranges::count(mismatch_.nearest, sizes) == 0) mismatch_.nearest.push_back(sizes);
    }
  }

  const Bindings &sizes_;
  const Conditions &requirements_;
  Conditions all_;
  std::vector<Dim> symbols_;
  Conditions not_empty_;
  Mismatch mismatch_;
};

}  // namespace

Mismatch Compare(const Bindings &sizes, const Conditions &requirements, const Conditions &further) {
  return Comparison(sizes, requirements, further).Run();
}

}  // namespace mindspore::symbolic
