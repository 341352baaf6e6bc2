#include "abstract/containers.h"
#include "ops/folds/movement.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;
using Sequence = abstract::AbstractTensorSequence;
using Axes = Sequence::Axes;
using Axis = Sequence::Axis;

std::shared_ptr<Sequence> SequenceOperand(Inference &op) {
  if (auto sequence = op.Operand(0)->cast<std::shared_ptr<Sequence>>()) return sequence;
  if (abstract::IsUnknown(*op.Operand(0))) return std::make_shared<Sequence>(kTypeUnknown, op.Fresh(), std::nullopt);
  throw TypeError(fmt::format("sequence must be a sequence of tensors, but is {}", *op.Operand(0)));
}

void SetItems(Inference &op, TypeId dtype, AbstractBasePtrList items) {
  op.SetResult(std::make_shared<Sequence>(dtype, std::move(items)));
}

void SetSequence(Inference &op, TypeId dtype, Dim length, Axes axes) {
  op.SetResult(std::make_shared<Sequence>(dtype, op.Simplify(length), std::move(axes)));
}

/// Operand `i` counted from the front, which may be at most `last` and is that by default. Nothing if it is not known.
std::optional<Dim> Position(Inference &op, size_t i, Dim length, Dim last) {
  op.RequireOneElement(i);
  op.Require(Ge(last, 0), "the sequence is empty");
  if (!op.Has(i)) return last;
  if (op.Tensor(i).contents() == nullptr) return std::nullopt;
  const Dim position = op.Size(i);
  for (const Condition &bound : {Le(position, last), Ge(position, -length)}) {
    op.Require(bound, "the position {} is out of range for a sequence of length {}", position, length);
  }
  if (op.Proves(Ge(position, 0))) return position;
  return op.Proves(Lt(position, 0)) ? std::optional(op.Simplify(position + length)) : std::nullopt;
}

/// The position among the items, if both are known.
std::optional<int64_t> ItemIndex(const Sequence &sequence, const std::optional<Dim> &position) {
  if (sequence.items() == nullptr || !position || !position->is_static()) return std::nullopt;
  return position->value();
}

Dim SizeAt(Inference &op, const Axis &axis, const std::optional<Dim> &position) {
  if (axis.size) return *axis.size;
  if (!axis.total) return op.Fresh();
  if (!axis.chunk) return op.FreshUpTo(*axis.total);
  return position ? Min(*axis.chunk, *axis.total - *position * *axis.chunk) : op.FreshUpTo(*axis.chunk);
}

Axes AxesWith(Inference &op, const Sequence &sequence, const AbstractTensor &added) {
  if (sequence.length() == 0) return Sequence::AxesLike(added);
  Axes axes = sequence.axes();
  if (!axes || !added.has_rank() || added.dims().size() != axes->size()) return std::nullopt;
  for (size_t i = 0; i < axes->size(); ++i) {
    Axis &axis = (*axes)[i];
    const Dim size = added.dims()[i];
    if (axis.size && op.Proves(Eq(*axis.size, size))) continue;
    const std::optional<Dim> total = sequence.Total(axis);
    axis = {.total = total ? std::optional(*total + size) : std::nullopt};
  }
  return axes;
}

/// The parts of operand 0 with these sizes along `axis`, which they lose if `drop_axis`.
void SetParts(Inference &op, size_t axis, const DimVector &sizes, bool drop_axis) {
  const AbstractBasePtr cut = SplitContents(op, axis, sizes).value_or(nullptr);
  AbstractBasePtrList parts;
  parts.reserve(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    DimVector dims = op.CopyDims(0);
    dims[axis] = op.Simplify(sizes[i]);
    if (drop_axis) dims.erase(dims.begin() + axis);
    const Contents *known = cut ? (*cut->as<abstract::AbstractTuple>())[i]->as<AbstractTensor>()->contents() : nullptr;
    parts.push_back(std::make_shared<AbstractTensor>(op.DType(0), abstract::Shape(std::move(dims)),
                                                     known != nullptr ? std::optional(*known) : std::nullopt));
  }
  SetItems(op, op.DType(0), std::move(parts));
}

/// `count` parts of operand 0, whose sizes along `axis` are as `along` says. Without it they lose that axis.
void SetParts(Inference &op, size_t axis, Dim count, const std::optional<Axis> &along) {
  std::vector<Axis> axes = Sequence::AxesLike(op.Tensor(0)).value_or(std::vector<Axis>());
  along ? void(axes[axis] = *along) : void(axes.erase(axes.begin() + static_cast<int64_t>(axis)));
  SetSequence(op, op.DType(0), count, std::move(axes));
}

