// MindSpore's convolutions, pools, pads and resampling.

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "formats/mindir/reader/op_call.h"
#include "utils/check_convert_utils.h"
#include "utils/checked_math.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

/// The last `count` entries, for a setting that may also list the batch and the channels, or be one number for all.
Integers Spatial(OpCall &op, Argument argument, size_t count, std::optional<int64_t> fallback = std::nullopt) {
  const Integers values = op.Ints(argument, fallback ? std::optional(Integers{*fallback}) : std::nullopt);
  if (values.size() == 1) return Integers(count, values[0]);
  if (values.size() < count) throw ValueError(fmt::format("{} must have {} entries", ListText(values), count));
  return {values.end() - static_cast<ptrdiff_t>(count), values.end()};
}

size_t SpatialRank(OpCall &op) {
  if (OpCall::Rank(op[0]) < 3)
    throw ValueError(fmt::format("x must have a batch, channels and more, but has rank {}", OpCall::Rank(op[0])));
  return OpCall::Rank(op[0]) - 2;
}

/// Pads that come in pairs, as ONNX lists them: all leading ones first.
Integers LeadingFirst(const Integers &pairs) {
  if (pairs.size() % 2 != 0) throw ValueError(fmt::format("the pads {} do not come in pairs", ListText(pairs)));
  Integers pads;
  for (const size_t side : {0, 1}) {
    for (size_t i = side; i < pairs.size(); i += 2) pads.push_back(pairs[i]);
  }
  return pads;
}

Integers OnBothSides(Integers pads) {
  const Integers leading = pads;
  pads.insert(pads.end(), leading.begin(), leading.end());
  return pads;
}

std::string_view PadModeOf(OpCall &op, Argument argument = "pad_mode") {
  const std::string_view mode = op.Choice(argument, {"pad", "same", "valid", "calculated"}, "valid");
  return mode == "calculated" ? "pad" : mode;
}

void RequireChannelsFirst(OpCall &op, Argument format = "format data_format") {
  if (op.Choice(format, {"NCHW", "NHWC", "NCDHW"}, "NCHW") == "NHWC") throw Unsupported("in the format NHWC");
}

/// Under `same` the file's own pads hold only for the sizes that it was exported with.
void SetPads(OpCall &op, AttrMap &attrs, size_t rank, std::string_view mode) {
  if (mode == "same") attrs["auto_pad"] = MakeValue("SAME_UPPER");
  if (mode == "pad") attrs["pads"] = MakeValue(LeadingFirst(Spatial(op, "pad_list pad", 2 * rank, 0)));
}

Result Conv2D(OpCall &op) {
  const std::string_view mode = PadModeOf(op);
  const auto four = [&](const char *name) {
    const Integers pair = Spatial(op, name, 2, 1);
    return MakeValue(Integers{1, 1, pair[0], pair[1]});
  };
  return op.Op("Conv2D", {op[0], op[1]},
               {{"out_channel", MakeValue(op.Int("out_channel"))},
                {"kernel_size", MakeValue(Spatial(op, "kernel_size", 2))},
                {"pad_mode", MakeValue(mode == "same"  ? SAME
                                       : mode == "pad" ? PAD
                                                       : VALID)},
                {"pad", MakeValue(mode == "pad" ? Spatial(op, "pad pad_list", 4, 0) : Integers(4, 0))},
                {"stride", four("stride")},
                {"dilation", four("dilation")},
                {"group", MakeValue(op.Int("group groups", 1))},
                {"format", MakeValue(op.Choice("format", {"NCHW", "NHWC"}, "NCHW") == "NHWC" ? NHWC : NCHW)}});
}

AttrMap ConvAttrs(OpCall &op, size_t rank) {
  RequireChannelsFirst(op);
  return {{"strides", MakeValue(Spatial(op, "stride strides", rank, 1))},
          {"dilations", MakeValue(Spatial(op, "dilation dilations", rank, 1))},
          {"group", MakeValue(op.Int("group groups", 1))}};
}

