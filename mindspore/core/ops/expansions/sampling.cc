// Reading and writing images at computed places. Each op works on a table with a row for each place.

#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

/// The places in a box of any number of axes.
class Box : Notation {
 public:
  Box(Expansion &op, Ref sizes) : Notation(op), op_(op), sizes_(sizes) {}

  Ref count() const { return Product(sizes_); }

  /// The distance between neighbours along each axis, in row-major order.
  Ref Strides() const {
    const Ref axes = Count(Shape(sizes_));
    const Ref later = Where(Less(Unsqueeze(axes, {1}), axes), Max(sizes_, Int(1)), Int(1));
    return op_.Op("ReduceProd", {later, op_.Ints({1})});
  }

  /// `[places, axes]`
  Ref Coordinates() const {
    return op_.Op("onnx.Mod", {Div(Unsqueeze(Count(count()), {1}), Strides()), Max(sizes_, Int(1))});
  }

 private:
  Expansion &op_;
  Ref sizes_;
};

/// The attributes of a sliding window, as lists that broadcast against the spatial sizes.
struct Sliding {
  explicit Sliding(Expansion &op) {
    const auto entries = [&](std::string_view name, const std::vector<int64_t> &absent) {
      return op.op().HasAttr(name) ? op.Attr<std::vector<int64_t>>(name) : absent;
    };
    const std::vector<int64_t> pads = entries("pads", {0, 0});
    const auto middle = pads.begin() + std::ssize(pads) / 2;
    strides = op.Ints(entries("strides", {1}));
    dilations = op.Ints(entries("dilations", {1}));
    before = op.Ints({pads.begin(), middle});
    padding = op.Op("Add", {before, op.Ints({middle, pads.end()})});
  }

  /// Where each tap of each window lies in the image, as `[taps, windows, axes]`.
  Ref Taps(Expansion &op, Ref kernel, Ref windows) const {
    const Notation n(op);
    return n.Add(n.Unsqueeze(n.Mul(Box(op, kernel).Coordinates(), dilations), {1}),
                 n.Sub(n.Mul(Box(op, windows).Coordinates(), strides), before));
  }

  Ref strides{};
  Ref dilations{};
  Ref before{};
  Ref padding{};
};

/// Interpolates images at fractional indices.
class Sampler : Notation {
 public:
  /// `dtype` is that of the indices.
  Sampler(Expansion &op, TypeId dtype, std::string_view mode, std::string_view padding)
      : Notation(op), op_(op), dtype_(dtype), mode_(mode), padding_(padding) {}

  /// Reads `[batch, channels, *spatial]` at `[batch, points, axes]`, and gives `[batch, channels, points]`.
  Ref Read(Ref images, TypeId image_dtype, Ref points) const {
    const int64_t rank = op_.Rank(0);
    const Ref batch = Size(images, 0);
    const Ref channels = Size(images, 1);
    const Ref area = Product(op_.Sizes(images, 2, rank));
    const Ref rows =
      op_.Reshape(Transpose(op_.Reshape(images, {batch, channels, area}), {0, 2, 1}), {Mul(batch, area), channels});
    // What lies outside reads a row of zeros, since a weight of 0 would not silence an infinity.
    const Ref table = op_.Op("onnx.Pad", {rows, op_.Ints({1, 0, 0, 0})});

    // Each is `[batch, points, taps]`, and each axis multiplies the taps.
    Ref row = Unsqueeze(Count(batch), {1, 2});
    Ref weights = op_.Reshape(Real(1), {op_.Ints({1, 1, 1})});
    Ref inside = op_.Cast(weights, kNumberTypeBool);
    Ref taps = op_.Ints({1});
    for (int64_t axis = 2; axis < rank; ++axis) {
      const Ref size = Size(images, axis);
      const Neighbours next = NeighboursOf(Slice(points, 2, axis - 2, axis - 1));
      const Ref place = Padded(next.places, op_.Cast(size, dtype_));
      const Ref present = op_.Op("LogicalAnd", {Less(Real(-1), place), Less(place, op_.Cast(size, dtype_))});
      taps = Mul(taps, op_.Ints({next.count}));
      const auto combined = [&](std::string_view name, Ref so_far, Ref own) {
        return op_.Reshape(op_.Op(name, {Unsqueeze(so_far, {3}), Unsqueeze(own, {2})}),
                           {op_.Sizes(points, 0, 2), taps});
      };
      row = combined("Add", Mul(row, size), Int64(Where(present, place, Real(0))));
      inside = combined("LogicalAnd", inside, present);
      if (next.weights) weights = combined("Mul", weights, *next.weights);
    }
    Ref values = Gather(table, Where(inside, Add(row, Int(1)), Int(0)), 0);
    if (mode_ == "nearest") return Transpose(op_.Op("onnx.Squeeze", {values, op_.Ints({2})}), {0, 2, 1});
    const TypeId wide = kFloatTypes.contains(image_dtype) ? image_dtype : kNumberTypeFloat64;
    values = Sum(Mul(op_.Cast(values, wide), Unsqueeze(op_.Cast(weights, wide), {3})), 2);
    return Transpose(op_.Cast(values, image_dtype), {0, 2, 1});
  }

