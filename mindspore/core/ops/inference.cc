#include "ops/inference.h"

#include <algorithm>

#include "ops/signature.h"

namespace mindspore::ops {
namespace {

/// Unknown lists longer than this are not given a symbol for each entry.
constexpr size_t kMaxFreshSizes = 4096;

}  // namespace

Inference::Inference(const BoundOp &op, std::span<const AbstractBasePtr> operands, Scope &scope)
    : op_(op), scope_(scope), results_(op.result_count()) {
  BindOperands(operands);
  DeclareResults(CheckDTypes());
}

std::string Inference::Name(size_t i) const { return OperandName(op_.def(), i); }

DimVector Inference::DimsOfRank(size_t i, size_t rank) {
  if (!HasRank(i)) return FreshDims(rank);
  if (Rank(i) != rank) Fail("{} must have rank {}, but has rank {}", Name(i), rank, Rank(i));
  return CopyDims(i);
}

void Inference::RequireRankAtLeast(size_t i, size_t rank) const {
  if (HasRank(i) && Rank(i) < rank) Fail("{} must have rank {} or more, but has rank {}", Name(i), rank, Rank(i));
}

void Inference::RequireOneElement(size_t i) {
  if (!Has(i)) return;
  for (const Dim dim : Dims(i)) {
    if (!facts().Require(Eq(dim, 1))) Fail("{} must have one element, but has the shape {}", Name(i), Listed{Dims(i)});
  }
}

std::optional<Contents> Inference::Elements(size_t i) const {
  if (const Contents *contents = Tensor(i).contents()) return *contents;
  return Tensor(i).value() != nullptr ? abstract::ReadContents(*Tensor(i).value()) : std::nullopt;
}

std::optional<size_t> Inference::Length(size_t i) const {
  if (!HasRank(i)) return std::nullopt;
  if (Rank(i) != 1) Fail("{} must have rank 1, but has rank {}", Name(i), Rank(i));
  const Dim length = Simplify(Dims(i)[0]);
  return length.is_static() ? std::optional<size_t>(length.value()) : std::nullopt;
}

std::optional<DimVector> Inference::Sizes(size_t i) {
  const std::optional<size_t> length = Length(i);
  if (!length) return std::nullopt;
  DimVector sizes;
  if (const std::optional<Contents> elements = Elements(i)) {
    for (const Element &element : *elements) sizes.push_back(Simplify(element.numerator));
  } else {
    if (*length > kMaxFreshSizes) return std::nullopt;
    while (sizes.size() < *length) sizes.push_back(Fresh({}));
  }
  return sizes;
}

Dim Inference::Size(size_t i) {
  RequireOneElement(i);
  const Contents *contents = Tensor(i).contents();
  return contents != nullptr ? Simplify(contents->front().numerator) : Fresh({});
}

std::optional<IntVector> Inference::Ints(size_t i) const {
  if (Rank(i) > 1) Fail("{} must have rank 1, but has rank {}", Name(i), Rank(i));
  if (Rank(i) == 1 && Dims(i)[0] == 0) return IntVector();
  const std::optional<Contents> elements = Elements(i);
  if (!elements) return std::nullopt;
  IntVector ints;
  for (const Element &element : *elements) {
    const Dim value = Simplify(element.numerator);
    if (!value.is_static()) return std::nullopt;
    ints.push_back(value.value());
  }
  return ints;
}

size_t Inference::Axis(int64_t axis, size_t rank) const {
  const auto count = static_cast<int64_t>(rank);
  Check(-count <= axis && axis < count, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + count : axis;
}

IntVector Inference::Axes(std::span<const int64_t> axes, size_t rank) const {
  abstract::CheckRank(rank);
  IntVector indices;
  for (const int64_t axis : axes) {
    const auto index = static_cast<int64_t>(Axis(axis, rank));
    Check(std::ranges::find(indices, index) == indices.end(), "{} names axis {} twice", Listed{axes}, index);
    indices.push_back(index);
  }
  return indices;
}

GraphInferrer &Inference::graphs() const {
  Check(scope_.graphs != nullptr, "an op with sub-graphs can be inferred only as part of a graph");
  return *scope_.graphs;
}

Dim Inference::Fresh(symbolic::Interval range) {
  if (scope_.context == nullptr) scope_.context = symbolic::Context::Create();
  return scope_.context->Fresh(range);
}

Dim Inference::FreshUpTo(Dim limit) {
  const Dim size = Fresh({0, std::max<int64_t>(facts().Range(limit).hi, 0)});
  if (!size.is_static()) facts().Assume(Le(size, limit));
  return size;
}

DimVector Inference::FreshDims(size_t rank) {
  abstract::CheckRank(rank);
  DimVector dims;
  while (dims.size() < rank) dims.push_back(Fresh());
  return dims;
}

void Inference::SetShape(size_t result, DimVector dims) {
  if (result >= results_.size()) return;
  results_[result].has_rank = true;
  results_[result].dims = std::move(dims);
}

void Inference::CopyShape(size_t result, size_t operand) {
  if (HasRank(operand)) SetShape(result, CopyDims(operand));
}

void Inference::SetDType(size_t result, TypeId dtype) {
  if (result >= results_.size()) return;
  const Port &port = PortAt(op_.def().results, result);
  if (dtype != kTypeUnknown && !port.dtypes.contains(dtype)) {
    throw TypeError(fmt::format("the result {} must be {}, but would be {}", port.name, port.dtypes, DTypeName(dtype)));
  }
  CheckDialect(op_, op_.def().operands.size() + result, dtype);
  results_[result].dtype = dtype;
}

void Inference::SetContents(Contents contents) {
  if (abstract::TracksContents(ResultDType(), std::ssize(contents))) contents_ = std::move(contents);
}

void Inference::Throw(fmt::string_view message, fmt::format_args args) {
  throw ValueError(fmt::vformat(message, args));
}

void Inference::ThrowConflict(fmt::string_view message, fmt::format_args args,
                              std::initializer_list<const Dim *> sizes) {
  DimVector named;
  for (const Dim *size : sizes) {
    if (size != nullptr) named.push_back(*size);
  }
  throw SizeConflict(fmt::vformat(message, args), std::move(named));
}

}  // namespace mindspore::ops
