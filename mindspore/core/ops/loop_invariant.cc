#include "ops/loop_invariant.h"

#include "abstract/containers.h"
#include "symbolic/induction.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractOptional;
using abstract::AbstractTensor;
using Sequence = abstract::AbstractTensorSequence;

AbstractBasePtr Mapped(const AbstractBasePtr &type, abstract::DimMap map) {
  AbstractBasePtr mapped = type->MapDims(map);
  return mapped != nullptr ? mapped : type;
}

DimVector DimsIn(const AbstractBasePtr &type) {
  DimVector dims;
  type->MapDims([&](Dim dim) { return dims.emplace_back(dim); });
  return dims;
}

/// The type with no more than what `SameKnowledge` compares.
AbstractBasePtr Plain(const AbstractBasePtr &type) {
  if (const auto *sequence = type->as<Sequence>(); sequence != nullptr && sequence->items() != nullptr) {
    AbstractBasePtrList items = *sequence->items();
    std::ranges::transform(items, items.begin(), Plain);
    return std::make_shared<Sequence>(sequence->dtype(), std::move(items));
  }
  if (const auto *optional = type->as<AbstractOptional>()) {
    return std::make_shared<AbstractOptional>(Plain(optional->element()), optional->present());
  }
  if (type->isa<abstract::AbstractSequence>()) {
    throw TypeError(fmt::format("a loop's state must be tensors, sequences or optionals, but holds {}", *type));
  }
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr || type == AbstractTensor::Unknown()) return type;
  const Contents *contents = tensor->contents();
  return std::make_shared<AbstractTensor>(tensor->dtype(), *tensor->shape(),
                                          contents != nullptr ? std::optional(*contents) : std::nullopt);
}

bool SameKnowledge(const AbstractBasePtr &a, const AbstractBasePtr &b) {
  if (a->ToString() != b->ToString()) return false;
  if (const auto *optional = a->as<AbstractOptional>()) {
    return SameKnowledge(optional->element(), b->as<AbstractOptional>()->element());
  }
  if (const auto *first = a->as<Sequence>()) {
    const Sequence &second = *b->as<Sequence>();
    if (first->items() == nullptr || second.items() == nullptr) {
      return first->items() == second.items() && first->axes() == second.axes();
    }
    return std::ranges::equal(*first->items(), *second.items(), SameKnowledge);
  }
  // The text leaves out the elements of all but the smallest tensors.
  const Contents *x = a->isa<AbstractTensor>() ? a->as<AbstractTensor>()->contents() : nullptr;
  const Contents *y = b->isa<AbstractTensor>() ? b->as<AbstractTensor>()->contents() : nullptr;
  return x != nullptr && y != nullptr ? *x == *y : x == y;
}

bool ProvesEqual(const symbolic::Facts &facts, Dim a, Dim b) {
  try {
    return facts.Proves(Eq(a, b));
  } catch (const OverflowError &) {
    return false;
  }
}

bool IsSize(const symbolic::Facts &facts, Dim dim) { return facts.Range(dim).lo >= 0; }

}  // namespace

AbstractBasePtr JoinState(const AbstractBasePtr &before, const AbstractBasePtr &after,
                          absl::FunctionRef<Dim(Dim, Dim)> join_dims) {
  try {
    return Plain(abstract::Join(before, after, join_dims));
  } catch (const TypeError &) {
    throw TypeError(fmt::format("the state must keep its dtype, but one trip turns {} into {}", *before, *after));
  }
}

LoopInvariant::LoopInvariant(Inference &op, Dim counter, int64_t start, const AbstractBasePtrList &state)
    : op_(&op), counter_(counter), start_(start), types_(state.size()) {
  std::ranges::transform(state, types_.begin(), Plain);
}

bool LoopInvariant::is_vague() const {
  return std::ranges::any_of(types_, [this](const AbstractBasePtr &type) {
    const auto *tensor = type->as<AbstractTensor>();
    return (tensor != nullptr && !tensor->has_rank()) ||
           std::ranges::any_of(DimsIn(type), [this](Dim dim) { return Varies(dim); });
  });
}

