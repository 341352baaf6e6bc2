#include "abstract/join.h"

#include <algorithm>

#include "abstract/containers.h"
#include "utils/text.h"

namespace mindspore::abstract {
namespace {

[[noreturn]] void ThrowMismatch(const AbstractBase &a, const AbstractBase &b) {
  throw TypeError(fmt::format("{} and {} have no common type", a.ToString(), b.ToString()));
}

std::optional<Contents> JoinContents(const AbstractTensor &a, const AbstractTensor &b, DimJoin join_dims) {
  if (a.contents() == nullptr || b.contents() == nullptr || !std::ranges::equal(a.dims(), b.dims()))
    return std::nullopt;
  Contents joined = *a.contents();
  if (joined == *b.contents()) return joined;
  if (!kIntegerTypes.contains(a.dtype())) return std::nullopt;
  for (size_t i = 0; i < joined.size(); ++i) {
    const Dim other = (*b.contents())[i].numerator;
    if (joined[i].numerator != other) joined[i].numerator = join_dims(joined[i].numerator, other);
  }
  return joined;
}

template <typename T>
TypeId JoinDTypes(const T &a, const T &b) {
  if (a.dtype() != b.dtype() && a.dtype() != kTypeUnknown && b.dtype() != kTypeUnknown) ThrowMismatch(a, b);
  return a.dtype() != kTypeUnknown ? a.dtype() : b.dtype();
}

AbstractBasePtr JoinTensors(const AbstractTensor &a, const AbstractTensor &b, DimJoin join_dims) {
  const TypeId dtype = JoinDTypes(a, b);
  if (!a.has_rank() || !b.has_rank() || a.dims().size() != b.dims().size()) {
    return std::make_shared<AbstractTensor>(dtype, Shape::UnknownRank());
  }
  DimVector dims(a.dims().begin(), a.dims().end());
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != b.dims()[i]) dims[i] = join_dims(dims[i], b.dims()[i]);
  }
  return std::make_shared<AbstractTensor>(dtype, Shape(std::move(dims)), JoinContents(a, b, join_dims));
}

using Sequence = AbstractTensorSequence;

/// The axes that `combine` makes of each pair. What holds for the tensors of one sequence holds for an empty one too.
template <typename Combine>
Sequence::Axes CombineAxes(const Sequence &a, const Sequence &b, Combine combine) {
  Sequence::Axes first = a.length() == 0 ? b.axes() : a.axes();
  const Sequence::Axes second = b.length() == 0 ? first : b.axes();
  if (!first || !second || first->size() != second->size()) return std::nullopt;
  std::ranges::transform(*first, *second, first->begin(), combine);
  return first;
}

AbstractBasePtr JoinSequences(const Sequence &a, const Sequence &b, DimJoin join_dims) {
  const TypeId dtype = JoinDTypes(a, b);
  if (a.items() != nullptr && b.items() != nullptr && a.length() == b.length()) {
    AbstractBasePtrList items = *a.items();
    for (size_t i = 0; i < items.size(); ++i) items[i] = Join(items[i], (*b.items())[i], join_dims);
    return std::make_shared<Sequence>(dtype, std::move(items));
  }
  const auto join = [&](std::optional<Dim> x, std::optional<Dim> y) -> std::optional<Dim> {
    if (!x || !y) return std::nullopt;
    return *x == *y ? *x : join_dims(*x, *y);
  };
  const auto total = [](const Sequence &of, const Sequence::Axis &axis) {
    return of.length() == 0 ? Dim(0) : of.Total(axis);
  };
  const Dim length = a.length() == b.length() ? a.length() : join_dims(a.length(), b.length());
  return std::make_shared<Sequence>(
    dtype, length, CombineAxes(a, b, [&](const Sequence::Axis &x, const Sequence::Axis &y) -> Sequence::Axis {
      if (x.size && y.size) return {.size = join(x.size, y.size)};
      return {.total = join(total(a, x), total(b, y)), .chunk = join(x.chunk, y.chunk)};
    }));
}

/// A value that is no optional counts as one that holds it, since a loop's body may give either.
AbstractOptional AsOptional(const AbstractBasePtr &value) {
  const auto *optional = value->as<AbstractOptional>();
  return optional != nullptr ? *optional : AbstractOptional(value, true);
}

void RequireSameKind(const AbstractOptional &a, const AbstractOptional &b) {
  JoinDTypes(a, b);
  if (IsUnknown(*a.element()) || IsUnknown(*b.element())) return;
  if (a.element()->isa<Sequence>() != b.element()->isa<Sequence>()) ThrowMismatch(a, b);
}

AbstractBasePtr JoinOptionals(const AbstractOptional &a, const AbstractOptional &b, DimJoin join_dims) {
  RequireSameKind(a, b);
  AbstractBasePtr element = a.present() == false   ? b.element()
                            : b.present() == false ? a.element()
                                                   : Join(a.element(), b.element(), join_dims);
  return std::make_shared<AbstractOptional>(std::move(element),
                                            a.present() == b.present() ? a.present() : std::nullopt);
}

AbstractBasePtr JoinContainers(const AbstractBasePtr &a, const AbstractBasePtr &b, DimJoin join_dims) {
  if (IsUnknown(*a) || IsUnknown(*b)) return AbstractTensor::Unknown();
  if (a->isa<AbstractOptional>() || b->isa<AbstractOptional>()) {
    return JoinOptionals(AsOptional(a), AsOptional(b), join_dims);
  }
  if (a->isa<Sequence>() && b->isa<Sequence>()) return JoinSequences(*a->as<Sequence>(), *b->as<Sequence>(), join_dims);
  if (a->isa<AbstractMap>() && a->ToString() == b->ToString()) return a;
  const auto *first = a->as<AbstractMapSequence>();
  const auto *second = b->as<AbstractMapSequence>();
  if (first == nullptr || second == nullptr || first->map().key() != second->map().key()) ThrowMismatch(*a, *b);
  const Dim length =
    first->length() == second->length() ? first->length() : join_dims(first->length(), second->length());
  return std::make_shared<AbstractMapSequence>(first->map().key(), JoinDTypes(*first, *second), length);
}

}  // namespace

AbstractBasePtr Join(const AbstractBasePtr &a, const AbstractBasePtr &b, DimJoin join_dims) {
  MS_EXCEPTION_IF_NULL(a);
  MS_EXCEPTION_IF_NULL(b);
  if (a == b) return a;
  if (a->isa<AbstractTensor>() && b->isa<AbstractTensor>()) {
    return JoinTensors(*a->as<AbstractTensor>(), *b->as<AbstractTensor>(), join_dims);
  }
  if (a == AbstractTensor::Unknown() || b == AbstractTensor::Unknown()) return AbstractTensor::Unknown();
  if (a->isa<AbstractContainer>() || b->isa<AbstractContainer>()) return JoinContainers(a, b, join_dims);
  if (a->BuildType()->type_id() != b->BuildType()->type_id()) ThrowMismatch(*a, *b);

  if (const auto *first = a->as<AbstractSequence>()) {
    const auto &second = *b->as<AbstractSequence>();
    if (first->size() != second.size()) ThrowMismatch(*a, *b);
    AbstractBasePtrList elements;
    for (size_t i = 0; i < first->size(); ++i) elements.push_back(Join((*first)[i], second[i], join_dims));
    return first->WithElements(std::move(elements));
  }
  if (const auto *scalar = a->as<AbstractScalar>()) {
    const std::optional<Dim> &x = scalar->integer();
    const std::optional<Dim> &y = b->as<AbstractScalar>()->integer();
    if (x && y && *x != *y && scalar->dtype() == kNumberTypeInt64) {
      return std::make_shared<AbstractScalar>(join_dims(*x, *y));
    }
    return a->ToString() == b->ToString() ? a : std::make_shared<AbstractScalar>(a->BuildType());
  }
  if (a->BuildValue() != b->BuildValue()) ThrowMismatch(*a, *b);
  return a;
}

AbstractBasePtr Join(const AbstractBasePtr &a, const AbstractBasePtr &b) {
  MS_EXCEPTION_IF_NULL(a);
  MS_EXCEPTION_IF_NULL(b);
  symbolic::Context *existing = a->context() != nullptr ? a->context() : b->context();
  const symbolic::ContextPtr context = existing != nullptr ? existing->shared_from_this() : symbolic::Context::Create();
  return Join(Import(a, *context), Import(b, *context),
              [&](Dim x, Dim y) { return context->Fresh(Hull(x.range(), y.range())); });
}

AbstractBasePtr Import(const AbstractBasePtr &value, symbolic::Context &context) {
  AbstractBasePtr imported = value->MapDims([&](Dim dim) { return context.Import(dim); });
  return imported != nullptr ? imported : value;
}

}  // namespace mindspore::abstract
