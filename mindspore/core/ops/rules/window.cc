#include <algorithm>

#include "ops/rules/common.h"
#include "ops/rules/products.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {
namespace {

/// How a window moves along one axis.
struct Window {
  Dim kernel;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  /// The padding is whatever makes the result the input divided by the stride.
  bool same = false;

  Dim Extent() const { return (kernel - 1) * dilation + 1; }
  int64_t Padding() const { return CheckedAdd(pad_before, pad_after); }
  /// How far the window can move. Negative if it does not fit.
  Dim Room(Dim input) const { return input + (Padding() - Extent()); }
};
using Windows = absl::InlinedVector<Window, 3>;

/// An attribute with `count` entries of at least `least` each, which is also their default.
IntVector WindowEntries(const Inference &op, std::string_view name, size_t count, int64_t least) {
  if (!op.op().HasAttr(name)) return IntVector(count, least);
  const std::span<const int64_t> values = op.op().IntsAttr(name);
  op.Check(values.size() == count, "the attribute {} must have length {}, but is {}", name, count, Listed{values});
  op.Check(std::ranges::all_of(values, [least](int64_t value) { return value >= least; }),
           "the entries of the attribute {} must be {} or more, but are {}", name, least, Listed{values});
  return {values.begin(), values.end()};
}

Windows OnnxWindows(const Inference &op, DimSpan kernel) {
  const size_t axes = kernel.size();
  const IntVector strides = WindowEntries(op, "strides", axes, 1);
  const IntVector dilations = WindowEntries(op, "dilations", axes, 1);
  const IntVector pads = WindowEntries(op, "pads", 2 * axes, 0);
  const std::string_view auto_pad = op.op().HasAttr("auto_pad") ? op.op().StringAttr("auto_pad") : "NOTSET";
  op.Check(auto_pad == "NOTSET" || std::ranges::count(pads, 0) == std::ssize(pads),
           "the attribute pads cannot be combined with auto_pad {}", auto_pad);
  Windows windows;
  for (size_t i = 0; i < axes; ++i) {
    windows.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[axes + i], auto_pad.starts_with("SAME")});
  }
  return windows;
}

Dim ConvolvedSize(Inference &op, Dim input, const Window &window, size_t axis) {
  if (window.same) return CeilDiv(input, window.stride);
  const Dim room = window.Room(input);
  op.Require(Ge(room, 0), "on axis {} the window spans {}, more than the input's {} and its padding of {}", axis,
             window.Extent(), input, window.Padding());
  const bool keeps_size = window.stride == 1 && window.Padding() - window.Extent() == -1;
  return keeps_size ? input : FloorDiv(room, window.stride) + 1;
}

Dim PooledSize(Inference &op, Dim input, const Window &window, size_t axis, bool round_up) {
  if (window.same) return CeilDiv(input, window.stride);
  const Dim room = window.Room(input);
  // Rounding up adds no window that would start past the input.
  const Dim size = round_up ? Min(CeilDiv(room, window.stride) + 1, CeilDiv(input + window.pad_before, window.stride))
                            : FloorDiv(room, window.stride) + 1;
  op.Require(Ge(size, 0), "on axis {} the window spans {}, far more than the input's {} and its padding of {}", axis,
             window.Extent(), input, window.Padding());
  return size;
}

void RequireGroups(Inference &op, Dim x_channels, Dim per_group, Dim out_channels) {
  const int64_t groups = PositiveAttr(op, "group");
  op.Unify(x_channels, per_group * groups, "x has {} channels, but weight expects {} ({} per group, group = {})",
           x_channels, per_group * groups, per_group, groups);
  op.Require(Eq(Mod(out_channels, groups), 0), "{} output channels cannot form {} equal groups", out_channels, groups);
}

struct ConvOperands {
  DimVector x;
  DimVector weight;
  Windows windows;
};