void SplitIntoChunks(Inference &op, size_t axis) {
  const Dim total = op.Dims(0)[axis];
  const Dim chunk = op.Has(1) ? op.Size(1) : 1;
  const bool drop_axis = !op.Has(1) && !op.Attr<bool>("keepdims");
  op.Require(Ge(chunk, 1), "the size of the parts must be 1 or more, but is {}", chunk);
  const Dim count = op.Simplify(CeilDiv(total, chunk));
  if (count.is_static() && 0 < count.value() && count.value() <= static_cast<int64_t>(Sequence::kMaxItems)) {
    DimVector sizes(count.value(), chunk);
    sizes.back() = total - chunk * (count - 1);
    return SetParts(op, axis, sizes, drop_axis);
  }
  const Axis along = op.Proves(Eq(Mod(total, chunk), 0)) ? Axis{.size = chunk} : Axis{.total = total, .chunk = chunk};
  SetParts(op, axis, count, drop_axis ? std::nullopt : std::optional(along));
}

void SplitIntoSizes(Inference &op, size_t axis) {
  const Dim total = op.Dims(0)[axis];
  const std::optional<DimVector> sizes = op.Sizes(1);
  if (!sizes) return SetParts(op, axis, op.HasRank(1) ? op.Dims(1)[0] : op.Fresh(), Axis{.total = total});
  Dim sum = 0;
  for (const Dim size : *sizes) {
    op.Require(Ge(size, 0), "the sizes {} include a negative one", Listed{*sizes});
    sum += size;
  }
  op.Unify(sum, total, "the sizes {} add up to {}, but the axis has the size {}", Listed{*sizes}, sum, total);
  SetParts(op, axis, *sizes, false);
}

/// The axis of the result along which tensors of this rank are joined.
size_t JoinedAxis(const Inference &op, size_t rank) {
  return op.Axis(op.Attr<int64_t>("axis"), rank + static_cast<size_t>(op.Attr<bool>("new_axis")));
}

/// The elements of items that are joined in `rows` rows each, if all are known.
std::optional<Contents> JoinedContents(const AbstractBasePtrList &items, size_t rows) {
  Contents joined;
  for (size_t row = 0; row < rows; ++row) {
    for (const AbstractBasePtr &item : items) {
      const Contents *known = item->as<AbstractTensor>()->contents();
      if (known == nullptr) return std::nullopt;
      const size_t width = known->size() / rows;
      std::ranges::copy(std::span(*known).subspan(row * width, width), std::back_inserter(joined));
    }
  }
  return joined;
}

void ConcatItems(Inference &op, const AbstractBasePtrList &items) {
  const auto ranked =
    std::ranges::find_if(items, [](const AbstractBasePtr &item) { return item->as<AbstractTensor>()->has_rank(); });
  if (ranked == items.end()) return;
  const DimSpan first = (*ranked)->as<AbstractTensor>()->dims();
  const bool stacks = op.Attr<bool>("new_axis");
  const size_t axis = JoinedAxis(op, first.size());
  DimVector dims(first.begin(), first.end());
  if (!stacks) dims[axis] = 0;
  for (const AbstractBasePtr &item : items) {
    const auto &part = *item->as<AbstractTensor>();
    if (!part.has_rank() && !stacks) dims[axis] += op.Fresh();
    if (!part.has_rank()) continue;
    op.Check(part.dims().size() == dims.size(), "the tensors must have one rank, but have {} and {}", dims.size(),
             part.dims().size());
    for (size_t k = 0; k < dims.size(); ++k) {
      const Dim size = part.dims()[k];
      dims[k] = k == axis && !stacks
                  ? dims[k] + size
                  : op.Unify(dims[k], size, "the tensors must agree on axis {}, but have {} and {}", k, dims[k], size);
    }
  }
  if (stacks) dims.insert(dims.begin() + axis, std::ssize(items));
  op.SetShape(dims);
  if (!std::ranges::all_of(dims, &Dim::is_static) || Product(dims) == 0) return;
  if (auto contents = JoinedContents(items, Product(DimSpan(dims).first(axis)).value())) {
    op.SetContents(std::move(*contents));
  }
}

/// The size along an axis on which all the tensors must agree.
Dim CommonSize(Inference &op, const Axis &axis, Dim length, size_t position) {
  if (axis.size) return *axis.size;
  if (!axis.total) return op.Fresh();
  const Dim total = *axis.total;
  const Condition even =
    axis.chunk ? Eq(Mod(total, *axis.chunk), 0) || Le(total, *axis.chunk) : Eq(Mod(total, length), 0);
  op.Require(even, "the tensors must agree on axis {}, but are unequal parts of {}", position, total);
  return axis.chunk ? Min(*axis.chunk, total) : FloorDiv(total, length);
}

}  // namespace