Result Conv3D(OpCall &op) {
  AttrMap attrs = ConvAttrs(op, 3);
  SetPads(op, attrs, 3, PadModeOf(op));
  return op.Op("onnx.Conv", {op[0], op[1]}, attrs);
}

/// The whole transposed convolution is cut or filled to the shape in operand 2.
Result Conv2DTranspose(OpCall &op) {
  const Node whole = op.Op("onnx.ConvTranspose", {op[0], op[1]}, ConvAttrs(op, 2));
  const Node missing = op.Op("Sub", {op.Slice(op.SizesAt({2, "input_sizes"}), 0, 2, 4), op.Shape(whole, 2, 4)});
  const Integers pads = PadModeOf(op) == "pad" ? Spatial(op, "pad pad_list", 4, 0) : Integers(4, 0);
  const Node before = PadModeOf(op) == "same"
                        ? op.Op("onnx.Div", {op.Op("Minimum", {missing, OpCall::Index(0)}), OpCall::Index(2)})
                        : op.Op("Neg", {OpCall::List({pads[0], pads[2]})});
  return op.Op("onnx.Pad", {whole, op.Concat({before, op.Op("Sub", {missing, before})}), ConstantNode(kNone),
                            OpCall::List({2, 3})});
}

Result Conv2DBackpropFilter(OpCall &op) {
  AttrMap attrs = ConvAttrs(op, 2);
  SetPads(op, attrs, 2, PadModeOf(op));
  const Node weight = op.Expand(op.NumberLike(0, op[0]), op.SizesAt({2, "filter_sizes"}));
  return op.Op("ConvWeightGrad", {op[1], weight, op[0]}, attrs);
}

Result Conv3DTranspose(OpCall &op) {
  AttrMap attrs = ConvAttrs(op, 3);
  SetPads(op, attrs, 3, PadModeOf(op));
  Integers extra = Spatial(op, "output_padding", 3, 0);
  // Under `valid` each input element gets a whole stride, even where the kernel is shorter.
  for (size_t i = 0; PadModeOf(op) == "valid" && i < extra.size(); ++i) {
    const int64_t gaps = CheckedAdd(OpCall::FixedSize(op[1], static_cast<int64_t>(i) + 2), -1);
    const int64_t reach = CheckedAdd(CheckedMul(gaps, GetValue<Integers>(attrs["dilations"])[i]), 1);
    const int64_t stride = GetValue<Integers>(attrs["strides"])[i];
    extra[i] = reach > 0 && stride > reach ? stride - reach : 0;
  }
  attrs["output_padding"] = MakeValue(extra);
  return op.Op("onnx.ConvTranspose", {op[0], op[1]}, attrs);
}

/// The convolutions with PyTorch's signatures, which differ in where their settings are. 0 is for one that is absent.
template <int kDilation, int kGroups, int kOutputPadding = 0, int kTransposed = 0>
Result Convolution(OpCall &op) {
  if (OpCall::Rank(op[0]) != OpCall::Rank(op[1])) throw Unsupported("without a batch");
  const size_t rank = SpatialRank(op);
  AttrMap attrs = {{"strides", MakeValue(Spatial(op, 3, rank, 1))},
                   {"dilations", MakeValue(Spatial(op, kDilation, rank, 1))},
                   {"group", MakeValue(op.Int(kGroups, 1))}};
  if (op.name().ends_with("Padding") || op.name().ends_with("Str")) {
    SetPads(op, attrs, rank, PadModeOf(op, 4));
  } else {
    attrs["pads"] = MakeValue(OnBothSides(Spatial(op, 4, rank, 0)));
  }
  const bool transposed = kOutputPadding != 0 && (kTransposed == 0 || op.Flag(kTransposed));
  if (transposed) attrs["output_padding"] = MakeValue(Spatial(op, kOutputPadding, rank, 0));
  return op.Op(transposed ? "onnx.ConvTranspose" : "onnx.Conv", {op[0], op[1], op.Has(2) ? op[2] : ConstantNode(kNone)},
               attrs);
}

/// A gradient takes the result of the pool and its gradient after `x`.
template <size_t kRank, bool kGradient = false>
Result Pool(OpCall &op) {
  constexpr int kFirst = kGradient ? 3 : 1;
  RequireChannelsFirst(op, {kFirst + 3, "format data_format"});
  if (op.Int("divisor_override", 0) != 0) throw Unsupported("with divisor_override");
  const std::string_view mode = PadModeOf(op, {kFirst + 2, "pad_mode padding"});
  AttrMap attrs = {{"kernel_shape", MakeValue(Spatial(op, {kFirst, "kernel_size ksize"}, kRank))},
                   {"strides", MakeValue(Spatial(op, {kFirst + 1, "strides"}, kRank, 1))},
                   {"ceil_mode", MakeValue(mode != "same" && op.Int("ceil_mode", 0) > 0)}};
  if (op.name().starts_with("Avg")) attrs["count_include_pad"] = MakeValue(op.Flag("count_include_pad"));
  SetPads(op, attrs, kRank, mode);
  return op.Op(op.target(), kGradient ? AnfNodePtrList{op[0], op[2]} : AnfNodePtrList{op[0]}, attrs);
}

/// The settings of the pools with PyTorch's signatures.
AttrMap PaddedPoolAttrs(OpCall &op, int ceil_mode) {
  const size_t rank = SpatialRank(op);
  const Integers kernel = Spatial(op, {1, "kernel_size ksize"}, rank);
  const bool has_strides = !op.Ints({2, "strides"}, Integers()).empty();
  return {{"kernel_shape", MakeValue(kernel)},
          {"strides", MakeValue(has_strides ? Spatial(op, {2, "strides"}, rank) : kernel)},
          {"pads", MakeValue(OnBothSides(Spatial(op, {3, "pads"}, rank, 0)))},
          {"ceil_mode", MakeValue(op.Flag({ceil_mode, "ceil_mode"}))}};
}

template <int64_t kRank>
Result PaddedAveragePool(OpCall &op) {
  if (op.Has(6)) throw Unsupported("with divisor_override");
  if (OpCall::Rank(op[0]) != kRank + 2) throw Unsupported("without a batch");
  AttrMap attrs = PaddedPoolAttrs(op, 4);
  attrs["count_include_pad"] = MakeValue(op.Flag(5, true));
  return op.Op("onnx.AveragePool", {op[0]}, attrs);
}

/// MindSpore counts positions within each channel, and ONNX within the whole tensor.
Result MaxPoolWithPositions(OpCall &op) {
  AttrMap attrs = PaddedPoolAttrs(op, 5);
  attrs["dilations"] = MakeValue(Spatial(op, {4, "dilation"}, SpatialRank(op), 1));
  if (!op.is_used_whole()) return op.OnlyFirst(op.Op("onnx.MaxPool", {op[0]}, attrs), 2);
  const AnfNodePtrList results = op.Ops("onnx.MaxPool", 2, {op[0]}, attrs);
  const Node positions = op.Op("onnx.Mod", {results[1], op.Op("ReduceProd", {op.Shape(op[0], 2, kToEnd)})});
  return AnfNodePtrList{results[0], op.Cast(positions, op.DTypeAt({6, "argmax_type"}, kNumberTypeInt64))};
}

Node AdaptivePool(OpCall &op, std::string_view name, const Node &x, const Integers &sizes) {
  return op.Op(name, {x}, {{"output_size", MakeValue(sizes)}});
}

Result AdaptiveAverage(OpCall &op) {
  return AdaptivePool(op, "AdaptiveAvgPool2D", op[0], Spatial(op, {1, "output_size"}, 2));
}

Result AdaptiveAverage1D(OpCall &op) {
  const Node pooled = AdaptivePool(op, "AdaptiveAvgPool2D", op.Unsqueeze(op[0], -1), {op.Int(1), 1});
  return op.Op("onnx.Squeeze", {pooled, OpCall::List({-1})});
}