/// The operands of ONNX's convolutions, with `kernel_shape` merged into the weight's. Nothing if no rank is known.
std::optional<ConvOperands> ReadConvOperands(Inference &op, size_t weight = 1) {
  op.RequireRankAtLeast(0, 3);
  if (!op.HasRank(0)) op.RequireRankAtLeast(weight, 3);
  if (!op.HasRank(0) && !op.HasRank(weight)) return std::nullopt;
  const size_t rank = op.Rank(op.HasRank(0) ? 0 : weight);
  ConvOperands conv{op.DimsOfRank(0, rank), op.DimsOfRank(weight, rank)};
  const std::span<Dim> kernel = std::span(conv.weight).subspan(2);
  if (op.op().HasAttr("kernel_shape")) {
    const IntVector stated = WindowEntries(op, "kernel_shape", kernel.size(), 1);
    for (size_t i = 0; i < kernel.size(); ++i) {
      kernel[i] = op.Unify(kernel[i], stated[i], "the attribute kernel_shape is {}, but the kernel of weight is {}",
                           Listed{stated}, Listed{kernel});
    }
  }
  for (const Dim size : kernel) op.Require(Ge(size, 1), "the kernel {} is empty", Listed{kernel});
  conv.windows = OnnxWindows(op, kernel);
  return conv;
}

DimVector ConvolvedShape(Inference &op, const ConvOperands &conv) {
  const auto &[x, weight, windows] = conv;
  RequireGroups(op, x[1], weight[1], weight[0]);
  DimVector dims = {x[0], weight[0]};
  for (const Window &window : windows) dims.push_back(ConvolvedSize(op, x[dims.size()], window, dims.size()));
  return dims;
}

DimVector PooledShape(Inference &op) {
  op.RequireRankAtLeast(0, 3);
  const size_t axes = op.HasRank(0) ? op.Rank(0) - 2 : op.op().IntsAttr("kernel_shape").size();
  const IntVector kernel = WindowEntries(op, "kernel_shape", axes, 1);
  const Windows windows = OnnxWindows(op, DimVector(kernel.begin(), kernel.end()));
  // VALID admits only whole windows, whatever ceil_mode says.
  const bool round_up = op.Flag("ceil_mode") && op.op().StringAttr("auto_pad") == "NOTSET";
  DimVector dims = op.DimsOfRank(0, axes + 2);
  for (size_t i = 0; i < axes; ++i) dims[i + 2] = PooledSize(op, dims[i + 2], windows[i], i + 2, round_up);
  return dims;
}

void InferConvGrad(Inference &op, size_t operand) {
  if (const std::optional<ConvOperands> conv = ReadConvOperands(op)) {
    RequireShape(op, 2, ConvolvedShape(op, *conv), "that of the convolution's result");
  }
  op.CopyShape(0, operand);
}

constexpr std::string_view kBiasMeaning = "one entry for each output channel";

}  // namespace

std::optional<DimVector> ConvolutionShape(Inference &op, size_t weight) {
  const std::optional<ConvOperands> conv = ReadConvOperands(op, weight);
  return conv ? std::optional(ConvolvedShape(op, *conv)) : std::nullopt;
}

void InferConv(Inference &op) {
  const std::optional<ConvOperands> conv = ReadConvOperands(op);
  if (!conv) return;
  DimVector dims = ConvolvedShape(op, *conv);
  RequireShape(op, 2, {dims[1]}, kBiasMeaning);
  op.SetShape(std::move(dims));
}

void InferConvInputGrad(Inference &op) { InferConvGrad(op, 0); }

void InferConvWeightGrad(Inference &op) { InferConvGrad(op, 1); }

void InferConvTranspose(Inference &op) {
  const std::optional<ConvOperands> conv = ReadConvOperands(op);
  if (!conv) return;
  const auto &[x, weight, windows] = *conv;
  const int64_t groups = PositiveAttr(op, "group");
  const Dim channels = op.Unify(x[1], weight[0], "x has {} channels, but weight expects {}", x[1], weight[0]);
  op.Require(Eq(Mod(channels, groups), 0), "{} input channels cannot form {} equal groups", channels, groups);
  DimVector dims = {x[0], weight[1] * groups};
  RequireShape(op, 2, {dims[1]}, kBiasMeaning);

  const IntVector extra = WindowEntries(op, "output_padding", windows.size(), 0);
  const bool stated = op.op().HasAttr("output_shape");
  // Some exporters put the batch and the channels in front.
  const bool full = stated && op.op().IntsAttr("output_shape").size() == x.size();
  const IntVector stated_sizes = WindowEntries(op, "output_shape", full ? x.size() : windows.size(), 0);
  for (size_t i = 0; i < windows.size(); ++i) {
    const Window &window = windows[i];
    const Dim input = x[i + 2];
    op.Check(extra[i] < std::max(window.stride, window.dilation),
             "the attribute output_padding is {}, but must be below the stride or the dilation", Listed{extra});
    if (stated) {
      dims.push_back(stated_sizes[full ? i + 2 : i]);
    } else if (window.same) {
      dims.push_back(input * window.stride);
    } else {
      dims.push_back((input - 1) * window.stride + window.Extent() + extra[i] - window.Padding());
      op.Require(Ge(dims.back(), 0), "on axis {} the padding of {} leaves the size {}", i + 2, window.Padding(),
                 dims.back());
    }
  }
  op.SetShape(std::move(dims));
}

