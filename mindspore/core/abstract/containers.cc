#include "abstract/containers.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::abstract {
namespace {

using Axes = AbstractTensorSequence::Axes;
using Axis = AbstractTensorSequence::Axis;

const AbstractTensor &ItemOf(const AbstractBasePtr &item) {
  MS_EXCEPTION_IF_NULL(item);
  const auto *tensor = item->as<AbstractTensor>();
  if (tensor == nullptr) throw TypeError(fmt::format("a sequence holds tensors, and cannot hold {}", *item));
  return *tensor;
}

Axes AxesOf(const AbstractBasePtrList &items) {
  if (items.empty()) return std::nullopt;
  Axes axes = AbstractTensorSequence::AxesLike(ItemOf(items[0]));
  if (!axes) return axes;
  for (const AbstractBasePtr &item : items) {
    const AbstractTensor &tensor = ItemOf(item);
    if (!tensor.has_rank() || tensor.dims().size() != axes->size()) return std::nullopt;
    for (size_t i = 0; i < axes->size(); ++i) {
      if ((*axes)[i].size != tensor.dims()[i]) (*axes)[i].size.reset();
    }
  }
  for (size_t i = 0; i < axes->size(); ++i) {
    if ((*axes)[i].size) continue;
    Dim total = 0;
    for (const AbstractBasePtr &item : items) total += ItemOf(item).dims()[i];
    (*axes)[i].total = total;
  }
  return axes;
}

void MapFormulas(Dim &length, Axes &axes, DimMap map) {
  if (!length.is_static()) length = map(length);
  if (!axes) return;
  for (Axis &axis : *axes) {
    for (std::optional<Dim> *dim : {&axis.size, &axis.total, &axis.chunk}) {
      if (*dim && !(*dim)->is_static()) *dim = map(**dim);
    }
  }
}

bool IsExact(const AbstractBasePtr &value) {
  const auto *tensor = value->as<AbstractTensor>();
  return tensor != nullptr ? tensor->is_exact() : value->as<AbstractContainer>()->is_exact();
}

}  // namespace

AbstractTensorSequence::AbstractTensorSequence(TypeId dtype, AbstractBasePtrList items)
    : dtype_(dtype), length_(std::ssize(items)) {
  for (const AbstractBasePtr &item : items) {
    symbolic::Context *found = ItemOf(item).context();
    if (context_ == nullptr && found != nullptr) context_ = found->shared_from_this();
  }
  if (items.size() > kMaxItems) {
    axes_ = AxesOf(items);
  } else {
    items_ = std::move(items);
  }
}

AbstractTensorSequence::AbstractTensorSequence(TypeId dtype, Dim length, Axes axes)
    : dtype_(dtype), length_(length), axes_(std::move(axes)) {
  MapFormulas(length_, axes_, [this](Dim dim) {
    if (context_ == nullptr) context_ = dim.context()->shared_from_this();
    return context_->Import(dim);
  });
}

Axes AbstractTensorSequence::AxesLike(const AbstractTensor &tensor) {
  if (!tensor.has_rank()) return std::nullopt;
  std::vector<Axis> axes;
  axes.reserve(tensor.dims().size());
  for (const Dim size : tensor.dims()) axes.push_back({.size = size});
  return axes;
}

Axes AbstractTensorSequence::axes() const { return items_ ? AxesOf(*items_) : axes_; }

AbstractTensorPtr AbstractTensorSequence::AnyItem(FreshSize fresh) const {
  const Axes known = axes();
  if (!known) return std::make_shared<AbstractTensor>(dtype_, Shape::UnknownRank());
  DimVector dims;
  for (const Axis &axis : *known) dims.push_back(axis.size ? *axis.size : fresh());
  return std::make_shared<AbstractTensor>(dtype_, Shape(std::move(dims)));
}

bool AbstractTensorSequence::is_exact() const {
  if (dtype_ == kTypeUnknown) return false;
  if (items_) return std::ranges::all_of(*items_, IsExact);
  const auto is_formula = [](const std::optional<Dim> &dim) { return dim && !dim->depends_on_data(); };
  return !length_.depends_on_data() && axes_ && std::ranges::all_of(*axes_, [&](const Axis &axis) {
    return is_formula(axis.size) || (is_formula(axis.total) && is_formula(axis.chunk));
  });
}

AbstractBasePtr AbstractTensorSequence::MapDims(DimMap map) const {
  if (context_ == nullptr) return nullptr;
  if (items_) {
    AbstractBasePtrList mapped = *items_;
    for (AbstractBasePtr &item : mapped) {
      if (AbstractBasePtr changed = item->MapDims(map)) item = std::move(changed);
    }
    return mapped == *items_ ? nullptr : std::make_shared<AbstractTensorSequence>(dtype_, std::move(mapped));
  }
  Dim length = length_;
  Axes axes = axes_;
  MapFormulas(length, axes, map);
  if (length == length_ && axes == axes_) return nullptr;
  return std::make_shared<AbstractTensorSequence>(dtype_, length, std::move(axes));
}

std::string AbstractTensorSequence::ToString() const {
  constexpr size_t kMaxShown = 8;
  if (items_ && !items_->empty() && items_->size() <= kMaxShown) {
    return "sequence(" + JoinText(*items_, ", ", [](const AbstractBasePtr &item) { return item->ToString(); }) + ")";
  }
  const Axes known = axes();
  const auto spell = [](const Axis &axis) { return axis.size ? axis.size->ToString() : "?"; };
  return fmt::format("sequence({} of {}[{}])", length_, DTypeName(dtype_),
                     known ? JoinText(*known, ", ", spell) : "...");
}

AbstractOptional::AbstractOptional(AbstractBasePtr element, std::optional<bool> present)
    : element_(std::move(element)), present_(present) {
  MS_EXCEPTION_IF_NULL(element_);
  if (!element_->isa<AbstractTensor>() && !element_->isa<AbstractTensorSequence>()) {
    throw TypeError(fmt::format("an optional holds a tensor or a sequence, and cannot hold {}", *element_));
  }
}

TypeId AbstractOptional::dtype() const {
  const auto *tensor = element_->as<AbstractTensor>();
  return tensor != nullptr ? tensor->dtype() : element_->as<AbstractContainer>()->dtype();
}

bool AbstractOptional::is_exact() const { return present_ == false || IsExact(element_); }

AbstractBasePtr AbstractOptional::MapDims(DimMap map) const {
  AbstractBasePtr mapped = element_->MapDims(map);
  return mapped != nullptr ? std::make_shared<AbstractOptional>(std::move(mapped), present_) : nullptr;
}

std::string AbstractOptional::ToString() const {
  return fmt::format("{}optional({})", present_ == false ? "empty " : "", *element_);
}

std::string AbstractMap::ToString() const { return fmt::format("map({} to {})", DTypeName(key_), DTypeName(dtype_)); }

AbstractBasePtr AbstractMapSequence::MapDims(DimMap map) const {
  const Dim length = length_.is_static() ? length_ : map(length_);
  return length == length_ ? nullptr : std::make_shared<AbstractMapSequence>(map_.key(), dtype(), length);
}

std::string AbstractMapSequence::ToString() const { return fmt::format("sequence({} of {})", length_, map_); }

bool IsUnknown(const AbstractBase &value) {
  const auto *tensor = value.as<AbstractTensor>();
  return tensor != nullptr && tensor->dtype() == kTypeUnknown && !tensor->has_rank();
}

}  // namespace mindspore::abstract