/// A mean over boxes is one over their faces, and then along their depth.
Result AdaptiveAverage3D(OpCall &op) {
  const Integers sizes = Spatial(op, {1, "output_size"}, 3);
  const Node faces =
    AdaptivePool(op, "AdaptiveAvgPool2D",
                 op.Reshape(op[0], op.Concat({OpCall::List({-1}), op.Shape(op[0], -3, kToEnd)})), {sizes[1], sizes[2]});
  const Node rows = op.Reshape(faces, op.Concat({op.Shape(faces, 0, 2), OpCall::List({-1})}));
  const Node boxes = AdaptivePool(op, "AdaptiveAvgPool2D", rows, {sizes[0], -1});
  return op.Reshape(boxes, op.Concat({op.Shape(op[0], 0, -3), op.Shape(boxes, 1, 2), op.Shape(faces, 2, 4)}));
}

Result AdaptiveMaximum(OpCall &op) {
  return op.OnlyFirst(AdaptivePool(op, "AdaptiveMaxPool2D", op[0], Spatial(op, {1, "output_size"}, 2)), 2);
}

/// `pads` are pairs for the last axis, the one before it and so on.
Node PadFromLast(OpCall &op, const Node &pads, std::string_view mode) {
  const int64_t count = OpCall::FixedSize(pads, 0) / 2;
  if (count > OpCall::Rank(op[0])) throw ValueError("there are more pairs of pads than axes");
  Integers axes;
  while (std::ssize(axes) < count) axes.push_back(-1 - std::ssize(axes));
  const Node sides = op.Reshape(op.Op("Transpose", {op.Reshape(pads, OpCall::List({count, 2}))}), OpCall::List({-1}));
  const Node value = mode == "constant" && op.Has(2) ? op.Cast(op[2], OpCall::DType(op[0])) : ConstantNode(kNone);
  return op.Op("onnx.Pad", {op[0], sides, value, OpCall::List(axes)}, {{"mode", MakeValue(mode)}});
}

Result PadV3(OpCall &op) {
  if (!op.Flag("paddings_contiguous", true)) throw Unsupported("without paddings_contiguous");
  const std::string_view mode = op.Choice("mode", {"constant", "reflect", "edge", "circular"}, "constant");
  return PadFromLast(op, op.SizesAt(1), mode == "circular" ? "wrap" : mode);
}

Result PadInMode(OpCall &op) { return PadFromLast(op, op.SizesAt(1), op.target()); }

Result MirrorPad(OpCall &op) {
  const Integers pairs = op.Ints(1);
  const Node pads = OpCall::List(LeadingFirst(pairs));
  if (op.Choice("mode", {"constant", "reflect", "symmetric"}, "reflect") == "reflect") {
    return op.Op("onnx.Pad", {op[0], pads}, {{"mode", MakeValue("reflect")}});
  }
  Node x = op[0];
  for (int64_t axis = 0; axis < std::ssize(pairs) / 2; ++axis) {
    const int64_t before = pairs[2 * axis];
    const int64_t after = pairs[2 * axis + 1];
    if (before < 0 || after < 0) throw ValueError("a pad is negative");
    if (before == 0 && after == 0) continue;
    const Node mirror = op.Op("ReverseV2", {x}, {{"axis", MakeValue(Integers{axis})}});
    x =
      op.Concat({op.Slice(mirror, axis, -before, before > 0 ? kToEnd : 0), x, op.Slice(mirror, axis, 0, after)}, axis);
  }
  return x;
}

