#include "runtime/container_inputs.h"

#include "runtime/containers.h"
#include "utils/text.h"

namespace mindspore::runtime {
namespace {

using abstract::AbstractOptional;
using abstract::AbstractTensor;
using abstract::AbstractTensorSequence;
using kernels::Array;

const abstract::AbstractBase &WithoutOptional(const abstract::AbstractBase &type) {
  const auto *optional = type.as<AbstractOptional>();
  return optional != nullptr ? *optional->element() : type;
}

bool HasShape(const Array &tensor, const AbstractTensorSequence::Axes &axes, const symbolic::Bindings &sizes) {
  return !axes || std::ranges::equal(*axes, tensor.shape(), [&](const auto &axis, int64_t size) {
    return !axis.size || axis.size->Evaluate(sizes) == size;
  });
}

}  // namespace

bool IsRunnableContainer(const abstract::AbstractBase &type) {
  const auto *container = type.as<abstract::AbstractContainer>();
  return container != nullptr && container->dtype() != kTypeUnknown;
}

void RevealSizes(const abstract::AbstractBase &type, const Array &value, symbolic::Bindings &sizes) {
  const auto reveal = [&](Dim dim, int64_t size) {
    if (dim.is_symbol()) sizes.emplace(dim.ToString(), size);
  };
  if (const auto *sequence = WithoutOptional(type).as<AbstractTensorSequence>()) {
    const Sequence *given = Sequence::Of(value);
    if (given == nullptr) return;
    reveal(sequence->length(), given->length());
    const AbstractTensorSequence::Axes axes = sequence->axes();
    if (given->length() == 0 || !axes || axes->size() != given->tensors()[0].rank()) return;
    for (size_t i = 0; i < axes->size(); ++i) reveal((*axes)[i].size.value_or(0), given->tensors()[0].shape()[i]);
  } else if (const auto *tensor = WithoutOptional(type).as<AbstractTensor>();
             tensor != nullptr && !IsEmptyOptional(value) && tensor->dims().size() == value.rank()) {
    for (size_t i = 0; i < value.rank(); ++i) reveal(tensor->dims()[i], value.shape()[i]);
  }
}

void CheckContainer(std::string_view what, const abstract::AbstractBase &type, const Array &value,
                    const symbolic::Bindings &sizes) {
  if (IsEmptyOptional(value) && type.isa<AbstractOptional>()) return;
  const auto mismatch = [&](std::string_view found) { return fmt::format("{} must be {}, but {}", what, type, found); };
  const TypeId dtype = type.as<abstract::AbstractContainer>()->dtype();
  if (const auto *tensor = WithoutOptional(type).as<AbstractTensor>()) {
    if (value.dtype() != dtype) throw TypeError(mismatch("is " + ValueText(value)));
    if (HasShape(value, AbstractTensorSequence::AxesLike(*tensor), sizes)) return;
    throw ValueError(mismatch("is " + ValueText(value)));
  }
  if (const auto *map = type.as<abstract::AbstractMap>()) {
    const Maps *given = Maps::Of(value);
    if (given != nullptr && !given->is_sequence() && given->keys.dtype() == map->key() &&
        given->values.dtype() == dtype)
      return;
    throw TypeError(mismatch("is " + ValueText(value)));
  }
  if (type.isa<abstract::AbstractMapSequence>()) throw TypeError(mismatch("no operator takes a sequence of maps"));
  const auto &sequence = *WithoutOptional(type).as<AbstractTensorSequence>();
  const Sequence *given = Sequence::Of(value);
  if (given == nullptr) throw TypeError(mismatch("is " + ValueText(value)));
  if (sequence.length().Evaluate(sizes) != given->length()) throw ValueError(mismatch("is " + ValueText(value)));
  const AbstractTensorSequence::Axes axes = sequence.axes();
  for (const Array &tensor : given->tensors()) {
    if (tensor.dtype() != dtype) throw TypeError(mismatch("holds " + ValueText(tensor)));
    if (!HasShape(tensor, axes, sizes)) throw ValueError(mismatch("holds " + ValueText(tensor)));
  }
}

}  // namespace mindspore::runtime