void InferConv2D(Inference &op) {
  const Format format = ImageFormat(op);
  const auto pad_mode = op.Attr<PadMode>("pad_mode");
  op.Check(pad_mode == PAD || pad_mode == SAME || pad_mode == VALID,
           "the attribute pad_mode must be PAD, SAME or VALID");
  op.Check(op.Attr<int64_t>("mode") == 1, "the attribute mode must be 1");
  const auto pair = [&](std::string_view name) {
    const size_t length = op.op().IntsAttr(name).size();
    const IntVector values = WindowEntries(op, name, length == 1 || length == 4 ? length : 2, 1);
    op.Check(length != 4 || (values[0] == 1 && values[1] == 1), "the attribute {} must start with two ones, but is {}",
             name, Listed{values});
    return std::array{values[std::max<size_t>(length, 2) - 2], values.back()};
  };
  const auto kernel = pair("kernel_size");
  const auto stride = pair("stride");
  const auto dilation = pair("dilation");
  const IntVector pad = WindowEntries(op, "pad", 4, 0);
  op.Check(pad_mode == PAD || pad == IntVector(4, 0), "the attribute pad is {}, which needs pad_mode PAD", Listed{pad});

  const size_t channel = format == NCHW ? 1 : 3;
  const size_t height = format == NCHW ? 2 : 1;
  const DimVector weight = op.DimsOfRank(1, 4);
  const int64_t out_channel = PositiveAttr(op, "out_channel");
  DimVector expected = weight;
  expected[0] = out_channel;
  std::ranges::copy(kernel, expected.begin() + height);
  RequireShape(op, 1, expected, "from out_channel and kernel_size");

  DimVector dims = op.DimsOfRank(0, 4);
  RequireGroups(op, dims[channel], weight[channel], out_channel);
  dims[channel] = out_channel;
  for (const size_t i : {0, 1}) {
    const Window window{kernel[i], stride[i], dilation[i], pad[2 * i], pad[2 * i + 1], pad_mode == SAME};
    dims[height + i] = ConvolvedSize(op, dims[height + i], window, height + i);
  }
  op.SetShape(std::move(dims));
}

void InferPool(Inference &op) {
  const DimVector dims = PooledShape(op);
  op.SetShape(0, dims);
  op.SetShape(1, dims);
}

void InferPoolInputGrad(Inference &op) {
  RequireShape(op, 1, PooledShape(op), "that of the pooling's result");
  op.CopyShape(0, 0);
}

void InferAdaptivePool(Inference &op) {
  op.RequireRankAtLeast(0, 3);
  const std::span<const int64_t> sizes = op.op().IntsAttr("output_size");
  op.Check(sizes.size() == 2 && std::ranges::min(sizes) >= -1, "output_size must be two sizes or -1, but is {}",
           Listed{sizes});
  DimVector dims = op.CopyDims(0);
  for (size_t i = 0; i < 2; ++i) {
    const size_t axis = dims.size() - 2 + i;
    if (sizes[i] > 0) op.Require(Ge(dims[axis], 1), "axis {} is empty, so its windows are too", axis);
    if (sizes[i] >= 0) dims[axis] = sizes[i];
  }
  op.SetShape(std::move(dims));
}

void InferGlobalPool(Inference &op) {
  op.RequireRankAtLeast(0, 2);
  DimVector dims = op.CopyDims(0);
  std::fill(dims.begin() + 2, dims.end(), 1);
  op.SetShape(std::move(dims));
}