void InferSequenceEmpty(Inference &op) {
  const auto dtype = op.Attr<TypeId>("dtype");
  op.Check(TypeSet::All().contains(dtype), "the attribute dtype is {}, which is no dtype", static_cast<int>(dtype));
  SetItems(op, dtype, {});
}

void InferSequenceConstruct(Inference &op) {
  AbstractBasePtrList items;
  items.reserve(op.size());
  TypeId dtype = kTypeUnknown;
  for (size_t i = 0; i < op.size(); ++i) {
    items.push_back(op.Operand(i));
    if (op.DType(i) != kTypeUnknown) dtype = op.DType(i);
  }
  SetItems(op, dtype, std::move(items));
}

void InferSequenceLength(Inference &op) {
  op.SetShape({});
  op.SetContents({Element{op.Simplify(SequenceOperand(op)->length())}});
}

void InferSequenceAt(Inference &op) {
  const auto sequence = SequenceOperand(op);
  const std::optional<Dim> position = Position(op, 1, sequence->length(), sequence->length() - 1);
  op.SetDType(0, sequence->dtype());
  if (const std::optional<int64_t> index = ItemIndex(*sequence, position)) {
    const AbstractBasePtr &item = (*sequence->items())[*index];
    if (!abstract::IsUnknown(*item)) op.SetResult(item);
  } else if (const Axes axes = sequence->axes()) {
    DimVector dims;
    for (const Axis &axis : *axes) dims.push_back(SizeAt(op, axis, position));
    op.SetShape(std::move(dims));
  }
}

void InferSequenceInsert(Inference &op) {
  const auto sequence = SequenceOperand(op);
  const TypeId dtype = sequence->dtype() != kTypeUnknown ? sequence->dtype() : op.DType(1);
  if (op.DType(1) != kTypeUnknown && op.DType(1) != dtype) {
    throw TypeError(fmt::format("the sequence holds {}, but tensor is {}", DTypeName(dtype), DTypeName(op.DType(1))));
  }
  const std::optional<int64_t> index = ItemIndex(*sequence, Position(op, 2, sequence->length(), sequence->length()));
  if (!index) return SetSequence(op, dtype, sequence->length() + 1, AxesWith(op, *sequence, op.Tensor(1)));
  AbstractBasePtrList items = *sequence->items();
  items.insert(items.begin() + *index, op.Operand(1));
  SetItems(op, dtype, std::move(items));
}

void InferSequenceErase(Inference &op) {
  const auto sequence = SequenceOperand(op);
  const std::optional<Dim> position = Position(op, 1, sequence->length(), sequence->length() - 1);
  if (const std::optional<int64_t> index = ItemIndex(*sequence, position)) {
    AbstractBasePtrList items = *sequence->items();
    items.erase(items.begin() + *index);
    return SetItems(op, sequence->dtype(), std::move(items));
  }
  Axes axes = sequence->axes();
  for (size_t i = 0; axes && i < axes->size(); ++i) {
    Axis &axis = (*axes)[i];
    if (axis.total && axis.chunk && position) {
      axis.total = *axis.total - SizeAt(op, axis, position);
    } else {
      axis = {.size = axis.size};
    }
  }
  SetSequence(op, sequence->dtype(), sequence->length() - 1, std::move(axes));
}

void InferSplitToSequence(Inference &op) {
  if (!op.HasRank(0)) {
    const bool lists_sizes = op.Has(1) && op.Rank(1) == 1;
    return SetSequence(op, op.DType(0), lists_sizes ? op.Dims(1)[0] : op.Fresh(), std::nullopt);
  }
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), op.Rank(0));
  !op.Has(1) || (op.HasRank(1) && op.Rank(1) == 0) ? SplitIntoChunks(op, axis) : SplitIntoSizes(op, axis);
}

void InferConcatFromSequence(Inference &op) {
  const auto sequence = SequenceOperand(op);
  op.Require(Ge(sequence->length(), 1), "the sequence is empty");
  op.SetDType(0, sequence->dtype());
  if (sequence->items() != nullptr) return ConcatItems(op, *sequence->items());
  const Axes axes = sequence->axes();
  if (!axes) return;
  const bool stacks = op.Attr<bool>("new_axis");
  const size_t joined = JoinedAxis(op, axes->size());
  DimVector dims;
  for (const Axis &axis : *axes) {
    if (stacks || dims.size() != joined) {
      dims.push_back(CommonSize(op, axis, sequence->length(), dims.size()));
    } else {
      const std::optional<Dim> total = sequence->Total(axis);
      dims.push_back(total ? *total : op.Fresh());
    }
  }
  if (stacks) dims.insert(dims.begin() + joined, sequence->length());
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops
