// What ONNX Runtime has for the ops of other frameworks that ONNX lacks, or once lacked.

#include <algorithm>

#include "ops/rules/microsoft.h"

namespace mindspore::ops {
namespace {

/// The number of axes that a Fourier transform covers.
size_t SignalAxes(const Inference &op) {
  const auto count = op.Attr<int64_t>("signal_ndim");
  op.Check(1 <= count && count <= 3, "the attribute signal_ndim must be 1, 2 or 3, but is {}", count);
  op.Check(op.Flag("onesided"), "the attribute onesided must be 1");
  return count;
}

void RequireComplexPairs(Inference &op, size_t i) {
  op.RequireRankAtLeast(i, 1);
  op.Unify(op.Dims(i).back(), 2, "the last axis of {} holds two parts, but has size {}", op.Name(i), op.Dims(i).back());
}

}  // namespace

void InferScaledActivation(Inference &op) {
  op.Check(op.op().HasAttr("alpha") && op.op().HasAttr("beta"), "it needs the attributes alpha and beta");
  op.CopyShape(0, 0);
}

void InferImageScaler(Inference &op) {
  op.Check(op.op().HasAttr("bias"), "the attribute bias is missing");
  DimVector dims = op.DimsOfRank(0, 4);
  if (const auto count = std::ssize(op.Attr<std::vector<float>>("bias")); count != 0) {
    dims[1] = op.Unify(dims[1], count, "x has {} channels, but the attribute bias {} entries", dims[1], count);
  }
  op.SetShape(std::move(dims));
}

void InferOnImages(Inference &op) { op.SetShape(op.DimsOfRank(0, 4)); }

void InferCrop(Inference &op) {
  const auto listed = [&](std::string_view name) {
    const auto values = op.op().HasAttr(name) ? op.op().IntsAttr(name) : std::span<const int64_t>();
    op.Check(std::ranges::all_of(values, [](int64_t value) { return value >= 0; }),
             "the attribute {} must not be negative, but is {}", name, Listed{values});
    return values;
  };
  const std::span<const int64_t> border = listed("border");
  const std::span<const int64_t> size = listed("scale");
  op.Check(border.size() == 4, "the attribute border must have 4 entries, but has {}", border.size());
  op.Check(size.empty() || size.size() == 2, "the attribute scale must have 2 entries, but has {}", size.size());
  DimVector dims = op.DimsOfRank(0, 4);
  for (const size_t i : {0, 1}) {
    // The borders are left, top, right and bottom.
    const Dim needed = Dim(border[1 - i]) + (size.empty() ? border[3 - i] : size[i]);
    op.Require(Le(needed, dims[2 + i]), "the crop needs {} entries of axis {}, which has {}", needed, 2 + i,
               dims[2 + i]);
    dims[2 + i] = size.empty() ? dims[2 + i] - needed : size[i];
  }
  op.SetShape(std::move(dims));
}

void InferDimsByOperand(Inference &op) {
  const Dim axis = op.Size(1);
  if (!axis.is_static()) return op.SetShape(op.FreshDims(op.Rank(0) + 1));
  DimVector dims = op.CopyDims(0);
  dims.insert(dims.begin() + op.Axis(axis.value(), dims.size() + 1), 1);
  op.SetShape(std::move(dims));
}

void InferEarlyPad(Inference &op) {
  op.RequireOneElement(2);
  DimVector dims = op.CopyDims(0);
  DimVector listed = {2 * std::ssize(dims)};
  if (op.Rank(1) == 2) listed.insert(listed.begin(), 1);
  RequireShape(op, 1, listed, "a leading and a trailing pad for each axis");
  const std::optional<Contents> pads = op.Elements(1);
  if (!pads) return op.SetShape(op.FreshDims(dims.size()));
  for (size_t i = 0; i < dims.size(); ++i) {
    const Dim padded = dims[i] + (*pads)[i].numerator + (*pads)[dims.size() + i].numerator;
    op.Require(Ge(padded, 0), "the pads remove more than the size {} of axis {}", dims[i], i);
    dims[i] = padded;
  }
  op.SetShape(std::move(dims));
}

void InferUniqueInOrder(Inference &op) {
  const Dim length = op.DimsOfRank(0, 1)[0];
  const Dim distinct = op.FreshUpTo(length);
  for (const size_t result : {0, 2}) op.SetShape(result, {distinct});
  op.SetShape(1, {length});
}

void InferUnfoldTensor(Inference &op) {
  DimVector dims = op.CopyDims(0);
  const Dim size = PositiveAttr(op, "size");
  Dim &length = dims[op.Axis(op.Attr<int64_t>("dim"), dims.size())];
  op.Require(Le(size, length), "a window has {} entries, but the axis only {}", size, length);
  length = FloorDiv(length - size, PositiveAttr(op, "step")) + 1;
  dims.push_back(size);
  op.SetShape(std::move(dims));
}

void InferCDist(Inference &op) {
  const DimVector a = op.DimsOfRank(0, 2);
  const DimVector b = op.DimsOfRank(1, 2);
  op.Unify(a[1], b[1], "the rows of a have {} entries, but those of b {}", a[1], b[1]);
  op.SetShape({a[0], b[0]});
}

void InferInverse(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  DimVector dims = op.CopyDims(0);
  Dim &rows = dims[dims.size() - 2];
  rows = dims.back() = op.Unify(rows, dims.back(), "the matrices must be square, but are {} by {}", rows, dims.back());
  op.SetShape(std::move(dims));
}

void InferConvTransposeWithDynamicPads(Inference &op) {
  op.Check(op.Has(2), "pads is missing");
  DimVector dims = ShapeByRuleOf(op, "onnx.ConvTranspose", {op.CopyDims(0), op.CopyDims(1)});
  const size_t spatial = dims.size() - 2;
  RequireShape(op, 2, {2 * static_cast<int64_t>(spatial)}, "a leading and a trailing pad for each spatial axis");
  RequireShape(op, 3, {dims[1]}, "one entry for each output channel");
  if (op.op().StringAttr("auto_pad").starts_with("SAME")) return op.SetShape(std::move(dims));
  const std::optional<DimVector> pads = op.Sizes(2);
  for (size_t i = 0; i < spatial; ++i) {
    Dim &size = dims[2 + i];
    if (!pads) {
      size = op.FreshUpTo(size);
      continue;
    }
    for (const Dim pad : {(*pads)[i], (*pads)[spatial + i]}) {
      op.Require(Ge(pad, 0), "a pad must not be negative, but is {}", pad);
      size = size - pad;
    }
    op.Require(Ge(size, 1), "the pads leave the size {} for axis {}", size, 2 + i);
  }
  op.SetShape(std::move(dims));
}

void InferCropAndResize(Inference &op) {
  const Dim regions = op.DimsOfRank(1, 2)[0];
  RequireShape(op, 1, {regions, 4}, "regions, 4");
  RequireShape(op, 2, {regions}, "one entry for each region");
  RequireShape(op, 3, {2}, "height and width");
  const std::optional<DimVector> stated = op.HasRank(3) ? op.Sizes(3) : std::nullopt;
  const DimVector size = stated ? *stated : op.FreshDims(2);
  for (const Dim length : size) op.Require(Ge(length, 1), "crop_size must be positive, but has the entry {}", length);
  op.SetShape({regions, op.DimsOfRank(0, 4)[1], size[0], size[1]});
}

void InferDynamicTimeWarping(Inference &op) {
  DimVector dims = op.DimsOfRank(0, op.Rank(0) == 3 ? 3 : 2);
  if (dims.size() == 3) {
    RequireShape(op, 0, {1, dims[1], dims[2]}, "1, rows, columns");
    dims.erase(dims.begin());
  }
  for (const Dim size : dims)
    op.Require(Ge(size, 1), "a path needs 1 row and 1 column or more, but an axis has {}", size);
  op.SetShape({2, op.FreshUpTo(dims[0] + dims[1] - 1)});
}

void InferMurmurHash(Inference &op) {
  op.SetDType(0, op.Flag("positive") ? kNumberTypeUInt32 : kNumberTypeInt32);
  op.CopyShape(0, 0);
}

void InferTokenizer(Inference &op) {
  op.Check(op.Rank(0) == 1 || op.Rank(0) == 2, "x must have rank 1 or 2, but has rank {}", op.Rank(0));
  op.Check(op.op().HasAttr("separators") || op.op().HasAttr("tokenexp"), "it needs separators or tokenexp");
  DimVector dims = op.CopyDims(0);
  // Without any string the result lacks the axis of the tokens, which no shape can say for a size that may be 0.
  if (op.Proves(Eq(Product(dims), 0))) {
    dims.back() = 0;
    return op.SetShape(std::move(dims));
  }
  for (const Dim size : dims) op.Require(Ge(size, 1), "x must not be empty, but has the size {}", size);
  dims.push_back(op.Fresh());
  op.SetShape(std::move(dims));
}

void InferRfft(Inference &op) {
  op.RequireRankAtLeast(0, SignalAxes(op));
  DimVector dims = op.CopyDims(0);
  dims.back() = FloorDiv(dims.back(), 2) + 1;
  dims.push_back(2);
  op.SetShape(std::move(dims));
}

void InferIrfft(Inference &op) {
  op.RequireRankAtLeast(0, SignalAxes(op) + 1);
  RequireComplexPairs(op, 0);
  DimVector dims = op.CopyDims(0);
  dims.pop_back();
  op.Require(Ge(dims.back(), 1), "the spectrum has {} bins", dims.back());
  dims.back() = 2 * (dims.back() - 1);
  op.SetShape(std::move(dims));
}

void InferComplexMul(Inference &op) {
  for (const size_t i : {0, 1}) RequireComplexPairs(op, i);
  op.SetShape(BroadcastShapes(op, op.Dims(0), op.Dims(1)));
}

void InferEfficientNms(Inference &op) {
  const Dim batch = op.DimsOfRank(1, 3)[0];
  const Dim most = PositiveAttr(op, "max_output_boxes");
  op.SetShape({batch, 1});
  op.SetShape(1, {batch, most, 4});
  for (const size_t result : {2, 3}) op.SetShape(result, {batch, most});
}

void InferPyramidCrops(Inference &op) {
  const DimVector boxes = op.DimsOfRank(0, 3);
  const Dim size = PositiveAttr(op, "pooled_size");
  op.SetShape({boxes[0], boxes[1], op.DimsOfRank(1, 4)[1], size, size});
}

}  // namespace mindspore::ops
