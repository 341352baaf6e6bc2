#pragma once

#include <span>

#include "ops/inference.h"

namespace mindspore::ops {

/// A guess at a loop's state as formulas of the trip counter, which is widened until induction proves it.
class LoopInvariant {
 public:
  /// Starts from `state`, which the loop has when `counter` is `start`.
  LoopInvariant(Inference &op, Dim counter, int64_t start, const AbstractBasePtrList &state);

  const AbstractBasePtrList &types() const { return types_; }
  /// Whether some size is taken to grow by a fixed amount.
  bool extrapolates() const { return extrapolates_; }
  /// Whether a size or a rank has been given up.
  bool is_vague() const;

  /// Guesses that each trip changes the sizes as the first did, which gave `next` under `facts`.
  void Extrapolate(std::span<const AbstractBasePtr> next, const symbolic::Facts &facts);
  /// Makes room for `next`, which a trip from `types()` gives under `facts`. False if there was room.
  bool Widen(std::span<const AbstractBasePtr> next, const symbolic::Facts &facts);
  /// Keeps only the dtypes.
  void GiveUp();

  /// The state after this many trips. `keep` says whether a formula may be used.
  AbstractBasePtrList After(Dim trips, absl::FunctionRef<bool(Dim)> keep) const;

 private:
  bool Varies(Dim size) const { return std::ranges::find(varying_, size) != varying_.end(); }
  Dim NewVarying(bool is_size);

  Inference *op_;
  Dim counter_;
  int64_t start_;
  AbstractBasePtrList types_;
  /// Each stands in one place, for any value within its range.
  DimVector varying_;
  bool extrapolates_ = false;
};

/// `abstract::Join` for one value of a loop's state, before and after a trip.
AbstractBasePtr JoinState(const AbstractBasePtr &before, const AbstractBasePtr &after,
                          absl::FunctionRef<Dim(Dim, Dim)> join_dims);

}  // namespace mindspore::ops