  Ref Real(double value) const { return op_.Number(value, dtype_); }

 private:
  struct Neighbours {
    int64_t count;
    Ref places;
    std::optional<Ref> weights;
  };

  Neighbours NeighboursOf(Ref position) const {
    if (mode_ == "nearest") return {1, op_.Op("Round", {position}), std::nullopt};
    const Ref low = op_.Op("Floor", {position});
    const Ref above = Sub(position, low);
    const Ref below = Sub(Real(1), above);
    const auto neighbours = [&](int64_t first, const std::vector<Ref> &weights) {
      const int64_t count = std::ssize(weights);
      return Neighbours{count, Add(low, op_.Cast(op_.Axes(first, first + count), dtype_)),
                        op_.Op("Concat", weights, {{"axis", MakeValue<int64_t>(2)}})};
    };
    if (mode_.ends_with("linear")) return neighbours(0, {below, above});
    // Keys's cubic kernel, at the distances `t` and `1 + t`.
    constexpr double kA = -0.75;
    const auto near = [&](Ref t) { return Add(Mul(Mul(t, t), Sub(Mul(t, Real(kA + 2)), Real(kA + 3))), Real(1)); };
    const auto far = [&](Ref t, Ref rest) { return Mul(Mul(t, Real(kA)), Mul(rest, rest)); };
    return neighbours(-1, {far(above, below), near(above), near(below), far(below, above)});
  }

  /// The element that stands at each place, or the place itself where the padding is zeros.
  Ref Padded(Ref places, Ref size) const {
    if (padding_ == "zeros") return places;
    const Ref last = Sub(size, Real(1));
    if (padding_ == "reflection") {
      const bool at_corners = op_.Flag("align_corners");
      const Ref margin = Real(at_corners ? 0 : 0.5);
      const Ref span = Max(at_corners ? last : size, Real(1));
      const Ref period = Add(span, span);
      const Ref shifted = Add(places, margin);
      const Ref phase = Sub(shifted, Mul(op_.Op("Floor", {Div(shifted, period)}), period));
      places = Sub(Sub(span, op_.Op("Abs", {Sub(phase, span)})), margin);
    }
    return op_.Op("Minimum", {Max(places, Real(0)), last});
  }

  Expansion &op_;
  TypeId dtype_;
  std::string_view mode_;
  std::string_view padding_;
};

Ref Reversed(Expansion &op, Ref value, int64_t axis) {
  return op.Op("ReverseV2", {value}, {{"axis", MakeValue(std::vector{axis})}});
}

}  // namespace

std::vector<Ref> ExpandGridSample(Expansion &op) {
  const Notation n(op);
  const int64_t rank = op.Rank(0);
  const TypeId dtype = op.DType(1) == kNumberTypeFloat64 ? kNumberTypeFloat64 : kNumberTypeFloat32;
  const Sampler sampler(op, dtype, op.op().StringAttr(op.op().HasAttr("planar_mode") ? "planar_mode" : "mode"),
                        op.op().StringAttr("padding_mode"));
  const Ref places = op.Sizes(op[1], 1, rank - 1);
  const Ref grid = op.Reshape(op.Cast(op[1], dtype), {n.Size(op[0], 0), n.Product(places), op.Ints({rank - 2})});
  const Ref one = sampler.Real(1);
  const Ref shifted = n.Add(Reversed(op, grid, 2), one);
  const Ref sizes = op.Cast(op.Sizes(op[0], 2, rank), dtype);
  const Ref doubled = op.Flag("align_corners") ? n.Mul(shifted, n.Sub(sizes, one)) : n.Sub(n.Mul(shifted, sizes), one);
  return {
    op.Reshape(sampler.Read(op[0], op.DType(0), n.Mul(doubled, sampler.Real(0.5))), {op.Sizes(op[0], 0, 2), places})};
}

std::vector<Ref> ExpandAffineGrid(Expansion &op) {
  const Notation n(op);
  const Ref sizes = n.Slice(op[1], 0, 2, 5);
  const Ref doubled = n.Mul(Box(op, sizes).Coordinates(), n.Int(2));
  // Aligned corners put a single element at -1.
  const Ref span = n.Max(op.Flag("align_corners") ? n.Sub(sizes, n.Int(1)) : sizes, n.Int(1));
  const Ref centred = n.Sub(op.Flag("align_corners") ? doubled : n.Add(doubled, n.Int(1)), span);
  const Ref ticks = Reversed(op, n.Div(op.Cast(centred, op.DType(0)), op.Cast(span, op.DType(0))), 1);
  const Ref points = op.Op("onnx.Pad", {ticks, op.Ints({0, 0, 0, 1}), op.Number(1)});
  const Ref mapped = op.Op("onnx.MatMul", {points, n.Transpose(op[0], {0, 2, 1})});
  return {op.Reshape(mapped, {n.Slice(op[1], 0, 0, 1), sizes, n.Shape(sizes)})};
}