void InferDeformConv(Inference &op) {
  const std::optional<ConvOperands> conv = ReadConvOperands(op);
  if (!conv) return;
  const DimVector dims = ConvolvedShape(op, *conv);
  const int64_t groups = PositiveAttr(op, "offset_group");
  op.Require(Eq(Mod(conv->x[1], groups), 0), "{} channels cannot form {} equal offset groups", conv->x[1], groups);
  RequireShape(op, 3, {dims[1]}, kBiasMeaning);
  DimVector per_tap = dims;
  per_tap[1] = Product(DimSpan(conv->weight).subspan(2)) * groups;
  RequireShape(op, 4, per_tap, "a factor for each offset group, tap and window");
  per_tap[1] *= std::ssize(conv->windows);
  RequireShape(op, 2, per_tap, "a shift along each axis for each offset group, tap and window");
  op.SetShape(dims);
}

void InferCol2Im(Inference &op) {
  const DimVector x = op.DimsOfRank(0, 3);
  const std::optional<size_t> axes = op.Length(1) ? op.Length(1) : op.Length(2);
  if (!axes) return;
  abstract::CheckRank(*axes);
  op.Check(*axes >= 1, "image_shape must not be empty");
  const auto sizes = [&](size_t i, int64_t least) {
    RequireShape(op, i, {static_cast<int64_t>(*axes)}, "one size for each spatial axis");
    const std::optional<DimVector> given = op.Sizes(i);
    DimVector values = given ? *given : op.FreshDims(*axes);
    for (const Dim size : values) {
      op.Require(Ge(size, least), "the entries of {} must be {} or more, but are {}", op.Name(i), least,
                 Listed{values});
    }
    return values;
  };
  const DimVector image = sizes(1, 0);
  const DimVector block = sizes(2, 1);
  const Windows windows = OnnxWindows(op, block);
  Dim blocks = 1;
  for (size_t i = 0; i < *axes; ++i) blocks *= ConvolvedSize(op, image[i], windows[i], i + 2);
  op.Unify(x[2], blocks, "x has {} blocks, but the image {} has {}", x[2], Listed{image}, blocks);
  const Dim taps = Product(block);
  op.Require(Eq(Mod(x[1], taps), 0), "axis 1 has size {}, which is no multiple of the {} elements of a block", x[1],
             taps);
  DimVector dims = {x[0], FloorDiv(x[1], taps)};
  Append(dims, image);
  op.SetShape(std::move(dims));
}

void InferMaxUnpool(Inference &op) {
  op.RequireRankAtLeast(0, 3);
  const std::optional<DimVector> common = CommonShape(op, 2);
  DimVector dims = common ? *common : op.FreshDims(op.op().IntsAttr("kernel_shape").size() + 2);
  op.Check(dims.size() >= 3, "indices must have rank 3 or more, but has rank {}", dims.size());
  const IntVector kernel = WindowEntries(op, "kernel_shape", dims.size() - 2, 1);
  const Windows windows = OnnxWindows(op, DimVector(kernel.begin(), kernel.end()));
  if (op.Has(2)) {
    RequireShape(op, 2, {std::ssize(dims)}, "one size for each axis");
    const std::optional<DimVector> stated = op.Sizes(2);
    dims = stated ? *stated : op.FreshDims(dims.size());
  } else {
    for (size_t i = 0; i < windows.size(); ++i) {
      dims[i + 2] = (dims[i + 2] - 1) * windows[i].stride + windows[i].kernel - windows[i].Padding();
    }
  }
  for (const Dim size : dims) op.Require(Ge(size, 0), "the shape {} has a negative size", Listed{dims});
  op.SetShape(std::move(dims));
}

void InferMaxRoiPool(Inference &op) {
  const IntVector cells = WindowEntries(op, "pooled_shape", 2, 1);
  const Dim regions = op.DimsOfRank(1, 2)[0];
  RequireShape(op, 1, {regions, 5}, "an image and two corners for each region");
  const DimVector dims = {regions, op.DimsOfRank(0, 4)[1], cells[0], cells[1]};
  op.SetShape(0, dims);
  op.SetShape(1, dims);
}

}  // namespace mindspore::ops
