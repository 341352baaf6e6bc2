// Rules for convolution and pooling.

#include <limits>

#include "formats/mindir/lowering/builder.h"
#include "utils/text.h"

namespace mindspore::mindir::lowering {
namespace {

/// How a window moves over the axes after the channels.
struct Window {
  Window(const Call &call, Ints sizes) : kernel(std::move(sizes)) {
    const auto attr = [&](std::string_view name, size_t count, int64_t absent) {
      return call.op.HasAttr(name) ? call.op.Attr<Ints>(name) : Ints(count, absent);
    };
    strides = attr("strides", kernel.size(), 1);
    dilations = attr("dilations", kernel.size(), 1);
    pads = attr("pads", 2 * kernel.size(), 0);
    for (size_t i = 0; i < kernel.size(); ++i) extents.push_back((kernel[i] - 1) * dilations[i] + 1);
  }

  int64_t rank() const { return std::ssize(kernel); }

  Ints kernel;
  Ints strides;
  Ints dilations;
  /// All leading ones come first.
  Ints pads;
  Ints extents;
};

/// One entry for each axis after the channels.
struct Padding {
  Val before;
  Val after;
};

Ints Joined(Ints front, const Ints &back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Ints KernelOf(const Val &weight) {
  Ints kernel;
  for (int64_t axis = 2; axis < weight.rank(); ++axis) kernel.push_back(weight.size(axis));
  return kernel;
}

Val Image(Builder &b, const Val &x) { return b.Sizes(x, 2, x.rank()); }

Val CeilDiv(Builder &b, const Val &x, const Val &divisor) {
  return b.Op("FloorDiv", {b.Add(x, b.Sub(divisor, Integer(1))), divisor});
}

/// How far `count` windows reach.
Val Reach(Builder &b, const Window &window, const Val &count) {
  return b.Add(b.Mul(b.Sub(count, Integer(1)), List(window.strides)), List(window.extents));
}

Padding Halved(Builder &b, const Call &call, const Val &total) {
  const Val half = b.Op("FloorDiv", {total, Integer(2)});
  const Val rest = b.Sub(total, half);
  return call.Text("auto_pad") == "SAME_UPPER" ? Padding{half, rest} : Padding{rest, half};
}

Padding StatedPadding(const Window &window) {
  const auto middle = window.pads.begin() + window.rank();
  return {List({window.pads.begin(), middle}), List({middle, window.pads.end()})};
}

Padding PaddingOf(Builder &b, const Call &call, const Window &window) {
  if (!call.Text("auto_pad").starts_with("SAME")) return StatedPadding(window);
  const Val image = Image(b, call[0]);
  return Halved(b, call, b.Max(b.Sub(Reach(b, window, CeilDiv(b, image, List(window.strides))), image), Integer(0)));
}

Val Padded(Builder &b, const Val &x, const Padding &padding, double value) {
  return b.Op("onnx.Pad",
              {x, b.Join({padding.before, padding.after}), Number(value, x.dtype()), List(Iota(2, x.rank()))});
}

Val WithBias(Builder &b, const Call &call, const Val &y) {
  return call.Has(2) ? b.Add(y, b.Unsqueeze(call[2], Iota(1, y.rank() - 1))) : y;
}

/// MindSpore's convolution over two or three axes, which takes its pads axis by axis.
Val Convolved(Builder &b, const Val &x, const Val &weight, const Window &window, int64_t groups) {
  const AbstractBasePtr type =
    b.TypeOf("onnx.Conv", {x, weight},
             {{"strides", window.strides}, {"dilations", window.dilations}, {"pads", window.pads}, {"group", groups}});
  Ints pads;
  for (int64_t i = 0; i < window.rank(); ++i) pads.insert(pads.end(), {window.pads[i], window.pads[window.rank() + i]});
  const bool flat = window.rank() == 2;
  return b.Emit(flat ? "Conv2D" : "Conv3D", {x, weight}, type,
                {{"out_channel", weight.size(0)},
                 {"kernel_size", window.kernel},
                 {"mode", 1},
                 {"pad_mode", "pad"},
                 {"pad", pads},
                 {"pad_list", pads},
                 {flat ? "stride" : "strides", Joined({1, 1}, window.strides)},
                 {flat ? "dilation" : "dilations", Joined({1, 1}, window.dilations)},
                 {"group", groups},
                 {"groups", groups},
                 {"format", flat ? "NCHW" : "NCDHW"}});
}

Val Conv(Builder &b, const Call &call) {
  Window window(call, KernelOf(call[1]));
  if (window.rank() > 3) throw Unsupported("MindSpore convolves over three axes at most");
  if (call[0].dtype() == kNumberTypeFloat64) throw Unsupported("MindSpore does not convolve float64");
  const Padding padding = PaddingOf(b, call, window);
  const std::optional<Ints> pads = b.Join({padding.before, padding.after}).ints();
  const Val x = pads ? call[0] : Padded(b, call[0], padding, 0);
  window.pads = pads.value_or(Ints(2 * window.rank(), 0));
  const Ints added = window.rank() == 1 ? Ints{2} : Ints();
  if (!added.empty()) {
    for (Ints *list : {&window.kernel, &window.strides, &window.dilations}) list->insert(list->begin(), 1);
    window.pads = {0, window.pads[0], 0, window.pads[1]};
  }
  const Val y = Convolved(b, b.Unsqueeze(x, added), b.Unsqueeze(call[1], added), window, call.Int("group"));
  return WithBias(b, call, b.Squeeze(y, added));
}

/// A plain convolution of the input with zeros between its elements, which serves for every rank and padding.
Val ConvTranspose(Builder &b, const Call &call) {
  const Window window(call, KernelOf(call[1]));
  const int64_t rank = call[0].rank();
  const int64_t groups = call.Int("group");
  Val x = call[0];
  for (int64_t axis = 2; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis - 2];
    if (stride == 1) continue;
    const Val spaced =
      b.Op("onnx.Pad", {b.Unsqueeze(x, {axis + 1}), List({0, stride - 1}), call.Like(0), List({axis + 1})});
    x = b.Reshape(spaced, {b.Sizes(x, 0, axis), b.Mul(b.Size(x, axis), Integer(stride)), b.Sizes(x, axis + 1, rank)});
  }

  const Val extra =
    List(call.op.HasAttr("output_padding") ? call.op.Attr<Ints>("output_padding") : Ints(window.rank(), 0));
  const Val full = b.Add(Reach(b, window, Image(b, call[0])), extra);
  Padding cut = StatedPadding(window);
  Val size = b.Sub(full, b.Add(cut.before, cut.after));
  if (call.op.HasAttr("output_shape") || call.Text("auto_pad").starts_with("SAME")) {
    const Ints stated = call.op.HasAttr("output_shape") ? call.op.Attr<Ints>("output_shape") : Ints();
    size = stated.empty() ? Image(b, x) : List({stated.end() - window.rank(), stated.end()});
    cut = Halved(b, call, b.Max(b.Sub(full, size), Integer(0)));
  }
  const Val before = b.Sub(b.Sub(List(window.extents), Integer(1)), cut.before);
  const Val after = b.Sub(b.Add(size, cut.before), Image(b, x));

  const Val grouped = b.Reshape(call[1], {List({groups, -1}), b.Sizes(call[1], 1, rank)});
  const Val swapped = b.Reshape(b.Transpose(grouped, Joined({0, 2, 1}, Iota(3, rank + 1))),
                                {List({-1, call[1].size(0) / groups}), List(window.kernel)});
  const Val weight = b.Op("ReverseV2", {swapped}, {{"axis", Iota(2, rank)}});
  return WithBias(b, call,
                  b.Op("onnx.Conv", {Padded(b, x, {before, after}, 0), weight},
                       {{"dilations", window.dilations}, {"group", groups}}));
}

/// For each place in the window along axis `i` of the image, the elements that it meets.
Vals Taps(Builder &b, const Val &x, const Window &window, int64_t i) {
  Vals taps;
  for (int64_t offset = 0; offset < window.extents[i]; offset += window.dilations[i]) {
    const int64_t behind = window.extents[i] - 1 - offset;
    const Val end = List({behind == 0 ? std::numeric_limits<int64_t>::max() : -behind});
    taps.push_back(b.Slice(x, i + 2, List({offset}), end, window.strides[i]));
  }
  return taps;
}

/// Whether an element of a window replaces the largest so far. A NaN counts only if there is nothing else.
Val Beats(Builder &b, const Val &x, const Val &largest) {
  const Val is_above = b.Op("Greater", {x, largest});
  return x.is_float() ? b.Op("LogicalOr", {is_above, b.Op("IsNan", {largest})}) : is_above;
}

Val PaddedForMaxima(Builder &b, const Val &x, const Padding &padding) {
  return Padded(b, x, padding, x.is_float() ? kNan : -kInfinity);
}

/// The largest element of each window, and the flat index of the first such.
Val MaximaWithIndices(Builder &b, const Call &call, const Window &window, const Padding &padding) {
  if (call.Flag("storage_order")) throw Unsupported("indices in column-major order have no expansion");
  Val x = PaddedForMaxima(b, call[0], padding);
  Val indices = Padded(b, b.Reshape(b.Positions(b.Op("onnx.Size", {call[0]})), {b.Sizes(call[0])}), padding, -1);
  for (int64_t i = window.rank() - 1; i >= 0; --i) {
    const Vals values = Taps(b, x, window, i);
    const Vals places = Taps(b, indices, window, i);
    x = values[0];
    indices = places[0];
    for (size_t k = 1; k < values.size(); ++k) {
      const Val is_better = b.Op("LogicalOr", {Beats(b, values[k], x), b.Op("Less", {indices, Integer(0)})});
      const Val wins = b.Op("LogicalAnd", {is_better, b.Op("GreaterEqual", {places[k], Integer(0)})});
      x = b.Where(wins, values[k], x);
      indices = b.Where(wins, places[k], indices);
    }
  }
  return b.MakeTuple({x, indices});
}

/// The largest element or the mean of each whole window.
Val Pooled(Builder &b, Val x, const Window &window, bool largest) {
  // MindSpore's MaxPool never gives less than the least finite number.
  if (!largest && window.rank() == 2 && window.extents == window.kernel && x.dtype() == kNumberTypeFloat32) {
    return b.Emit(
      "AvgPool", {x}, b.TypeOf("onnx.AveragePool", {x}, {{"kernel_shape", window.kernel}, {"strides", window.strides}}),
      {{"kernel_size", window.kernel}, {"strides", window.strides}, {"pad_mode", "VALID"}, {"format", "NCHW"}});
  }
  for (int64_t i = 0; i < window.rank(); ++i) {
    Val total;
    for (const Val &part : Taps(b, x, window, i)) {
      total = !total ? part : largest ? b.Where(Beats(b, part, total), part, total) : b.Add(total, part);
    }
    x = largest ? total : b.Div(total, Number(static_cast<double>(window.kernel[i]), x.dtype()));
  }
  return x;
}

Val Pool(Builder &b, const Call &call) {
  constexpr int64_t kMaxKernel = 1024;
  const Window window(call, call.op.Attr<Ints>("kernel_shape"));
  if (std::ranges::max(window.kernel) > kMaxKernel) throw Unsupported("the window is too large");
  const Padding stated = PaddingOf(b, call, window);
  const Val none = List(Ints(window.rank(), 0));
  // What the last windows cover beyond the padding, where their number is rounded up.
  Val overhang = none;
  if (call.Flag("ceil_mode") && call.Text("auto_pad") == "NOTSET") {
    const Val to_end = b.Add(Image(b, call[0]), stated.before);
    const Val whole = b.Add(to_end, stated.after);
    const Val strides = List(window.strides);
    const Val count =
      b.Min(b.Add(CeilDiv(b, b.Sub(whole, List(window.extents)), strides), Integer(1)), CeilDiv(b, to_end, strides));
    overhang = b.Sub(Reach(b, window, count), whole);
  }
  const Padding all{stated.before, b.Add(stated.after, overhang)};

  if (call.op.gives_tuple()) return MaximaWithIndices(b, call, window, all);
  if (call.op.def().name == "onnx.MaxPool") return Pooled(b, PaddedForMaxima(b, call[0], all), window, true);
  if (call.op.HasAttr("p")) {
    // Powers soon outgrow float32.
    const auto wide = [](double value) { return Number(value, kNumberTypeFloat64); };
    const auto p = static_cast<double>(call.Int("p"));
    const Val powers = b.Op("Pow", {b.Op("Abs", {b.Cast(call[0], kNumberTypeFloat64)}), wide(p)});
    const Val sums =
      b.Mul(Pooled(b, Padded(b, powers, all, 0), window, false), wide(static_cast<double>(SizeOf(window.kernel))));
    return b.Cast(b.Op("Pow", {sums, wide(1 / p)}), call[0].dtype());
  }
  Val means = Pooled(b, Padded(b, call[0], all, 0), window, false);
  const bool counts_pads = call.Flag("count_include_pad");
  const Padding left_out = counts_pads ? Padding{none, overhang} : all;
  if (left_out.before.ints() == none.ints() && left_out.after.ints() == none.ints()) return means;
  const Val counted = counts_pads ? b.Add(Image(b, call[0]), b.Add(stated.before, stated.after)) : Image(b, call[0]);
  const Val ones = b.Op("onnx.Expand", {call.Like(1), b.Join({List({1, 1}), counted})});
  return b.Div(means, Pooled(b, Padded(b, ones, left_out, 0), window, false));
}

Val AdaptivePool(Builder &b, const Call &call) {
  const int64_t rank = call[0].rank();
  const bool largest = call.op.def().name == "AdaptiveMaxPool2D";
  const Ints sizes = call.op.Attr<Ints>("output_size");
  if (sizes == Ints{1, 1}) {
    return b.Op(largest ? "ReduceMax" : "ReduceMean", {call[0], List({rank - 2, rank - 1})}, {{"keep_dims", true}});
  }
  if (rank > 4) throw Unsupported("MindSpore pools adaptively only up to rank 4");
  if (!largest) return b.Emit("AdaptiveAvgPool2D", {call[0]}, call.type, {{"output_size", sizes}});
  const AbstractBasePtr with_indices = TupleOf({call.type, TensorOf(kNumberTypeInt64, call.Result().dims())});
  const auto maxima = [&](const Val &x) {
    return b.Item(b.Emit("AdaptiveMaxPool2D", {x}, with_indices, {{"output_size", sizes}}), 0);
  };
  // MindSpore overlooks NaN.
  const Val has_nan = b.Op("Greater", {maxima(b.Cast(b.Op("IsNan", {call[0]}), call[0].dtype())), call.Like(0)});
  return b.Where(has_nan, call.Like(kNan), maxima(call[0]));
}

}  // namespace

void AddWindowRules(Rules &rules) {
  rules.insert({{"AdaptiveAvgPool2D", AdaptivePool},
                {"AdaptiveMaxPool2D", AdaptivePool},
                {"onnx.AveragePool", Pool},
                {"onnx.Conv", Conv},
                {"onnx.ConvTranspose", ConvTranspose},
                {"onnx.LpPool", Pool},
                {"onnx.MaxPool", Pool}});
}

}  // namespace mindspore::mindir::lowering
