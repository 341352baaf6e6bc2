#include "abstract/dshape.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::abstract {

void CheckRank(size_t rank) {
  if (rank > kMaxRank) throw ValueError(fmt::format("a rank of {} is above the limit of {}", rank, kMaxRank));
}

Shape::Shape(const ShapeVector &sizes) : Shape(DimVector(sizes.begin(), sizes.end())) {}

Shape::Shape(DimVector dims) : dims_(std::move(dims)), context_(symbolic::ContextOf(dims_)) {
  if (dims_.size() == 1 && dims_[0] == kShapeRankAny) {
    dims_.clear();
    has_rank_ = false;
  }
  CheckRank(dims_.size());
  for (Dim &dim : dims_) {
    if (!dim.is_static()) {
      dim = context_->Import(dim);
    } else if (dim == kShapeDimAny) {
      if (context_ == nullptr) context_ = symbolic::Context::Create();
      dim = context_->Fresh();
    } else if (dim.value() < 0) {
      throw ValueError(fmt::format("the shape {} has a negative size", ListText(dims_)));
    }
  }
}

Shape Shape::UnknownRank() { return {kShapeRankAny}; }

ShapeVector Shape::shape() const {
  if (!has_rank_) return {kShapeRankAny};
  ShapeVector sizes;
  sizes.reserve(dims_.size());
  for (const Dim dim : dims_) sizes.push_back(dim.is_static() ? dim.value() : kShapeDimAny);
  return sizes;
}

std::string Shape::ToString() const { return has_rank_ ? ListText(dims_) : "[...]"; }

bool SequenceShape::IsDynamic() const { return std::ranges::any_of(shapes_, &BaseShape::IsDynamic); }

std::string SequenceShape::ToString() const {
  return "(" + JoinText(shapes_, ", ", [](const BaseShapePtr &shape) { return shape->ToString(); }) + ")";
}

}  // namespace mindspore::abstract
