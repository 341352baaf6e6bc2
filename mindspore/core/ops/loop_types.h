#pragma once

#include <span>

#include "abstract/abstract_value.h"
#include "symbolic/facts.h"

namespace mindspore::ops {

/// The types of a loop's state, which are widened until they describe it on every trip.
///
/// Each size is given up at most once, for a fresh symbol, so the search ends.
class LoopTypes {
 public:
  using FreshSize = absl::FunctionRef<Dim()>;

  /// Throws TypeError unless all are tensors.
  explicit LoopTypes(std::span<const AbstractBasePtr> initial);

  const AbstractBasePtrList &types() const { return types_; }
  /// Makes room for `next`, which one trip gives under `facts`. False if there was room. Throws if a dtype or a rank
  /// changes.
  bool Widen(std::span<const AbstractBasePtr> next, const symbolic::Facts &facts, FreshSize fresh);
  /// The types once the loop has ended, where a size that varies is not that of any one trip.
  AbstractBasePtrList AfterLoop(FreshSize fresh) const;

 private:
  bool Varies(Dim size) const { return std::ranges::find(varying_, size) != varying_.end(); }

  AbstractBasePtrList types_;
  DimVector varying_;
};

}  // namespace mindspore::ops
