// The rule of Reshape, whose target may hold a -1 and, in ONNX, zeros that copy a size.

#include <algorithm>

#include "ops/rules/common.h"
#include "symbolic/domain.h"

namespace mindspore::ops {
namespace {

DimVector Without(DimVector dims, size_t axis) {
  dims.erase(dims.begin() + axis);
  return dims;
}

/// Removes the sizes that occur in both lists, and gives them. Multiplying only what is left keeps formulas short.
DimVector CancelCommon(DimVector &a, DimVector &b) {
  DimVector common;
  for (size_t i = a.size(); i-- > 0;) {
    auto *match = std::ranges::find(b, a[i]);
    if (match == b.end()) continue;
    common.push_back(a[i]);
    b.erase(match);
    a.erase(a.begin() + i);
  }
  return common;
}

class Reshaper {
 public:
  Reshaper(Inference &op, DimVector target)
      : op_(op),
        input_(op.CopyDims(0)),
        target_(std::move(target)),
        dims_(target_),
        zero_copies_(op.op().HasAttr("allowzero") && !op.Flag("allowzero")) {
    for (Dim &dim : input_) dim = op.Simplify(dim);
  }

  DimVector Run() && {
    FindDerivedAxis();
    const IntVector maybe_derived = EntriesThatMayBeMinusOne();
    if (zero_copies_) ResolveZeros();
    if (!maybe_derived.empty()) {
      ResolveMinusOnes(maybe_derived);
    } else if (derived_) {
      dims_[*derived_] = DerivedSize(Without(dims_, *derived_));
    } else if (op_.HasRank(0) && !(may_copy_ && Product(nominal_) == Product(input_))) {
      RequireSameCount(dims_);
    }
    return std::move(dims_);
  }

 private:
  void FindDerivedAxis() {
    for (size_t i = 0; i < target_.size(); ++i) {
      if (target_[i] != -1) continue;
      op_.Check(!derived_, "the shape {} has more than one -1", Listed{target_});
      derived_ = i;
    }
  }

  /// Checks the other entries, and leaves each at what it means if it is not -1.
  IntVector EntriesThatMayBeMinusOne() {
    IntVector axes;
    for (size_t i = 0; i < target_.size(); ++i) {
      if (i == derived_) continue;
      op_.Require(Ge(target_[i], derived_ ? 0 : -1), "the shape {} has the negative size {}", Listed{target_},
                  target_[i]);
      // What was just required cannot always be proved again, so a written -1 settles it.
      if (derived_ || op_.Proves(Ge(target_[i], 0))) continue;
      axes.push_back(static_cast<int64_t>(i));
      dims_[i] = Max(target_[i], 0);
    }
    return axes;
  }

  void ResolveZeros() {
    IntVector open;
    nominal_ = dims_;
    for (size_t i = 0; i < target_.size(); ++i) {
      const Dim entry = target_[i];
      if (i == derived_ || (i < input_.size() && entry == input_[i]) || op_.Proves(Ne(entry, 0))) continue;
      if (!op_.HasRank(0)) {
        dims_[i] = op_.Fresh();
      } else if (i >= input_.size()) {
        op_.Require(Ne(entry, 0), "the 0 on axis {} of {} copies an axis that x does not have", i, Listed{target_});
      } else if (entry == 0) {
        dims_[i] = nominal_[i] = input_[i];
      } else if (WhereCopied(i)) {
        dims_[i] = entry.depends_on_data() ? op_.Fresh() : dims_[i] + input_[i] * (1 - Min(Max(entry, -entry), 1));
        open.push_back(static_cast<int64_t>(i));
      }
    }
    for (const int64_t i : open) {
      if (CopyBreaksCount(i)) {
        dims_[i] = nominal_[i];
      } else {
        may_copy_ = true;
      }
    }
  }

  /// The facts under which entry `i` is 0 and copies a size that is not; nothing if that cannot happen.
  std::optional<symbolic::Facts> WhereCopied(size_t i) const {
    symbolic::Facts facts = op_.facts().Branch();
    if (!facts.Assume(Ge(input_[i], 1)) || !facts.Assume(Eq(target_[i], 0))) return std::nullopt;
    return facts;
  }