std::vector<Ref> ExpandDeformConv(Expansion &op) {
  const Notation n(op);
  const int64_t rank = op.Rank(0);
  const Ref kernel = op.Sizes(op[1], 2, rank);
  const Ref windows = op.Sizes(op[2], 2, rank);
  const Ref taps = n.Product(kernel);
  const Ref window_count = n.Product(windows);
  const Ref reads = n.Mul(taps, window_count);
  const Ref axes = op.Ints({rank - 2});
  const Ref batch = n.Size(op[0], 0);

  // Each offset group is sampled as an image of its own.
  const Ref offset_groups = op.Ints({op.Attr<int64_t>("offset_group")});
  const Ref parts = n.Mul(batch, offset_groups);
  const Ref images = op.Reshape(op[0], {parts, n.Div(n.Size(op[0], 1), offset_groups), op.Sizes(op[0], 2, rank)});
  const Ref offsets = n.Transpose(op.Reshape(op[2], {parts, taps, axes, window_count}), {0, 1, 3, 2});
  const Ref points = n.Add(offsets, op.Cast(Sliding(op).Taps(op, kernel, windows), op.DType(0)));
  Ref columns =
    Sampler(op, op.DType(0), "linear", "zeros").Read(images, op.DType(0), op.Reshape(points, {parts, reads, axes}));
  if (op.Has(4)) columns = n.Mul(columns, op.Reshape(op[4], {parts, op.Ints({1}), reads}));

  const Ref groups = op.Ints({op.Attr<int64_t>("group")});
  const Ref outputs = n.Size(op[1], 0);
  const Ref depth = n.Mul(n.Size(op[1], 1), taps);
  Ref y = op.Op("onnx.MatMul", {op.Reshape(op[1], {groups, n.Div(outputs, groups), depth}),
                                op.Reshape(columns, {batch, groups, depth, window_count})});
  y = op.Reshape(y, {batch, outputs, windows});
  return {op.Has(3) ? n.Add(y, op.Op("onnx.Unsqueeze", {op[3], op.Axes(1, rank - 1)})) : y};
}

std::vector<Ref> ExpandCol2Im(Expansion &op) {
  const Notation n(op);
  const Sliding sliding(op);
  const Box image(op, op[1]);
  const Ref one = op.Ints({1});
  const Ref reach = n.Mul(n.Sub(op[2], one), sliding.dilations);
  const Ref room = n.Sub(n.Sub(n.Add(op[1], sliding.padding), reach), one);
  const Ref places = sliding.Taps(op, op[2], n.Add(op.Op("FloorDiv", {room, sliding.strides}), one));
  const Ref outside = op.Op("LogicalOr", {n.Less(places, n.Int(0)), op.Op("GreaterEqual", {places, op[1]})});
  // What falls on the padding goes to one more row, which is cut off.
  const Ref rows =
    n.Where(n.Equal(n.Sum(n.Int64(outside), 2), n.Int(0)), n.Sum(n.Mul(places, image.Strides()), 2), image.count());

  const Ref taps = n.Product(op[2]);
  const Ref channels = n.Div(n.Size(op[0], 1), taps);
  const Ref planes = n.Mul(n.Size(op[0], 0), channels);
  const Ref updates = n.Transpose(op.Reshape(op[0], {planes, taps, n.Size(op[0], 2)}), {1, 2, 0});
  const Ref zeros = n.Zeros(op.Op("Concat", {n.Add(image.count(), one), planes}), op.DType(0));
  const Ref sums = op.Op("onnx.ScatterND", {zeros, n.Unsqueeze(rows, {2}), updates}, {{"reduction", MakeValue("add")}});
  return {op.Reshape(n.Transpose(n.Slice(sums, 0, 0, -1), {1, 0}), {n.Size(op[0], 0), channels, op[1]})};
}

std::vector<Ref> ExpandMaxUnpool(Expansion &op) {
  const Notation n(op);
  const Sliding sliding(op);
  const Ref starts = n.Mul(n.Sub(op.Sizes(op[0], 2, op.Rank(0)), n.Int(1)), sliding.strides);
  const Ref sizes = n.Sub(n.Add(starts, op.Ints(op.Attr<std::vector<int64_t>>("kernel_shape"))), sliding.padding);
  const Ref shape = op.Has(2) ? op[2] : op.Op("Concat", {op.Sizes(op[0], 0, 2), sizes});
  const Ref flat =
    op.Op("onnx.ScatterElements", {n.Zeros(n.Product(shape), op.DType(0)), n.Flat(op[1]), n.Flat(op[0])});
  return {op.Reshape(flat, {shape})};
}

std::vector<Ref> ExpandCenterCropPad(Expansion &op) {
  const Notation n(op);
  const Ref axes = op.op().HasAttr("axes") ? op.Ints(op.Attr<std::vector<int64_t>>("axes")) : op.Axes(0, op.Rank(0));
  const Ref growth = n.Sub(n.Int64(op[1]), n.Gather(n.Shape(op[0]), axes, 0));
  const Ref before = n.Div(growth, n.Int(2));
  return {
    op.Op("onnx.Pad", {op[0], op.Op("Concat", {before, n.Sub(growth, before)}), op.builder().Constant(kNone), axes})};
}

}  // namespace mindspore::ops
