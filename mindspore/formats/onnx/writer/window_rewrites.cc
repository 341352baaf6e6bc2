// Rewrites of convolutions and pools.

#include <algorithm>

#include "formats/onnx/writer/rewrites.h"

namespace mindspore::onnx::writer {
namespace {

Integers IntsOr(const Site &op, std::string_view name, size_t count, int64_t fill) {
  return op.op().HasAttr(name) && !op.op().IntsAttr(name).empty() ? op.Attr<Integers>(name) : Integers(count, fill);
}

bool IsDilated(const Site &op) {
  return std::ranges::any_of(IntsOr(op, "dilations", 0, 1), [](int64_t dilation) { return dilation != 1; });
}

/// ONNX Runtime cannot find the padding of a dilated kernel by itself.
Rewritten Conv(Site &op) {
  const std::string_view padding = op.op().StringAttr("auto_pad");
  if (!padding.starts_with("SAME") || !IsDilated(op)) return std::nullopt;
  const int64_t rank = std::ssize(op.Dims(0));
  const Ref one = op.Int(1);
  const Ref strides = op.Ints(IntsOr(op, "strides", rank - 2, 1));
  const Ref reach =
    op.Op("Mul", {op.Op("Sub", {op.Sizes(op[1], 2, rank), one}), op.Ints(op.Attr<Integers>("dilations"))});
  // How much of the axis lies after the start of the last window.
  const Ref rest = op.Op("onnx.Mod", {op.Op("Sub", {op.Sizes(op[0], 2, rank), one}), strides});
  const Ref total = op.Op("Maximum", {op.Op("Sub", {reach, rest}), op.Int(0)});
  const Ref half = op.Op("onnx.Div", {total, op.Int(2)});
  const Ref other = op.Op("Sub", {total, half});
  const auto [before, after] = padding == "SAME_UPPER" ? std::pair(half, other) : std::pair(other, half);
  op.changed.attrs.erase("auto_pad");
  op.changed.attrs.erase("pads");
  if (const std::optional<Integers> pads = op.out.Known(op.Op("Concat", {before, after}))) {
    op.changed.attrs["pads"] = MakeValue(*pads);
  } else {
    const Ref none = op.Ints({0, 0});
    op.changed.operands[0] = op.Op("onnx.Pad", {op[0], op.Op("Concat", {none, before, none, after})});
  }
  return std::nullopt;
}

/// Before opset 22, ONNX's inference counts a last window that starts in the padding, which no runtime computes. So
/// such an axis is made to end with the window before.
void EndAtLastWindow(Site &op) {
  const auto kernel = op.Attr<Integers>("kernel_shape");
  const Integers strides = IntsOr(op, "strides", kernel.size(), 1);
  const Integers dilations = IntsOr(op, "dilations", kernel.size(), 1);
  Integers pads = IntsOr(op, "pads", 2 * kernel.size(), 0);
  const auto *results = op.changed.type->as<abstract::AbstractTuple>();
  const DimSpan counts = (results != nullptr ? *(*results)[0]->as<abstract::AbstractTensor>() : op.Result()).dims();
  for (size_t i = 0; i < kernel.size(); ++i) {
    const Dim size = op.Dims(0)[2 + i];
    if (!size.is_static() || !counts[2 + i].is_static()) continue;
    const int64_t needed =
      ((counts[2 + i] - 1) * strides[i] + Dim(kernel[i] - 1) * dilations[i] + 1 - pads[i] - size).value();
    int64_t &after = pads[kernel.size() + i];
    if (needed >= after) continue;
    after = std::max<int64_t>(needed, 0);
    op.changed.attrs["pads"] = MakeValue(pads);
    if (needed >= 0) continue;
    if (results != nullptr) throw ValueError("indices under ceil_mode, with a stride above the kernel, need opset 22");
    Ref &x = op.changed.operands[0];
    x = op.Op("onnx.Slice", {x, op.Ints({0}), op.Ints({needed}), op.Ints({static_cast<int64_t>(2 + i)})});
  }
}

Rewritten Pool(Site &op) {
  if (!IsDilated(op)) op.changed.attrs.erase("dilations");
  if (op.op().StringAttr("auto_pad").starts_with("SAME")) op.changed.attrs.erase("ceil_mode");
  if (op.opset() < 22 && op.Flag("ceil_mode") && op.op().StringAttr("auto_pad") == "NOTSET" && !op.lacks_ranks()) {
    EndAtLastWindow(op);
  }
  return std::nullopt;
}

/// Gathers each window onto a new axis, and repeats the last element of one that is shorter than the longest.
Ref PooledAlong(Site &op, Ref x, int64_t axis, int64_t count, bool mean) {
  const int64_t trailing = op.Rank(0) - axis - 1;
  const Ref size = op.Size(x, axis);
  const auto share = [&](Ref place, int64_t rounding) {
    return op.Op("onnx.Div", {op.Op("Add", {op.Op("Mul", {place, size}), op.Int(rounding)}), op.Int(count)});
  };
  const Ref first = op.Unsqueezed(share(op.Ints(Between(0, count)), 0), {1});
  const Ref end = op.Unsqueezed(share(op.Ints(Between(1, count + 1)), count - 1), {1});
  const Ref places = op.Op("Add", {first, op.Count(share(op.Int(1), 2 * count - 2))});
  const Ref windows = op.Op("Gather", {x, op.Op("Minimum", {places, op.Op("Sub", {end, op.Int(1)})}), op.Int(axis)});
  if (!mean) return op.Op("ReduceMax", {windows, op.Ints({axis + 1})});
  const Ref inside = op.Unsqueezed(op.Op("Less", {places, end}), Between(2, 2 + trailing));
  const Ref sums = op.Op("ReduceSum", {op.Op("Where", {inside, windows, op.Number(0)}), op.Ints({axis + 1})});
  const Ref lengths =
    op.Op("Reshape", {op.Op("Sub", {end, first}), op.Ints(trailing == 0 ? Integers{-1} : Integers{-1, 1})});
  return op.Op("onnx.Div", {sums, op.Cast(lengths, op.DType(0))});
}

template <bool kMean>
Rewritten AdaptivePool(Site &op) {
  const int64_t rank = std::ssize(op.Dims(0));
  const std::span<const int64_t> stated = op.op().IntsAttr("output_size");
  const Integers counts = {stated.front(), stated.back()};
  if (counts == Integers{1, 1})
    return op.Reduce(kMean ? "ReduceMean" : "ReduceMax", op[0], op.Ints({rank - 2, rank - 1}));
  Integers kernel;
  for (int64_t i = 0; i < 2; ++i) {
    const Dim size = op.Dims(0)[rank - 2 + i];
    if (counts[i] == -1) kernel.push_back(1);
    if (counts[i] > 0 && size.is_static() && size.value() % counts[i] == 0) kernel.push_back(size.value() / counts[i]);
  }
  // MaxPool would pass over a NaN.
  if (kMean && rank == 4 && kernel.size() == 2) {
    return op.Op("onnx.AveragePool", {op[0]}, {{"kernel_shape", MakeValue(kernel)}, {"strides", MakeValue(kernel)}});
  }
  if (DTypeBits(op.DType(0)) < 32) return op.out.Through(op.changed, op.DType(0), kNumberTypeFloat32);
  Ref x = op[0];
  for (int64_t i = 0; i < 2; ++i) {
    if (counts[i] == 0) x = op.Op("Gather", {x, op.Ints({}), op.Int(rank - 2 + i)});
    if (counts[i] > 0) x = PooledAlong(op, x, rank - 2 + i, counts[i], kMean);
  }
  return x;
}

}  // namespace

Rewrites WindowRewrites() {
  return {
    {"AdaptiveAvgPool2D", AdaptivePool<true>},
    {"AdaptiveMaxPool2D", AdaptivePool<false>},
    {"onnx.AveragePool", Pool},
    {"onnx.Conv", Conv},
    {"onnx.LpPool", Pool},
    {"onnx.MaxPool", Pool},
  };
}

}  // namespace mindspore::onnx::writer