/// Whether float32 computes the positions of the samples without rounding, along every spatial axis of `x`.
bool SamplesExactly(const Node &x, const Node &sizes, std::string_view grid) {
  const abstract::Contents *known = TypeOf(sizes).contents();
  if (known == nullptr || !TypeOf(x).has_rank()) return false;
  const int64_t most = grid == "align_corners" ? 1 : 32;
  return std::ranges::equal(TypeOf(x).dims() | std::views::drop(2), *known, [&](Dim length, abstract::Element size) {
    for (int64_t factor = 1; factor <= most; factor *= 2) {
      if (ExactDiv(size.numerator, factor) == length || ExactDiv(length, factor) == size.numerator) return true;
    }
    return false;
  });
}

/// MindSpore computes them in float32, which at a boundary may pick another element than onnx.Resize does.
Node NearestSources(OpCall &op, const Node &length, const Node &size, std::string_view grid) {
  const auto real = [&](const Node &x) { return op.Cast(x, kNumberTypeFloat32); };
  const auto whole = [&](const Node &x) { return op.Cast(x, kNumberTypeInt64); };
  const Node one = OpCall::Index(1);
  const Node last = op.Op("Sub", {length, one});
  const Node steps = op.Op("Sub", {size, one});
  op.Op("Require", {op.Op("Minimum", {last, steps})},
        {{"relations", MakeValue(std::vector<std::string>{">="})},
         {"message", MakeValue("the resized axes must not be empty, before or after")}});
  Node places = real(op.Count(size));
  if (grid == "align_corners") {
    places = op.Op("Mul", {places, op.Op("onnx.Div", {real(last), real(op.Op("Maximum", {steps, one}))})});
    // Adding a half in float32 would round the number just below a half up.
    const Node halves = whole(op.Op("Add", {places, places}));
    return op.Op("Minimum", {op.Op("FloorDiv", {op.Op("Add", {halves, one}), OpCall::Index(2)}), last});
  }
  if (grid == "half_pixel") places = op.Op("Add", {places, op.NumberLike(0.5, places)});
  return op.Op("Minimum", {whole(op.Op("Mul", {places, op.Op("onnx.Div", {real(length), real(size)})})), last});
}

Node GatherNearest(OpCall &op, Node x, const Node &sizes, std::string_view grid) {
  const int64_t count = OpCall::FixedSize(sizes, 0);
  if (TypeOf(x).has_rank() && OpCall::Rank(x) != count + 2)
    throw ValueError(fmt::format("x must have rank {} for {} sizes, but has {}", count + 2, count, OpCall::Rank(x)));
  for (int64_t i = 0; i < count; ++i) {
    const Node size = op.Op("Gather", {sizes, OpCall::Index(i), OpCall::Index(0)});
    x = op.Op("Gather", {x, NearestSources(op, op.Size(x, i + 2), size, grid), OpCall::Index(i + 2)});
  }
  return x;
}

Node Resized(OpCall &op, std::string_view grid) {
  const Argument size(1, "size");
  if (!op.Has(size)) throw Unsupported("with scales");
  const Node sizes = op.SizesAt(size);
  if (op.target() == "nearest" && !SamplesExactly(op[0], sizes, grid)) return GatherNearest(op, op[0], sizes, grid);
  const Node none = ConstantNode(kNone);
  return op.Op("onnx.Resize", {op[0], none, none, op.Concat({op.Shape(op[0], 0, 2), sizes})},
               {{"mode", MakeValue(op.target())},
                {"coordinate_transformation_mode", MakeValue(grid)},
                {"nearest_mode", MakeValue(grid == "asymmetric" ? "floor" : "round_prefer_ceil")}});
}

Result Resize(OpCall &op) {
  if (op.Flag({2, "align_corners"})) return Resized(op, "align_corners");
  return Resized(op, op.Flag({3, "half_pixel_centers"}) ? "half_pixel" : "asymmetric");
}

Result ResizeLinear1D(OpCall &op) {
  const std::string_view grid =
    op.Choice({2, "coordinate_transformation_mode"}, {"asymmetric", "align_corners", "half_pixel"}, "align_corners");
  // Unlike the kernels for more axes, this one takes the first element for a size of 1.
  return Resized(op, grid == "half_pixel" ? "pytorch_half_pixel" : grid);
}

