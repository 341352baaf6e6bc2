// Resize, as weighted gathers along one axis after another. MindSpore's own ops cover few of its modes.

#include "formats/mindir/lowering/builder.h"

namespace mindspore::mindir::lowering {
namespace {

enum ResizeOperand : uint8_t { kImage, kRoi, kScales, kSizes };

Val Real(double value) { return Number(value, kNumberTypeFloat64); }

/// All are float64 of one element.
struct AxisMap {
  Val from;
  Val to;
  Val scale;
};

/// The place in the input of each position of the result.
Val SourceCoordinates(Builder &b, std::string_view mode, const AxisMap &map) {
  const Val x = b.Cast(b.Positions(b.Cast(map.to, kNumberTypeInt64)), kNumberTypeFloat64);
  if (mode == "asymmetric") return b.Div(x, map.scale);
  if (mode == "align_corners") return b.Div(b.Mul(x, b.Sub(map.from, Real(1))), b.Max(b.Sub(map.to, Real(1)), Real(1)));
  Val centres = b.Div(b.Add(x, Real(0.5)), map.scale);
  if (mode == "tf_half_pixel_for_nn") return centres;
  Val places = b.Sub(centres, Real(0.5));
  if (mode == "pytorch_half_pixel") return b.Where(b.Op("Equal", {map.to, Real(1)}), Real(0), places);
  if (mode == "half_pixel") return places;
  return b.Add(places, b.Mul(b.Sub(map.from, b.Div(map.to, map.scale)), Real(0.5)));
}

Val Nearest(Builder &b, std::string_view mode, const Val &x) {
  // A coordinate that is whole or halfway but for rounding must count as such.
  constexpr double kSlack = 1e-6;
  const double half = mode.starts_with("round") ? 0.5 : 0;
  if (mode == "floor" || mode == "round_prefer_ceil") return b.Op("Floor", {b.Add(x, Real(half + kSlack))});
  return b.Op("Ceil", {b.Sub(x, Real(half + kSlack))});
}

Val CubicWeight(Builder &b, const Val &distance, bool is_near, double a) {
  const std::array factors = is_near ? std::array{a + 2, -a - 3, 0.0, 1.0} : std::array{a, -5 * a, 8 * a, -4 * a};
  Val weight = Real(factors[0]);
  for (const double factor : std::span(factors).subspan(1)) weight = b.Add(b.Mul(weight, distance), Real(factor));
  return weight;
}

Val ResizeAxis(Builder &b, const Call &call, const Val &x, int64_t axis, const AxisMap &map) {
  const Val places = SourceCoordinates(b, call.Text("coordinate_transformation_mode"), map);
  const auto inside = [&](const Val &position) { return b.Min(b.Max(position, Real(0)), b.Sub(map.from, Real(1))); };
  const auto read = [&](const Val &position) { return b.Take(x, b.Cast(inside(position), kNumberTypeInt64), axis); };
  if (call.Text("mode") == "nearest") return read(Nearest(b, call.Text("nearest_mode"), places));

  const int reach = call.Text("mode") == "cubic" ? 2 : 1;
  const auto along_axis = [&](const Val &weight) {
    return b.Unsqueeze(b.Cast(weight, x.dtype()), Iota(1, x.rank() - axis));
  };
  const Val below = b.Op("Floor", {places});
  Vals terms;
  Vals weights;
  for (int offset = 1 - reach; offset <= reach; ++offset) {
    const Val position = b.Add(below, Real(offset));
    const Val distance = b.Op("Abs", {b.Sub(position, places)});
    Val weight = reach == 1
                   ? b.Sub(Real(1), distance)
                   : CubicWeight(b, distance, offset == 0 || offset == 1, call.op.Attr<float>("cubic_coeff_a"));
    if (call.Flag("exclude_outside")) weight = b.Where(b.Op("Equal", {position, inside(position)}), weight, Real(0));
    // An element without weight is not read, so it does not matter if it is infinite.
    const Val share = along_axis(weight);
    terms.push_back(b.Where(b.Op("Equal", {share, call.Like(0)}), call.Like(0), b.Mul(read(position), share)));
    weights.push_back(weight);
  }
  const Val sum = b.Op("onnx.Sum", terms);
  return call.Flag("exclude_outside") ? b.Div(sum, along_axis(b.Op("onnx.Sum", weights))) : sum;
}

Val Resize(Builder &b, const Call &call) {
  if (call.Flag("antialias") || call.Text("keep_aspect_ratio_policy") != "stretch" ||
      call.Text("coordinate_transformation_mode") == "tf_crop_and_resize") {
    throw Unsupported("MindSpore cannot antialias, crop or keep the aspect ratio as it resizes");
  }
  if (call.Text("mode") != "nearest" && !kFloatTypes.contains(call[kImage].dtype())) {
    throw Unsupported("MindSpore interpolates only floats");
  }
  const bool by_sizes = call.Has(kSizes) && call[kSizes].size(0) != 0;
  const Ints axes = call.op.HasAttr("axes") ? call.op.Attr<Ints>("axes") : Iota(0, call[kImage].rank());
  Val x = call[kImage];
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = call.Axis(axes[i]);
    const Val target = b.Take(call[by_sizes ? kSizes : kScales], List({i}));
    const bool stays = by_sizes ? call[kImage].dims()[axis] == call.Result().dims()[axis]
                                : b.Op("Equal", {target, Number(1, kNumberTypeFloat32)}).ints() == Ints{1};
    if (stays) continue;
    const Val size = b.Size(call[kImage], axis);
    // Sizes come from scales in float32.
    const Val to = by_sizes ? target : b.Op("Floor", {b.Mul(b.Cast(size, kNumberTypeFloat32), target)});
    AxisMap map{b.Cast(size, kNumberTypeFloat64), b.Cast(to, kNumberTypeFloat64)};
    map.scale = by_sizes ? b.Div(map.to, map.from) : b.Cast(target, kNumberTypeFloat64);
    x = ResizeAxis(b, call, x, axis, map);
  }
  return x;
}

}  // namespace

void AddResizeRules(Rules &rules) { rules["onnx.Resize"] = Resize; }

}  // namespace mindspore::mindir::lowering
