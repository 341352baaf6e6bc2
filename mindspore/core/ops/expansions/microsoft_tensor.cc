// Expansions of what ONNX Runtime has for the ops of other frameworks that ONNX lacks, or once lacked.

#include <limits>
#include <numeric>

#include "ops/expansions/microsoft.h"
#include "utils/text.h"

namespace mindspore::ops {
namespace {

/// Where the samples of each region lie along one axis of the image, as `[regions, samples]`.
struct CropAxis {
  Ref inside;
  /// 0 for those that are not inside.
  Ref place;
};

/// `axis` is 0 for the height and 1 for the width.
CropAxis CropAlong(Expansion &op, int64_t axis) {
  const Shorthand n(op);
  const auto real = [&](Ref integers) { return op.Cast(integers, op.DType(0)); };
  const Ref count = n.Int64(n.Slice(op[3], 0, axis, axis + 1));
  const Ref steps = real(n.Count(count));
  const Ref gaps = real(n.Sub(count, n.Int(1)));
  const Ref extent = real(n.Sub(n.Size(op[0], 2 + axis), n.Int(1)));
  const Ref first = n.Slice(op[1], 1, axis, axis + 1);
  const Ref last = n.Slice(op[1], 1, axis + 2, axis + 3);
  const Ref zero = op.Number(0);
  const Ref stride = n.Div(n.Mul(n.Sub(last, first), extent), n.Max(gaps, op.Number(1)));
  // The last sample must not be rounded out of the image, and a single one lies in the middle.
  const Ref end = n.Where(n.Equal(gaps, zero), n.Mul(n.Add(first, last), op.Number(0.5)), last);
  const Ref place =
    n.Where(n.Equal(steps, gaps), n.Mul(end, extent), n.Add(n.Mul(first, extent), n.Mul(steps, stride)));
  const Ref inside = n.And(n.AtMost(zero, place), n.AtMost(place, extent));
  return {inside, n.Where(inside, place, zero)};
}

Ref TimesAttr(Expansion &op, Ref x, std::string_view name) {
  return op.Op("Mul", {x, op.Number(op.Attr<float>(name))});
}

}  // namespace

std::vector<Ref> ExpandAffine(Expansion &op) {
  return {op.Op("Add", {TimesAttr(op, op[0], "alpha"), op.Number(op.Attr<float>("beta"))})};
}

std::vector<Ref> ExpandScale(Expansion &op) { return {TimesAttr(op, op[0], "scale")}; }

std::vector<Ref> ExpandScaledTanh(Expansion &op) {
  return {TimesAttr(op, op.Op("Tanh", {TimesAttr(op, op[0], "beta")}), "alpha")};
}

std::vector<Ref> ExpandParametricSoftplus(Expansion &op) {
  return {TimesAttr(op, op.Op("Softplus", {TimesAttr(op, op[0], "beta")}), "alpha")};
}

std::vector<Ref> ExpandImageScaler(Expansion &op) {
  const Shorthand n(op);
  std::vector<Ref> biases;
  for (const float bias : op.Attr<std::vector<float>>("bias"))
    biases.push_back(n.Unsqueeze(op.Number(bias), {0, 1, 2}));
  const Ref scaled = TimesAttr(op, op[0], "scale");
  return {biases.empty() ? scaled : n.Add(scaled, n.Join(biases, 0))};
}

std::vector<Ref> ExpandCrop(Expansion &op) {
  const Shorthand n(op);
  const std::span<const int64_t> border = op.op().IntsAttr("border");
  const auto size = n.AttrOr("scale", std::vector<int64_t>());
  const Ref first = op.Ints({border[1], border[0]});
  const Ref end =
    size.empty() ? n.Sub(op.Sizes(op[0], 2, 4), op.Ints({border[3], border[2]})) : n.Add(first, op.Ints(size));
  return {op.Op("onnx.Slice", {op[0], first, end, op.Ints({2, 3})})};
}

std::vector<Ref> ExpandEarlyMeanVarianceNormalization(Expansion &op) {
  const Shorthand n(op);
  const Ref axes = op.Flag("across_channels") ? op.Axes(0, 4) : op.Ints({0, 2, 3});
  const Ref centered = n.Sub(op[0], op.Reduce("ReduceMean", op[0], axes));
  if (!op.Flag("normalize_variance")) return {centered};
  return {n.Div(centered, op.Op("Sqrt", {op.Reduce("ReduceMean", n.Mul(centered, centered), axes)}))};
}

std::vector<Ref> ExpandDimsByOperand(Expansion &op) {
  const Notation n(op);
  return {op.Op("onnx.Unsqueeze", {op[0], n.Int64(n.Flat(op[1]))})};
}

std::vector<Ref> ExpandEarlyPad(Expansion &op) {
  const Notation n(op);
  return {op.Op("onnx.Pad", {op[0], n.Flat(op[1]), op.Has(2) ? n.Scalar(op[2]) : op.Number(0)},
                SharedAttrs(op.op(), "onnx.Pad"))};
}

std::vector<Ref> ExpandEarlyRange(Expansion &op) {
  const Notation n(op);
  return {op.Op("onnx.Range", {n.Scalar(op[0]), n.Scalar(op[1]), op.Has(2) ? n.Scalar(op[2]) : op.Number(1)})};
}

std::vector<Ref> ExpandUniqueInOrder(Expansion &op) {
  const Ref all =
    op.Op("onnx.Unique", {op[0]}, {{"sorted", MakeValue(false)}, {std::string(kResultCount), MakeValue<int64_t>(4)}});
  return {op.Item(all, 0), op.Item(all, 2), op.Item(all, 3)};
}

std::vector<Ref> ExpandUnfoldTensor(Expansion &op) {
  const Notation n(op);
  const auto stated = op.Attr<int64_t>("dim");
  const int64_t axis = stated < 0 ? stated + op.Rank(0) : stated;
  const Ref size = op.Ints({op.Attr<int64_t>("size")});
  const Ref step = n.Int(op.Attr<int64_t>("step"));
  const Ref starts = n.Mul(n.Count(n.Add(n.Div(n.Sub(n.Size(op[0], axis), size), step), n.Int(1))), step);
  std::vector<int64_t> order(op.Rank(0) + 1);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis + 1, order.begin() + axis + 2, order.end());
  return {Permuted(op, n.Gather(op[0], n.Add(n.Unsqueeze(starts, {1}), n.Count(size)), axis), order)};
}

