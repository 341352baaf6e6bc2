#include "ops/loop_types.h"

#include "utils/text.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;

const AbstractTensor &StateTensor(const AbstractBasePtr &type) {
  const auto *tensor = type->as<AbstractTensor>();
  if (tensor == nullptr) throw TypeError(fmt::format("a loop's state must be tensors, but holds {}", *type));
  return *tensor;
}

}  // namespace

LoopTypes::LoopTypes(std::span<const AbstractBasePtr> initial) {
  for (const AbstractBasePtr &type : initial) {
    const AbstractTensor &tensor = StateTensor(type);
    types_.push_back(std::make_shared<AbstractTensor>(tensor.dtype(), *tensor.shape()));
  }
}

bool LoopTypes::Widen(std::span<const AbstractBasePtr> next, const symbolic::Facts &facts, FreshSize fresh) {
  bool widened = false;
  for (size_t i = 0; i < types_.size(); ++i) {
    const AbstractTensor &before = StateTensor(types_[i]);
    const AbstractTensor &after = StateTensor(next[i]);
    const auto change = [&](std::string_view what) {
      return fmt::format("the state must keep its {}, but one trip turns {} into {}", what, before, after);
    };
    if (before.dtype() != after.dtype() && before.dtype() != kTypeUnknown && after.dtype() != kTypeUnknown)
      throw TypeError(change("dtype"));
    if (!before.has_rank()) continue;
    if (after.has_rank() && after.dims().size() != before.dims().size()) throw ValueError(change("rank"));

    DimVector dims(before.dims().begin(), before.dims().end());
    for (size_t axis = 0; after.has_rank() && axis < dims.size(); ++axis) {
      if (Varies(dims[axis]) || facts.Proves(symbolic::Eq(dims[axis], after.dims()[axis]))) continue;
      dims[axis] = varying_.emplace_back(fresh());
    }
    if (after.has_rank() && std::ranges::equal(dims, before.dims())) continue;
    types_[i] = std::make_shared<AbstractTensor>(
      before.dtype(), after.has_rank() ? abstract::Shape(std::move(dims)) : abstract::Shape::UnknownRank());
    widened = true;
  }
  return widened;
}

AbstractBasePtrList LoopTypes::AfterLoop(FreshSize fresh) const {
  AbstractBasePtrList last;
  for (const AbstractBasePtr &type : types_) {
    const AbstractBasePtr renamed = type->MapDims([&](Dim size) { return Varies(size) ? fresh() : size; });
    last.push_back(renamed != nullptr ? renamed : type);
  }
  return last;
}

}  // namespace mindspore::ops
