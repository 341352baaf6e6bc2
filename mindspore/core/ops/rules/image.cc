#include <algorithm>
#include <cmath>

#include "ops/element_math.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

enum ResizeOperand : uint8_t { kImage, kRoi, kScales, kSizes };

/// Before opset 13, an operand of Resize is left out by making it empty.
bool IsGiven(const Inference &op, size_t i) { return op.Has(i) && op.Length(i) != 0; }

/// `floor(value)`, computed in float32 and in float64. Runtimes use either, so a difference leaves the size open.
Dim FloorEitherWay(Inference &op, float narrow, double wide) {
  const auto [lo, hi] = std::minmax({std::floor(double{narrow}), std::floor(wide)});
  if (!(hi < 0x1p62)) throw OverflowError();
  return op.Fresh({static_cast<int64_t>(lo), static_cast<int64_t>(hi)});
}

Dim Scaled(Inference &op, Dim size, const Element &scale) {
  if (!scale.is_exact()) return op.Fresh();
  op.Require(Gt(scale.numerator, 0), "the scale {} is not positive", scale);
  if (scale == Element{1}) return size;
  if (size.is_static() && scale.is_static()) {
    const auto length = static_cast<double>(size.value());
    return FloorEitherWay(op, static_cast<float>(length) * static_cast<float>(scale.ToDouble()),
                          length * scale.ToDouble());
  }
  const Element product = Fraction(size * scale.numerator, scale.denominator);
  return op.Holds(kNumberTypeFloat32, {size}) && op.Holds(kNumberTypeFloat32, product)
           ? FloorDiv(product.numerator, product.denominator)
           : op.Fresh();
}

void ResizeByScales(Inference &op, const IntVector &axes, DimVector &dims) {
  const std::optional<Contents> scales = op.Elements(kScales);
  // The specification also scales by the extent of the region, and runtimes do not.
  const bool crops = op.op().StringAttr("coordinate_transformation_mode") == "tf_crop_and_resize";
  const std::optional<Contents> roi = crops && IsGiven(op, kRoi) ? op.Elements(kRoi) : std::nullopt;
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool whole = !crops || (roi && (*roi)[i] == Element{0} && (*roi)[axes.size() + i] == Element{1});
    dims[axes[i]] = scales && whole ? Scaled(op, dims[axes[i]], (*scales)[i]) : op.Fresh();
  }
}

/// Scales all of `axes` by the smallest or the largest ratio of wanted to present size.
void ResizeKeepingAspect(Inference &op, const IntVector &axes, const DimVector &sizes, bool smallest, DimVector &dims) {
  std::vector<double> ratios;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = dims[axes[i]];
    if (!sizes[i].is_static() || !size.is_static() || size == 0) break;
    ratios.push_back(static_cast<double>(sizes[i].value()) / static_cast<double>(size.value()));
  }
  for (const int64_t axis : axes) {
    if (ratios.size() < axes.size()) {
      dims[axis] = op.Fresh();
      continue;
    }
    const double ratio = smallest ? std::ranges::min(ratios) : std::ranges::max(ratios);
    const auto length = static_cast<double>(dims[axis].value());
    dims[axis] =
      FloorEitherWay(op, std::round(static_cast<float>(ratio) * static_cast<float>(length)), ratio * length + 0.5);
  }
}

void ResizeToSizes(Inference &op, const IntVector &axes, DimVector &dims) {
  const std::optional<DimVector> known = op.Sizes(kSizes);
  const DimVector sizes = known ? *known : op.FreshDims(axes.size());
  for (const Dim size : sizes) op.Require(Ge(size, 0), "the sizes {} include a negative one", Listed{sizes});
  const std::string_view policy = op.op().StringAttr("keep_aspect_ratio_policy");
  if (policy != "stretch") return ResizeKeepingAspect(op, axes, sizes, policy == "not_larger", dims);
  for (size_t i = 0; i < axes.size(); ++i) dims[axes[i]] = sizes[i];
}

}  // namespace

void InferResize(Inference &op) {
  const bool by_scales = IsGiven(op, kScales);
  const bool by_sizes = IsGiven(op, kSizes);
  op.Check(by_scales || by_sizes, "needs either scales or sizes");
  if (by_scales && by_sizes) {
    op.Check(!op.Length(kScales) || !op.Length(kSizes), "takes either scales or sizes, not both");
    if (op.HasRank(kImage)) op.SetShape(op.FreshDims(op.Rank(kImage)));
    return;
  }
  const size_t target = by_sizes ? kSizes : kScales;
  const bool some_axes = op.op().HasAttr("axes");
  if (!op.HasRank(kImage) && (some_axes || !op.Length(target))) return;
  DimVector dims = op.HasRank(kImage) ? op.CopyDims(kImage) : op.FreshDims(op.Length(target).value_or(0));
  const IntVector axes = some_axes ? op.Axes(op.op().IntsAttr("axes"), dims.size()) : FirstAxes(dims.size());
  RequireShape(op, target, {std::ssize(axes)}, "one entry for each resized axis");
  if (op.op().StringAttr("coordinate_transformation_mode") == "tf_crop_and_resize" && IsGiven(op, kRoi)) {
    RequireShape(op, kRoi, {2 * std::ssize(axes)}, "a start and an end for each resized axis");
  }
  by_sizes ? ResizeToSizes(op, axes, dims) : ResizeByScales(op, axes, dims);
  op.SetShape(std::move(dims));
}

void InferRoiAlign(Inference &op) {
  const Dim channels = op.DimsOfRank(0, 4)[1];
  const Dim regions = op.DimsOfRank(1, 2)[0];
  RequireShape(op, 1, {regions, 4}, "two corners for each region");
  RequireShape(op, 2, {regions}, "one entry for each region");
  op.Check(op.Attr<int64_t>("sampling_ratio") >= 0, "the attribute sampling_ratio is negative");
  op.SetShape({regions, channels, PositiveAttr(op, "output_height"), PositiveAttr(op, "output_width")});
}

void InferNonMaxSuppression(Inference &op) {
  const auto centered = op.Attr<int64_t>("center_point_box");
  op.Check(centered == 0 || centered == 1, "the attribute center_point_box must be 0 or 1, but is {}", centered);
  const DimVector scores = op.DimsOfRank(1, 3);
  RequireShape(op, 0, {scores[0], scores[2], 4}, "the batch and the boxes of scores, and 4 coordinates");
  for (const size_t i : {2, 3, 4}) op.RequireOneElement(i);
  op.SetShape({op.Has(2) ? op.FreshUpTo(Product(scores)) : 0, 3});
}

}  // namespace mindspore::ops