Dim LoopInvariant::NewVarying(bool is_size) { return varying_.emplace_back(is_size ? op_->Fresh() : op_->Fresh({})); }

void LoopInvariant::Extrapolate(std::span<const AbstractBasePtr> next, const symbolic::Facts &facts) {
  // Beyond this a number is a marker, such as the end of a slice, whose multiples would overflow.
  constexpr int64_t kMaxStep = int64_t{1} << 31;
  for (size_t i = 0; i < types_.size(); ++i) {
    types_[i] = JoinState(types_[i], next[i], [&](Dim before, Dim after) {
      if (ProvesEqual(facts, before, after)) return before;
      const auto is_marker = [](Dim dim) { return dim.range().lo > kMaxStep || dim.range().hi < -kMaxStep; };
      if (is_marker(before) || is_marker(after)) return NewVarying(false);
      extrapolates_ = true;
      return before + (after - before) * (counter_ - start_);
    });
  }
}

bool LoopInvariant::Widen(std::span<const AbstractBasePtr> next, const symbolic::Facts &facts) {
  const auto shifted = [this](const AbstractBasePtr &type, int64_t by) {
    return Mapped(type, [&](Dim dim) { return Substitute(dim, counter_, counter_ + by); });
  };
  const DimVector known = varying_;
  bool widened = false;
  for (size_t i = 0; i < types_.size(); ++i) {
    const AbstractBasePtr expected = shifted(types_[i], 1);
    const AbstractBasePtr joined = JoinState(expected, next[i], [&](Dim guess, Dim found) {
      if (Varies(guess)) return guess.range().lo < 0 || IsSize(facts, found) ? guess : NewVarying(false);
      if (ProvesEqual(facts, guess, found)) return guess;
      return NewVarying(IsSize(op_->facts(), Substitute(guess, counter_, start_ - 1)) && IsSize(facts, found));
    });
    if (SameKnowledge(joined, expected)) continue;
    // Joining an empty container takes sizes from the other one. A varying size must not come to stand in two places.
    const DimVector own = DimsIn(expected);
    const auto is_borrowed = [&](Dim dim) {
      if (Varies(dim)) return std::ranges::find(own, dim) == own.end() && std::ranges::find(known, dim) != known.end();
      return std::ranges::any_of(dim.Symbols(), [this](Dim symbol) { return Varies(symbol); });
    };
    types_[i] = shifted(Mapped(joined, [&](Dim dim) { return is_borrowed(dim) ? NewVarying(false) : dim; }), -1);
    widened = true;
  }
  return widened;
}

void LoopInvariant::GiveUp() {
  for (AbstractBasePtr &type : types_) {
    if (const auto *tensor = type->as<AbstractTensor>()) {
      type = std::make_shared<AbstractTensor>(tensor->dtype(), abstract::Shape::UnknownRank());
    } else if (const auto *sequence = type->as<Sequence>()) {
      type = std::make_shared<Sequence>(sequence->dtype(), NewVarying(true), std::nullopt);
    } else {
      type = AbstractTensor::Unknown();
    }
  }
  extrapolates_ = false;
}

AbstractBasePtrList LoopInvariant::After(Dim trips, absl::FunctionRef<bool(Dim)> keep) const {
  AbstractBasePtrList last;
  last.reserve(types_.size());
  for (const AbstractBasePtr &type : types_) {
    last.push_back(Mapped(type, [&](Dim dim) {
      if (Varies(dim)) return op_->Fresh(dim.range());
      if (!Mentions(dim, counter_)) return dim;
      const Dim value = op_->Simplify(Substitute(dim, counter_, trips));
      return keep(value) ? value : op_->Fresh(op_->facts().Range(value));
    }));
  }
  return last;
}

}  // namespace mindspore::ops