Result Upsample(OpCall &op) {
  const bool aligned = op.Flag({3, "align_corners"});
  return Resized(op, op.target() == "nearest" ? "asymmetric" : aligned ? "align_corners" : "half_pixel");
}

Result Blocks(OpCall &op) {
  RequireChannelsFirst(op);
  return op.Op(op.target(), {op[0]}, {{"blocksize", MakeValue(op.Int("block_size"))}});
}

constexpr auto kWindowMappings = std::to_array<Mapping>({
  {"Conv2D", Conv2D},
  {"Conv3D", Conv3D},
  {"Conv2DTranspose Conv2DBackpropInput", Conv2DTranspose},
  {"Conv2DBackpropFilter", Conv2DBackpropFilter},
  {"Conv3DTranspose", Conv3DTranspose},
  {"Conv1DExt Conv2DExt Conv3DExt Conv1DPadding Conv2DPadding Conv3DPadding", Convolution<5, 6>},
  {"ConvTranspose2D", Convolution<7, 6, 5>},
  {"Convolution ConvolutionStr", Convolution<5, 8, 7, 6>},

  {"MaxPool", Pool<2>, "onnx.MaxPool"},
  {"MaxPool3D", Pool<3>, "onnx.MaxPool"},
  {"AvgPool", Pool<2>, "onnx.AveragePool"},
  {"AvgPool3D", Pool<3>, "onnx.AveragePool"},
  {"MaxPoolGrad", Pool<2, true>, "MaxPoolInputGrad"},
  {"AvgPoolGrad", Pool<2, true>, "AveragePoolInputGrad"},
  {"AvgPool1D", PaddedAveragePool<1>},
  {"AvgPool2D", PaddedAveragePool<2>},
  {"AvgPool3DExt", PaddedAveragePool<3>},
  {"MaxPoolWithArgmaxV2 MaxPool3DWithArgmax MaxPoolWithIndices", MaxPoolWithPositions},
  {"AdaptiveAvgPool1D", AdaptiveAverage1D},
  {"AdaptiveAvgPool2D AdaptiveAvgPool2DExt", AdaptiveAverage},
  {"AdaptiveAvgPool3D AdaptiveAvgPool3DExt", AdaptiveAverage3D},
  {"AdaptiveMaxPool2D", AdaptiveMaximum},

  {"Pad",
   [](OpCall &op) -> Result { return op.Op("onnx.Pad", {op[0], OpCall::List(LeadingFirst(op.Ints("paddings")))}); }},
  {"PadV3", PadV3},
  {"MirrorPad", MirrorPad},
  {"ConstantPadND", PadInMode, "constant"},
  {"ReflectionPad1D ReflectionPad2D ReflectionPad3D", PadInMode, "reflect"},
  {"ReplicationPad1D ReplicationPad2D ReplicationPad3D", PadInMode, "edge"},

  {"ResizeBilinear ResizeBilinearV2", Resize, "linear"},
  {"ResizeNearestNeighbor ResizeNearestNeighborV2", Resize, "nearest"},
  {"ResizeLinear1D", ResizeLinear1D, "linear"},
  {"UpsampleNearest1D UpsampleNearest2D UpsampleNearest3D", Upsample, "nearest"},
  {"UpsampleLinear1D UpsampleBilinear2D UpsampleTrilinear3D", Upsample, "linear"},
  {"UpsampleBicubic2D", Upsample, "cubic"},
  {"DepthToSpace", Blocks, "onnx.DepthToSpace"},
  {"SpaceToDepth", Blocks, "onnx.SpaceToDepth"},
  {"PixelShuffle",
   [](OpCall &op) -> Result {
     return op.Op("onnx.DepthToSpace", {op[0]}, {{"blocksize", MakeValue(op.Int(1))}, {"mode", MakeValue("CRD")}});
   }},
});

}  // namespace

std::span<const Mapping> WindowMappings() { return kWindowMappings; }

}  // namespace mindspore::mindir::reader
