#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/tensor.h"
#include "symbolic/context.h"

namespace mindspore::abstract {

/// The largest rank that a tensor may have.
constexpr size_t kMaxRank = 64;
/// Throws ValueError above that.
void CheckRank(size_t rank);

class BaseShape : public Base {
 public:
  /// Whether any size or rank in it is not a number.
  virtual bool IsDynamic() const = 0;
};
using BaseShapePtr = std::shared_ptr<BaseShape>;
using BaseShapePtrList = std::vector<BaseShapePtr>;

/// The shape of what is not a tensor.
class NoShape final : public BaseShape {
 public:
  bool IsDynamic() const override { return false; }
  std::string ToString() const override { return "NoShape"; }
};

/// The sizes of a tensor. It keeps its formulas alive.
class Shape final : public BaseShape {
 public:
  static constexpr int64_t kShapeDimAny = -1;
  static constexpr int64_t kShapeRankAny = -2;
  static constexpr int64_t SHP_ANY = kShapeDimAny;  // NOLINT(readability-identifier-naming): MindSpore's name

  /// Rank 0.
  Shape() = default;
  /// Each -1 becomes a fresh symbol, and `{-2}` is an unknown rank.
  explicit Shape(const ShapeVector &sizes);
  explicit Shape(DimVector dims);
  Shape(std::initializer_list<Dim> dims) : Shape(DimVector(dims)) {}
  static Shape UnknownRank();

  bool has_rank() const { return has_rank_; }
  /// Empty if the rank is unknown.
  DimSpan dims() const { return dims_; }
  /// The sizes as numbers, with -1 for a symbolic one; `{-2}` if the rank is unknown.
  ShapeVector shape() const;
  /// Null if every size is a number.
  const symbolic::ContextPtr &context() const { return context_; }

  bool IsDynamic() const override { return !has_rank_ || context_ != nullptr; }
  /// `[batch, 3]`, or `[...]` if the rank is unknown.
  std::string ToString() const override;
  bool operator==(const Shape &other) const { return has_rank_ == other.has_rank_ && dims_ == other.dims_; }

 private:
  DimVector dims_;
  symbolic::ContextPtr context_;
  bool has_rank_ = true;
};
using ShapePtr = std::shared_ptr<Shape>;
using TensorShape = Shape;
using TensorShapePtr = ShapePtr;

class SequenceShape : public BaseShape {
 public:
  explicit SequenceShape(BaseShapePtrList shapes) : shapes_(std::move(shapes)) {}

  const BaseShapePtrList &shape() const { return shapes_; }
  size_t size() const { return shapes_.size(); }
  bool IsDynamic() const override;
  std::string ToString() const override;

 private:
  BaseShapePtrList shapes_;
};

class TupleShape final : public SequenceShape {
 public:
  using SequenceShape::SequenceShape;
};
using TupleShapePtr = std::shared_ptr<TupleShape>;

class ListShape final : public SequenceShape {
 public:
  using SequenceShape::SequenceShape;
};
using ListShapePtr = std::shared_ptr<ListShape>;

}  // namespace mindspore::abstract
