#include <algorithm>

#include "ops/folds/movement.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// Shapes are often put together from known sizes and computed ones. This keeps the known ones.
void KeepKnownEntries(Inference &op, Dim length) {
  if (!length.is_static() || op.ResultDType() != kNumberTypeInt64) return;
  if (!abstract::TracksContents(op.ResultDType(), length.value())) return;
  size_t known = 0;
  for (size_t i = 0; i < op.size(); ++i) known += static_cast<size_t>(op.Tensor(i).contents() != nullptr);
  if (known == 0 || known == op.size()) return;
  Contents contents;
  for (size_t i = 0; i < op.size(); ++i) {
    for (const Dim size : op.Sizes(i).value_or(DimVector())) contents.push_back({size});
  }
  if (std::ssize(contents) == length.value()) op.SetContents(std::move(contents));
}

DimVector EqualParts(Inference &op, Dim total) {
  const auto count = static_cast<int64_t>(op.result_count());
  if (!op.op().HasAttr("num_outputs")) {
    op.Require(Eq(Mod(total, count), 0), "a size of {} cannot be split into {} equal parts", total, count);
    return DimVector(count, FloorDiv(total, count));
  }
  const auto stated = op.Attr<int64_t>("num_outputs");
  op.Check(stated == count, "the attribute num_outputs is {}, but there are {} results", stated, count);
  DimVector sizes(count, CeilDiv(total, count));
  sizes.back() = total - sizes[0] * (count - 1);
  op.Require(Ge(sizes.back(), 0), "{} parts of {} already exceed the size {}, which leaves nothing for the last",
             count - 1, sizes[0], total);
  return sizes;
}

DimVector GivenParts(Inference &op, Dim total) {
  op.Check(!op.op().HasAttr("num_outputs"), "takes either sizes or num_outputs, not both");
  RequireShape(op, 1, {static_cast<int64_t>(op.result_count())}, "one entry for each result");
  DimVector sizes = op.Sizes(1).value_or(DimVector());
  while (sizes.size() < op.result_count()) sizes.push_back(op.Fresh());
  Dim sum = 0;
  for (const Dim size : sizes) {
    op.Require(Ge(size, 0), "the sizes {} include a negative one", Listed{sizes});
    sum += size;
  }
  op.Unify(sum, total, "the sizes {} add up to {}, but the axis has the size {}", Listed{sizes}, sum, total);
  return sizes;
}

}  // namespace

void InferTile(Inference &op) {
  const std::optional<size_t> rank = op.HasRank(0) ? op.Rank(0) : op.Length(1);
  if (!rank) return;
  DimVector dims = op.DimsOfRank(0, *rank);
  RequireShape(op, 1, {std::ssize(dims)}, "one entry for each axis of x");
  const std::optional<DimVector> multiples = op.Sizes(1);
  if (!multiples) return op.SetShape(op.FreshDims(*rank));
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    op.Require(Ge((*multiples)[axis], 0), "the multiples {} include a negative one", Listed{*multiples});
    dims[axis] *= (*multiples)[axis];
  }
  op.SetShape(std::move(dims));
}

void InferTranspose(Inference &op) {
  DimVector dims = op.CopyDims(0);
  const std::optional<IntVector> perm = op.Has(1) ? op.Ints(1) : std::nullopt;
  if (!perm) {
    std::ranges::reverse(dims);
    if (op.HasRank(0)) op.SetShape(op.Has(1) ? op.FreshDims(dims.size()) : dims);
    return;
  }
  if (!op.HasRank(0)) return op.SetShape(op.FreshDims(perm->size()));
  op.Check(perm->size() == dims.size(), "perm is {}, but x has rank {}", Listed{*perm}, dims.size());
  const IntVector axes = op.Axes(*perm, dims.size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = op.Dims(0)[axes[i]];
  op.SetShape(std::move(dims));
}

void InferConcat(Inference &op) {
  size_t first = 0;
  while (first < op.size() && !op.HasRank(first)) ++first;
  if (first == op.size()) return;
  DimVector dims = op.CopyDims(first);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), dims.size());
  dims[axis] = 0;
  for (size_t i = 0; i < op.size(); ++i) {
    const DimVector part = op.DimsOfRank(i, dims.size());
    for (size_t k = 0; k < dims.size(); ++k) {
      if (k == axis) {
        dims[k] += part[k];
      } else {
        dims[k] =
          op.Unify(dims[k], part[k], "the operands may differ only on axis {}, but on axis {} they have {} and {}",
                   axis, k, dims[k], part[k]);
      }
    }
  }
  if (dims.size() == 1) KeepKnownEntries(op, dims[0]);
  op.SetShape(std::move(dims));
}

void InferSplit(Inference &op) {
  if (!op.HasRank(0)) return;
  DimVector dims = op.CopyDims(0);
  const size_t axis = op.Axis(op.Attr<int64_t>("axis"), dims.size());
  const DimVector sizes = op.Has(1) ? GivenParts(op, dims[axis]) : EqualParts(op, dims[axis]);
  if (std::optional<AbstractBasePtr> parts = SplitContents(op, axis, sizes)) return op.SetResult(std::move(*parts));
  for (size_t i = 0; i < sizes.size(); ++i) {
    dims[axis] = sizes[i];
    op.SetShape(i, dims);
  }
}

void InferPad(Inference &op) {
  op.RequireOneElement(2);
  if (!op.HasRank(0)) return;
  DimVector dims = op.CopyDims(0);
  const std::optional<IntVector> listed = op.Has(3) ? op.Ints(3) : FirstAxes(dims.size());
  if (!listed) return op.SetShape(op.FreshDims(dims.size()));
  const IntVector axes = op.Axes(*listed, dims.size());
  RequireShape(op, 1, {2 * std::ssize(axes)}, "a leading and a trailing pad for each padded axis");
  const std::optional<DimVector> pads = op.Sizes(1);
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim &size = dims[axes[i]];
    const Dim growth = pads ? (*pads)[i] + (*pads)[axes.size() + i] : op.Fresh({});
    if (!pads || (growth.depends_on_data() && !op.facts().Range(growth).has_lower())) {
      size = op.Fresh();
      continue;
    }
    const Dim padded = size + growth;
    op.Require(Ge(padded, 0), "the pads {} remove more than the size {} of axis {}", Listed{*pads}, size, axes[i]);
    if (growth != 0 && op.op().StringAttr("mode") != "constant" && !padded.depends_on_data()) {
      op.Require(Ge(size, 1) || Le(padded, 0), "axis {} is empty, so it has no elements to pad with", axes[i]);
    }
    size = padded;
  }
  op.SetShape(std::move(dims));
}

void InferTrilu(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  op.RequireOneElement(1);
  op.CopyShape(0, 0);
}

}  // namespace mindspore::ops
