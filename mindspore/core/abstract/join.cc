#include "abstract/join.h"

#include <algorithm>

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

AbstractBasePtr JoinTensors(const AbstractTensor &a, const AbstractTensor &b, DimJoin join_dims) {
  if (a.dtype() != b.dtype() && a.dtype() != kTypeUnknown && b.dtype() != kTypeUnknown) ThrowMismatch(a, b);
  const TypeId dtype = a.dtype() != kTypeUnknown ? a.dtype() : b.dtype();
  if (!a.has_rank() || !b.has_rank() || a.dims().size() != b.dims().size()) {
    return std::make_shared<AbstractTensor>(dtype, Shape::UnknownRank());
  }
  DimVector dims(a.dims().begin(), a.dims().end());
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != b.dims()[i]) dims[i] = join_dims(dims[i], b.dims()[i]);
  }
  return std::make_shared<AbstractTensor>(dtype, Shape(std::move(dims)), JoinContents(a, b, join_dims));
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
