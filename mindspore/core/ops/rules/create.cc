#include <cmath>

#include "ops/element_math.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// The one element of operand `i`, if it is known exactly.
std::optional<Element> ExactScalar(Inference &op, size_t i) {
  op.RequireOneElement(i);
  const Contents *contents = op.Tensor(i).contents();
  if (contents == nullptr || !contents->front().is_exact()) return std::nullopt;
  return contents->front();
}

/// Runtimes compute the length of a float range in either precision, so a difference leaves it open.
Dim FloatRangeLength(Inference &op, double start, double limit, double delta) {
  const double wide = std::ceil((limit - start) / delta);
  if (!(wide < 0x1p62)) throw OverflowError();
  const float distance = static_cast<float>(limit) - static_cast<float>(start);
  const bool narrow = op.DType(0) == kNumberTypeFloat32;
  const auto [lo, hi] = std::minmax({wide, narrow ? std::ceil(distance / delta) : wide,
                                     narrow ? std::ceil(distance / static_cast<float>(delta)) : wide});
  return op.Fresh({static_cast<int64_t>(std::max(lo, 0.0)), static_cast<int64_t>(std::max(hi, 0.0))});
}

Dim FormulaRangeLength(Inference &op, const Element &start, const Element &limit, const Element &delta) {
  try {
    const Aligned ends = Align(start, limit);
    const Aligned ratio = Align({ends.b - ends.a, ends.denominator}, delta);
    if (kFloatTypes.contains(op.DType(0)) && !op.Holds(op.DType(0), {ratio.a})) return op.Fresh();
    return Max(CeilDiv(ratio.a, ratio.b), 0);
  } catch (const OverflowError &) {
    return op.Fresh();  // The common denominator or the distance is too large, which the length need not be.
  }
}

Dim RangeLength(Inference &op) {
  const std::optional<Element> start = ExactScalar(op, 0);
  const std::optional<Element> limit = ExactScalar(op, 1);
  const std::optional<Element> delta = op.Has(2) ? ExactScalar(op, 2) : Element{1};
  if (delta) op.Require(Ne(delta->numerator, 0), "delta is 0");
  if (!start || !limit || !delta) return op.Fresh();
  if (kFloatTypes.contains(op.DType(0)) && start->is_static() && limit->is_static() && delta->is_static()) {
    return FloatRangeLength(op, start->ToDouble(), limit->ToDouble(), delta->ToDouble());
  }
  return FormulaRangeLength(op, *start, *limit, *delta);
}

void SetShapeFromOperand(Inference &op, size_t i) {
  std::optional<DimVector> dims = op.Sizes(i);
  if (!dims) return;
  for (const Dim size : *dims) op.Require(Ge(size, 0), "the shape {} has a negative size", Listed{*dims});
  op.SetShape(std::move(*dims));
}

void InsertDepth(Inference &op, Dim depth) {
  op.Require(Ge(depth, 0), "the depth {} is negative", depth);
  if (!op.HasRank(0)) return;
  DimVector dims = op.CopyDims(0);
  dims.insert(dims.begin() + op.Axis(op.Attr<int64_t>("axis"), dims.size() + 1), depth);
  op.SetShape(std::move(dims));
}

}  // namespace

void InferRandom(Inference &op) { SetShapeFromOperand(op, 0); }

void InferConstantOfShape(Inference &op) {
  const auto value = op.op().HasAttr("value") ? op.Attr<tensor::TensorPtr>("value") : nullptr;
  if (value != nullptr && value->ElementsNum() != 1) {
    op.Fail("the attribute value must have one element, but has the shape {}", Listed{value->shape()});
  }
  op.SetDType(0, value != nullptr ? value->data_type() : kNumberTypeFloat32);
  SetShapeFromOperand(op, 0);
}

void InferFill(Inference &op) {
  op.SetDType(0, DTypeOperand(op, 0));
  op.RequireOneElement(2);
  SetShapeFromOperand(op, 1);
}

void InferRange(Inference &op) { op.SetShape({RangeLength(op)}); }

void InferRangeOrAttrs(Inference &op) {
  const auto given = std::ranges::count(std::array{op.Has(0), op.Has(1), op.Has(2)}, true);
  if (given == 3) return InferRange(op);
  op.Check(given == 0, "takes start, limit and delta or no operand, but has {}", given);
  const auto d_type = op.Attr<int64_t>("d_type");
  op.Check(std::in_range<int>(d_type) && TypeSet::All().contains(static_cast<TypeId>(d_type)),
           "the attribute d_type must be the id of a dtype, but is {}", d_type);
  op.SetDType(0, static_cast<TypeId>(d_type));
  const auto delta = op.Attr<int64_t>("delta");
  op.Check(delta != 0, "delta is 0");
  op.SetShape({Max(CeilDiv(Dim(op.Attr<int64_t>("limit")) - op.Attr<int64_t>("start"), delta), 0)});
}

void InferEyeLike(Inference &op) {
  op.SetDType(0, op.op().HasAttr("dtype") ? op.Attr<TypeId>("dtype") : op.DType(0));
  op.SetShape(op.DimsOfRank(0, 2));
}

void InferOneHot(Inference &op) {
  RequireShape(op, 2, {2}, "the values for off and on");
  const std::optional<Element> given = ExactScalar(op, 1);
  InsertDepth(op, given ? TruncDiv(given->numerator, given->denominator) : op.Fresh());
}

void InferOneHotOfScalars(Inference &op) {
  op.RequireOneElement(2);
  op.RequireOneElement(3);
  InsertDepth(op, op.Size(1));
}

void InferRandomOfShape(Inference &op) {
  op.SetDType(0, op.Attr<TypeId>("dtype"));
  const std::span<const int64_t> shape = op.op().IntsAttr("shape");
  op.SetShape(DimVector(shape.begin(), shape.end()));
}

void InferRandomLike(Inference &op) {
  op.SetDType(0, op.op().HasAttr("dtype") ? op.Attr<TypeId>("dtype") : op.DType(0));
  op.CopyShape(0, 0);
}

void InferMultinomial(Inference &op) {
  op.SetDType(0, op.Attr<TypeId>("dtype"));
  const DimVector x = op.DimsOfRank(0, 2);
  const int64_t samples = PositiveAttr(op, "sample_size");
  op.Require(Ge(x[1], 1) || Eq(x[0], 0), "there is no class to draw");
  op.SetShape({x[0], samples});
}

}  // namespace mindspore::ops