  /// If x is empty whenever entry `i` is 0, a copy needs another size to be 0. Requires that, and says if none can be.
  bool CopyBreaksCount(size_t i) {
    const std::optional<symbolic::Facts> copied = WhereCopied(i);
    if (!copied) return true;
    const Dim count = Product(input_);
    if (derived_ || (!ExactDiv(count, target_[i]) && !copied->Proves(Eq(count, 0)))) return false;
    Condition valid = Ne(target_[i], 0) || Eq(input_[i], 0);
    const size_t without_copy = valid.alternatives.size();
    for (const Dim other : Without(dims_, i)) {
      if (!copied->Proves(Ge(other, 1))) valid = valid || Eq(other, 0);
    }
    op_.Require(valid, "the 0 on axis {} of {} copies a size, but x has no elements", i, Listed{target_});
    return valid.alternatives.size() == without_copy;
  }

  /// Entries that are formulas may be -1 for some sizes. With one such entry the result is still a formula.
  void ResolveMinusOnes(const IntVector &axes) {
    const size_t i = axes[0];
    symbolic::Facts derived = op_.facts().Branch();
    const Dim others = Product(Without(dims_, i));
    const bool exact = axes.size() == 1 && op_.HasRank(0) && !target_[i].depends_on_data();
    if (exact && (!derived.Assume(Eq(target_[i], -1)) || !derived.Assume(Ge(others, 1)))) {
      op_.Require(Ge(target_[i], 0), "the -1 in {} is ambiguous beside a 0", Listed{target_});
    } else if (exact) {
      // The quotient must have a value also for the sizes that multiply it by 0.
      const Dim quotient = FloorDiv(Product(input_), Max(others, 1));
      const Dim shorter = derived.Simplify(quotient);
      dims_[i] +=
        Max(-target_[i], 0) * (symbolic::IsDefined(shorter, op_.facts(), {&quotient, 1}) ? shorter : quotient);
    } else {
      for (const int64_t axis : axes) dims_[axis] = op_.Fresh();
    }
    if (op_.HasRank(0)) RequireSameCount(dims_);
  }

  Dim DerivedSize(DimVector others) {
    for (const Dim size : others) {
      op_.Require(Ge(size, 1), "the -1 in {} is ambiguous, because another size is 0", Listed{target_});
    }
    if (!op_.HasRank(0)) return op_.Fresh();
    DimVector factors = input_;
    CancelCommon(factors, others);
    const Dim count = op_.Simplify(Product(factors));
    const Dim divisor = op_.Simplify(Product(others));
    if (const std::optional<Dim> quotient = ExactDiv(count, divisor)) return *quotient;
    if (!op_.facts().Require(Eq(Mod(count, divisor), 0))) {
      op_.Fail("x has {} elements, which the other sizes of {} do not divide", Product(input_), Listed{target_});
    }
    return FloorDiv(count, divisor);
  }

  void RequireSameCount(const DimVector &result) {
    DimVector have = input_;
    DimVector want = result;
    const DimVector common = CancelCommon(have, want);
    const Dim a = Product(have);
    const Dim b = Product(want);
    if (a == b) return;
    Condition equal = Eq(a, b);
    Condition empty;
    for (const Dim size : common) empty = empty || Eq(size, 0);
    // Shapes that fit only because a shared axis might be empty are a mistake, not a requirement that it is.
    const bool only_if_empty = op_.facts().Prove(equal) == Truth::kFalse && !op_.Proves(empty);
    if (only_if_empty || !op_.facts().Require(equal || empty)) {
      op_.Fail("x has {} elements, but the shape {} has {}", Product(input_), Listed{result}, Product(result));
    }
  }

  Inference &op_;
  DimVector input_;
  const DimVector target_;
  DimVector dims_;
  /// The result if no entry that is a formula turns out to be 0.
  DimVector nominal_;
  const bool zero_copies_;
  bool may_copy_ = false;
  std::optional<size_t> derived_;
};

}  // namespace

void InferReshape(Inference &op) {
  std::optional<DimVector> target = op.Sizes(1);
  if (!target) return;
  abstract::CheckRank(target->size());
  op.SetShape(Reshaper(op, std::move(*target)).Run());
}

void InferBitCast(Inference &op) {
  const TypeId from = op.DType(0);
  const auto to = op.Attr<TypeId>("to");
  op.SetDType(0, to);
  if (from != kTypeUnknown && DTypeBits(from) != DTypeBits(to)) {
    throw TypeError(
      fmt::format("{} has {} bits, but {} has {}", DTypeName(from), DTypeBits(from), DTypeName(to), DTypeBits(to)));
  }
  op.CopyShape(0, 0);
}

}  // namespace mindspore::ops
