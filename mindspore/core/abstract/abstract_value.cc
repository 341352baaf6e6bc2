#include "abstract/abstract_value.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::abstract {
namespace {

template <typename T>
const T &NotNull(const std::shared_ptr<T> &argument) {
  MS_EXCEPTION_IF_NULL(argument);
  return *argument;
}

const Shape &AsShape(const BaseShapePtr &shape) {
  const auto *sizes = NotNull(shape).as<Shape>();
  if (sizes == nullptr) throw ValueError("a tensor cannot have the shape " + shape->ToString());
  return *sizes;
}

/// What `get` gives for each element.
template <typename Get>
auto Each(const AbstractBasePtrList &elements, Get get) {
  std::vector<std::invoke_result_t<Get, const AbstractBasePtr &>> results;
  results.reserve(elements.size());
  for (const AbstractBasePtr &element : elements) results.push_back(std::invoke(get, element));
  return results;
}

}  // namespace

AbstractTensor::AbstractTensor(TypeId dtype, Shape shape, std::optional<Contents> contents)
    : dtype_(dtype), shape_(std::move(shape)), contents_(std::move(contents)) {
  if (!contents_) return;
  if (shape_.IsDynamic() || Product(dims()) != static_cast<int64_t>(contents_->size())) {
    throw ValueError(fmt::format("{} do not fill the shape {}", Counted(contents_->size(), "element"), shape_));
  }
  for (Element &element : *contents_) {
    if (element.is_static()) continue;
    if (contents_context_ == nullptr) contents_context_ = element.numerator.context()->shared_from_this();
    element.numerator = contents_context_->Import(element.numerator);
  }
}

AbstractTensor::AbstractTensor(const TypePtr &element, const ShapeVector &shape)
    : AbstractTensor(NotNull(element).type_id(), Shape(shape)) {}

AbstractTensor::AbstractTensor(const TypePtr &element, const BaseShapePtr &shape)
    : AbstractTensor(NotNull(element).type_id(), AsShape(shape)) {}

AbstractTensor::AbstractTensor(tensor::TensorPtr value)
    : dtype_(NotNull(value).data_type()), shape_(value->shape()), value_(std::move(value)) {
  if (TracksContents(dtype_, value_->ElementsNum())) contents_ = ReadContents(*value_);
}

const AbstractBasePtr &AbstractTensor::Unknown() {
  static const AbstractBasePtr kUnknown = std::make_shared<AbstractTensor>(kTypeUnknown, Shape::UnknownRank());
  return kUnknown;
}

bool AbstractTensor::is_exact() const {
  return dtype_ != kTypeUnknown && has_rank() &&
         (shape_.context() == nullptr || std::ranges::none_of(dims(), &Dim::depends_on_data));
}

AbstractBasePtr AbstractTensor::MapDims(DimMap map) const {
  if (context() == nullptr) return nullptr;
  if (contents_) {
    Contents mapped = *contents_;
    for (Element &element : mapped) element.numerator = map(element.numerator);
    return mapped == *contents_ ? nullptr : std::make_shared<AbstractTensor>(dtype_, shape_, std::move(mapped));
  }
  DimVector mapped;
  for (const Dim dim : dims()) mapped.push_back(dim.is_static() ? dim : map(dim));
  return std::ranges::equal(mapped, dims()) ? nullptr : std::make_shared<AbstractTensor>(dtype_, Shape(mapped));
}

std::string AbstractTensor::ToString() const {
  constexpr size_t kMaxShown = 8;
  if (dtype_ == kTypeUnknown && !has_rank()) return "unknown";
  std::string text = fmt::format("{}{}", DTypeName(dtype_), shape_);
  if (contents_ && !contents_->empty() && contents_->size() <= kMaxShown) {
    text += "{" + JoinText(*contents_, ", ", [](const Element &element) { return element.ToString(); }) + "}";
  }
  return text;
}

AbstractScalar::AbstractScalar(const TypePtr &type) : dtype_(NotNull(type).type_id()) {}

AbstractScalar::AbstractScalar(ScalarPtr value) : dtype_(NotNull(value).type_id()), value_(std::move(value)) {
  if (!kIntegerTypes.contains(dtype_)) return;
  try {
    integer_ = GetValue<int64_t>(value_);
  } catch (const OverflowError &) {
    integer_.reset();  // It is no Dim, but still a valid constant, such as a hash or a seed.
  }
}

AbstractScalar::AbstractScalar(Dim integer)
    : dtype_(kNumberTypeInt64),
      value_(integer.is_static() ? std::make_shared<Int64Imm>(integer.value()) : nullptr),
      integer_(integer),
      context_(symbolic::ContextOf({&integer, 1})) {}

AbstractBasePtr AbstractScalar::MapDims(DimMap map) const {
  if (!integer_ || integer_->is_static()) return nullptr;
  const Dim mapped = map(*integer_);
  return mapped == *integer_ ? nullptr : std::make_shared<AbstractScalar>(mapped);
}

std::string AbstractScalar::ToString() const {
  if (integer_) return integer_->ToString();
  return value_ != nullptr ? value_->ToString() : std::string(DTypeName(dtype_));
}

AbstractSequence::AbstractSequence(AbstractBasePtrList elements) : elements_(std::move(elements)) {
  for (const AbstractBasePtr &element : elements_) MS_EXCEPTION_IF_NULL(element);
}

AbstractBasePtr AbstractSequence::WithElements(AbstractBasePtrList elements) const {
  if (isa<AbstractList>()) return std::make_shared<AbstractList>(std::move(elements));
  return std::make_shared<AbstractTuple>(std::move(elements));
}

TypePtr AbstractSequence::BuildType() const {
  TypePtrList types = Each(elements_, &AbstractBase::BuildType);
  if (isa<AbstractList>()) return std::make_shared<List>(std::move(types));
  return std::make_shared<Tuple>(std::move(types));
}

BaseShapePtr AbstractSequence::BuildShape() const {
  BaseShapePtrList shapes = Each(elements_, &AbstractBase::BuildShape);
  if (isa<AbstractList>()) return std::make_shared<ListShape>(std::move(shapes));
  return std::make_shared<TupleShape>(std::move(shapes));
}

ValuePtr AbstractSequence::BuildValue() const {
  ValuePtrList values = Each(elements_, &AbstractBase::BuildValue);
  if (std::ranges::find(values, kValueAny) != values.end()) return kValueAny;
  if (isa<AbstractList>()) return std::make_shared<ValueList>(std::move(values));
  return std::make_shared<ValueTuple>(std::move(values));
}

symbolic::Context *AbstractSequence::context() const {
  for (const AbstractBasePtr &element : elements_) {
    if (symbolic::Context *found = element->context()) return found;
  }
  return nullptr;
}

AbstractBasePtr AbstractSequence::MapDims(DimMap map) const {
  AbstractBasePtrList mapped = elements_;
  for (AbstractBasePtr &element : mapped) {
    if (AbstractBasePtr changed = element->MapDims(map)) element = std::move(changed);
  }
  return mapped == elements_ ? nullptr : WithElements(std::move(mapped));
}

std::string AbstractSequence::ToString() const {
  const std::string items = JoinText(elements_, ", ", [](const AbstractBasePtr &item) { return item->ToString(); });
  return isa<AbstractList>() ? "[" + items + "]" : "(" + items + ")";
}

}  // namespace mindspore::abstract