std::vector<Ref> ExpandCDist(Expansion &op) {
  const std::string_view metric = op.op().StringAttr("metric");
  RefuseIf(op, metric != "euclidean" && metric != "sqeuclidean", "the metric " + Escaped(metric));
  const Ref distances = op.Op("EuclideanDistance", {op[0], op[1]},
                              {{"axes", MakeValue(std::vector<int64_t>{1})}, {"all_pairs", MakeValue(true)}});
  return {metric == "euclidean" ? distances : op.Op("Mul", {distances, distances})};
}

std::vector<Ref> ExpandConvTransposeWithDynamicPads(Expansion &op) {
  const Shorthand n(op);
  const Ref y = op.Op("onnx.ConvTranspose", {op[0], op[1], n.Optional(3)}, SharedAttrs(op.op(), "onnx.ConvTranspose"));
  if (op.op().StringAttr("auto_pad").starts_with("SAME")) return {y};
  const int64_t rank = op.Rank(0);
  const Ref ends = n.Sub(op.Sizes(y, 2, rank), n.Slice(op[2], 0, rank - 2, 2 * rank - 4));
  return {op.Op("onnx.Slice", {y, n.Slice(op[2], 0, 0, rank - 2), ends, op.Axes(2, rank)})};
}

std::vector<Ref> ExpandCropAndResize(Expansion &op) {
  const Shorthand n(op);
  const CropAxis rows = CropAlong(op, 0);
  const CropAxis columns = CropAlong(op, 1);
  const Ref pixels = op.Reshape(n.MoveChannels(op[0], 4, false),
                                {n.Mul(n.Size(op[0], 0), n.Product(op.Sizes(op[0], 2, 4))), n.Size(op[0], 1)});
  const Ref tops = n.Unsqueeze(n.Mul(n.FromStart(n.Int64(op[2]), n.Size(op[0], 0)), n.Size(op[0], 2)), {1});
  // As `[regions, height, width, channels]`.
  const auto read = [&](Ref y, Ref x) {
    const Ref lines = n.Unsqueeze(n.Mul(n.Add(tops, n.Int64(y)), n.Size(op[0], 3)), {2});
    return n.Gather(pixels, n.Add(lines, n.Unsqueeze(n.Int64(x), {1})), 0);
  };
  const auto below = [&](Ref place) { return op.Op("Floor", {place}); };
  const auto nearest = [&](Ref place) { return below(n.Add(place, op.Number(0.5))); };
  const auto blend = [&](Ref place, int64_t other_axis, const auto &at) {
    const Ref low = at(below(place));
    const Ref share = n.Unsqueeze(n.Sub(place, below(place)), {other_axis, 3});
    return n.Add(low, n.Mul(n.Sub(at(op.Op("Ceil", {place})), low), share));
  };
  const auto line = [&](Ref y) { return blend(columns.place, 1, [&](Ref x) { return read(y, x); }); };
  const Ref samples = op.op().StringAttr("mode") == "nearest" ? read(nearest(rows.place), nearest(columns.place))
                                                              : blend(rows.place, 2, line);
  const Ref inside = n.And(n.Unsqueeze(rows.inside, {2, 3}), n.Unsqueeze(columns.inside, {1, 3}));
  return {n.MoveChannels(n.Where(inside, samples, op.Number(op.Attr<float>("extrapolation_value"))), 4, true)};
}

std::vector<Ref> ExpandNGramRepeatBlock(Expansion &op) {
  const Shorthand n(op);
  const Ref length = n.Size(op[0], 1);
  const Ref prefix = n.Min(length, n.Int(op.Attr<int64_t>("ngram_size") - 1));
  const Ref count = n.Sub(length, prefix);
  // A token is barred if what came before it once is what the sequence ends with now.
  const Ref earlier = n.Gather(op[0], n.Add(n.Unsqueeze(n.Count(count), {1}), n.Count(prefix)), 1);
  const Ref latest = n.Unsqueeze(n.Cut(op[0], 1, count, length), {1});
  const Ref repeats = n.Equal(n.Sum(n.Int64(n.Equal(earlier, latest)), 2), prefix);
  const Ref tokens = n.FromStart(n.Where(repeats, n.Cut(op[0], 1, prefix, length), n.Int(0)), n.Size(op[1], 1));
  const Ref hits = op.Op("onnx.ScatterElements", {n.Zeros(n.Shape(op[1]), kNumberTypeInt64), tokens, n.Int64(repeats)},
                         {{"axis", MakeValue<int64_t>(1)}, {"reduction", MakeValue("add")}});
  return {n.Where(n.Equal(hits, n.Int(0)), op[1], op.Number(-std::numeric_limits<double>::infinity(), op.DType(1)))};
}

}  // namespace mindspore::ops
