#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "symbolic/condition.h"

namespace mindspore::symbolic {

class Knowledge;

/// A condition, and the caller's number for the place that demands it.
struct Requirement {
  Condition condition;
  size_t origin = 0;
};

/// What is known about the symbols of one context at one point of a program.
class Facts {
 public:
  Facts();
  Facts(Facts &&other) noexcept;
  Facts &operator=(Facts &&other) noexcept;
  ~Facts();

  /// A scope that knows what this one does, and keeps what it learns to itself. This one must outlive it, unchanged.
  Facts Branch() const;

  Truth Prove(const Condition &condition) const;
  bool Proves(const Condition &condition) const { return Prove(condition) == Truth::kTrue; }
  /// The same value under these facts, in the simplest form found.
  Dim Simplify(Dim dim) const;
  Interval Range(Dim dim) const;
  /// Loose bounds for where no symbol that is known to be a size exceeds `limit`.
  Interval RangeForSizesUpTo(Dim dim, int64_t limit) const;

  /// Records `condition` as necessary, and uses it from now on. If it cannot hold, changes nothing and returns false.
  [[nodiscard]] bool Require(const Condition &condition);
  /// Like `Require`, for a condition that holds by construction and so needs no check.
  bool Assume(const Condition &condition);
  /// Sets the origin of the conditions that follow.
  void set_origin(size_t origin);
  /// Changes whenever something is learnt.
  size_t version() const;

  /// Goes over the open alternatives again with all that was learnt after them. Returns one that cannot hold, if any.
  std::optional<Requirement> Settle();
  /// Every condition that was required without being provable, as it was given.
  const std::vector<Requirement> &recorded() const;
  /// The conditions on the input symbols, solved for single symbols where possible, without those that others imply.
  std::vector<Requirement> Solved() const;

 private:
  std::unique_ptr<Knowledge> knowledge_;
  std::vector<Requirement> recorded_;
  size_t origin_ = 0;
};

}  // namespace mindspore::symbolic
