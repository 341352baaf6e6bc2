#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "abstract/contents.h"
#include "abstract/dshape.h"
#include "ir/value.h"

namespace mindspore {

namespace abstract {

using AbstractBasePtrList = std::vector<AbstractBasePtr>;
using DimMap = absl::FunctionRef<Dim(Dim)>;
struct Extremes;

/// What inference knows about a value. Immutable, so nodes share them freely.
class AbstractBase : public Base {
 public:
  virtual TypePtr BuildType() const = 0;
  virtual BaseShapePtr BuildShape() const { return std::make_shared<NoShape>(); }
  /// The value itself if it is a known constant, else `kValueAny`.
  virtual ValuePtr BuildValue() const { return kValueAny; }

  /// The context of the first formula in it; null if there is none.
  virtual symbolic::Context *context() const { return nullptr; }
  /// A copy with every formula replaced by an equal one, or null if `map` changes none.
  virtual AbstractBasePtr MapDims(DimMap /*map*/) const { return nullptr; }
};

class AbstractTensor final : public AbstractBase {
 public:
  /// `kTypeUnknown` stands for a value of which not even the dtype is known. Contents need a static shape.
  AbstractTensor(TypeId dtype, Shape shape, std::optional<Contents> contents = std::nullopt);
  AbstractTensor(const TypePtr &element, const ShapeVector &shape);
  AbstractTensor(const TypePtr &element, const BaseShapePtr &shape);
  /// Keeps `value`, and reads its contents if it is small.
  explicit AbstractTensor(tensor::TensorPtr value);
  /// A value about which nothing is known.
  static const AbstractBasePtr &Unknown();

  TypeId dtype() const { return dtype_; }
  bool has_rank() const { return shape_.has_rank(); }
  DimSpan dims() const { return shape_.dims(); }
  ShapePtr shape() const { return std::make_shared<Shape>(shape_); }
  /// Null if the elements are not known.
  const Contents *contents() const { return contents_ ? &*contents_ : nullptr; }
  /// Private to the project: how far the elements of an index tensor reach, or null.
  const Extremes *extremes() const { return extremes_.get(); }
  void set_extremes(std::shared_ptr<const Extremes> extremes) { extremes_ = std::move(extremes); }
  /// The constant that this describes, or null.
  const tensor::TensorPtr &value() const { return value_; }
  /// Whether the dtype is known and every size is a formula of the input sizes.
  bool is_exact() const;

  TypePtr BuildType() const override { return std::make_shared<TensorType>(TypeIdToType(dtype_)); }
  BaseShapePtr BuildShape() const override { return shape(); }
  ValuePtr BuildValue() const override { return value_ != nullptr ? value_ : kValueAny; }
  symbolic::Context *context() const override { return contents_ ? contents_context_.get() : shape_.context().get(); }
  AbstractBasePtr MapDims(DimMap map) const override;
  /// `float32[batch, 3]`, or with contents `int64[2]{batch, 3}`.
  std::string ToString() const override;

 private:
  TypeId dtype_;
  Shape shape_;
  std::optional<Contents> contents_;
  symbolic::ContextPtr contents_context_;
  tensor::TensorPtr value_;
  std::shared_ptr<const Extremes> extremes_;
};
using AbstractTensorPtr = std::shared_ptr<AbstractTensor>;

class AbstractScalar final : public AbstractBase {
 public:
  /// A scalar of unknown value.
  explicit AbstractScalar(const TypePtr &type);
  explicit AbstractScalar(ScalarPtr value);
  /// An int64, which may be a formula.
  explicit AbstractScalar(Dim integer);

  TypeId dtype() const { return dtype_; }
  /// The value of a known integer.
  const std::optional<Dim> &integer() const { return integer_; }

  TypePtr BuildType() const override { return TypeIdToType(dtype_); }
  ValuePtr BuildValue() const override { return value_ != nullptr ? value_ : kValueAny; }
  symbolic::Context *context() const override { return context_.get(); }
  AbstractBasePtr MapDims(DimMap map) const override;
  std::string ToString() const override;

 private:
  TypeId dtype_;
  ScalarPtr value_;
  std::optional<Dim> integer_;
  symbolic::ContextPtr context_;
};
using AbstractScalarPtr = std::shared_ptr<AbstractScalar>;

class AbstractSequence : public AbstractBase {
 public:
  explicit AbstractSequence(AbstractBasePtrList elements);

  const AbstractBasePtrList &elements() const { return elements_; }
  size_t size() const { return elements_.size(); }
  const AbstractBasePtr &operator[](size_t i) const { return elements_.at(i); }
  /// A tuple or a list, as this one is, of other elements.
  AbstractBasePtr WithElements(AbstractBasePtrList elements) const;

  TypePtr BuildType() const override;
  BaseShapePtr BuildShape() const override;
  ValuePtr BuildValue() const override;
  symbolic::Context *context() const override;
  AbstractBasePtr MapDims(DimMap map) const override;
  std::string ToString() const override;

 private:
  AbstractBasePtrList elements_;
};
using AbstractSequencePtr = std::shared_ptr<AbstractSequence>;

class AbstractTuple final : public AbstractSequence {
 public:
  using AbstractSequence::AbstractSequence;
};
using AbstractTuplePtr = std::shared_ptr<AbstractTuple>;

class AbstractList final : public AbstractSequence {
 public:
  using AbstractSequence::AbstractSequence;
};
using AbstractListPtr = std::shared_ptr<AbstractList>;

/// A value that has no parts for inference to reason about.
template <TypeId kId>
class AbstractOpaque final : public AbstractBase {
 public:
  explicit AbstractOpaque(ValuePtr value = kId == kMetaTypeNone        ? kNone
                                           : kId == kObjectTypeIOMonad ? kIOMonad
                                                                       : kUMonad)
      : value_(std::move(value)) {
    MS_EXCEPTION_IF_NULL(value_);
  }

  TypePtr BuildType() const override { return TypeIdToType(kId); }
  ValuePtr BuildValue() const override { return value_; }
  std::string ToString() const override { return value_->ToString(); }

 private:
  ValuePtr value_;
};

using AbstractNone = AbstractOpaque<kMetaTypeNone>;
using AbstractUMonad = AbstractOpaque<kObjectTypeUMonad>;
using AbstractIOMonad = AbstractOpaque<kObjectTypeIOMonad>;
/// A type used as an operand.
using AbstractType = AbstractOpaque<kMetaTypeTypeType>;
/// A graph or a primitive used as an operand.
using AbstractFunction = AbstractOpaque<kObjectTypeFunction>;
using AbstractNonePtr = std::shared_ptr<AbstractNone>;
using AbstractTypePtr = std::shared_ptr<AbstractType>;
using AbstractFunctionPtr = std::shared_ptr<AbstractFunction>;

}  // namespace abstract

using abstract::AbstractBasePtrList;

}  // namespace mindspore
