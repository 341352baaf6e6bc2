// Rules for the ops that reshape, reorder, join, cut or pad.

#include <limits>

#include "formats/mindir/lowering/builder.h"

namespace mindspore::mindir::lowering {
namespace {

constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

bool KeepsShape(const Call &call) { return std::ranges::equal(call[0].dims(), call.Result().dims()); }

/// Reshapes by a constant, which can be done if a -1 stands for the only size that is no number.
Val ReshapeByConstant(Builder &b, const Call &call) {
  if (KeepsShape(call)) return call[0];
  const Ints sizes = call.Result().shape()->shape();
  const auto unknown = std::ranges::count(sizes, -1);
  if (unknown > 1 || (unknown == 1 && std::ranges::count(sizes, 0) != 0)) return {};
  return b.Emit("Reshape", {call[0], Constant(MakeValue(sizes))}, call.type);
}

Val Reshape(Builder &b, const Call &call) {
  if (Val simple = ReshapeByConstant(b, call)) return simple;
  Val sizes = b.Cast(call[1], kNumberTypeInt64);
  const auto never_zero = [](const abstract::Element &size) {
    return size.numerator.range().lo > 0 || size.numerator == -1;
  };
  const abstract::Contents *known = sizes.tensor().contents();
  if (call.op.def().name == "onnx.Reshape" && !call.Flag("allowzero") &&
      (known == nullptr || !std::ranges::all_of(*known, never_zero))) {
    const int64_t shared = std::min(call[0].rank(), sizes.size(0));
    const Val copied = b.Join({b.Sizes(call[0], 0, shared), List(Ints(sizes.size(0) - shared, 0))});
    sizes = b.Where(b.Op("Equal", {sizes, Integer(0)}), copied, sizes);
  }
  return b.Emit("Reshape", {call[0], b.AsTuple(sizes)}, call.type);
}

Val CountOf(Builder &b, const Val &x, int64_t first, int64_t end) {
  Val count = List({1});
  for (int64_t axis = first; axis < end; ++axis)
    count = axis == first ? b.Size(x, axis) : b.Mul(count, b.Size(x, axis));
  return count;
}

Val Flatten(Builder &b, const Call &call) {
  if (Val simple = ReshapeByConstant(b, call)) return simple;
  return b.Reshape(call[0], {CountOf(b, call[0], 0, call.Axis()), CountOf(b, call[0], call.Axis(), call[0].rank())});
}

Val Squeeze(Builder &b, const Call &call) {
  if (Val simple = ReshapeByConstant(b, call)) return simple;
  return b.Emit("Squeeze", {call[0]}, call.type, {{"axis", call.Has(1) ? call[1].ConstantInts("axes") : Ints()}});
}

Val Unsqueeze(Builder &b, const Call &call) {
  if (Val simple = ReshapeByConstant(b, call)) return simple;
  Ints axes = call[1].ConstantInts("axes");
  for (int64_t &axis : axes) axis += axis < 0 ? std::ssize(call.Result().dims()) : 0;
  std::ranges::sort(axes);
  Val x = call[0];
  for (const int64_t axis : axes)
    x = b.Emit("ExpandDims", {x, Plain(axis)}, b.TypeOf("onnx.Unsqueeze", {x, List({axis})}));
  return x;
}

Val Shape(Builder &b, const Call &call) {
  const int64_t rank = call[0].rank();
  const auto clamped = [&](int64_t axis) { return std::clamp<int64_t>(call.Axis(axis), 0, rank); };
  const Ints axes = Iota(clamped(call.Int("start")), call.op.HasAttr("end") ? clamped(call.Int("end")) : rank);
  return std::ssize(axes) == rank ? b.ShapeOf(call[0]) : b.Take(b.ShapeOf(call[0]), List(axes));
}

Val Expand(Builder &b, const Call &call) {
  if (KeepsShape(call)) return call[0];
  if (!call.Result().shape()->IsDynamic()) {
    return b.Emit("BroadcastTo", {call[0]}, call.type, {{"shape", call.Result().shape()->shape()}});
  }
  // Here the operand's sizes also count, where the given ones are 1.
  const int64_t rank = std::ssize(call.Result().dims());
  const Val x = b.Unsqueeze(call[0], Iota(0, rank - call[0].rank()));
  const Val given = b.Join({List(Ints(rank - call[1].size(0), 1)), call[1]});
  const Val sizes = b.Where(b.Op("Equal", {given, Integer(1)}), b.Sizes(x), given);
  const bool empties_no_axis = std::ranges::equal(x.dims(), call.Result().dims(),
                                                  [](Dim from, Dim to) { return from == to || to.range().lo > 0; });
  if (empties_no_axis && TypeSet{kNumberTypeFloat32, kNumberTypeInt32, kNumberTypeInt64}.contains(x.dtype())) {
    return b.Emit("DynamicBroadcastTo", {x, sizes}, call.type);
  }
  // That one is faster, but refuses to take an axis from 1 to 0, rounds float64 to float32, and scrambles bytes.
  const Val all =
    b.Emit("FillV2", {b.AsTuple(sizes), Number(1, kNumberTypeBool)}, TensorOf(kNumberTypeBool, call.Result().dims()));
  return b.Emit("Select", {all, x, x}, call.type);
}

/// Once MindSpore's has met an empty tensor, it leaves every later result unwritten. So an axis whose size depends on
/// data gets one more element for it.
Val TransposeOfAnySize(Builder &b, Val x, const Ints &perm) {
  Ints grown;
  for (int64_t to = 0; to < std::ssize(perm); ++to) {
    const int64_t from = perm[to];
    if (!x.dims()[from].depends_on_data()) continue;
    const Val sizes = b.Join({b.Sizes(x, 0, from), List({1}), b.Sizes(x, from + 1, x.rank())});
    x = b.Join({x, b.Op("Fill", {Constant(TypeIdToType(x.dtype())), sizes, Number(0, x.dtype())})}, from);
    grown.push_back(to);
  }
  x = b.Emit("Transpose", {x, Constant(MakeValue(perm))}, b.TypeOf("Transpose", {x, List(perm)}));
  return grown.empty()
           ? x
           : b.Op("onnx.Slice", {x, List(Ints(grown.size(), 0)), List(Ints(grown.size(), -1)), List(grown)});
}

Val Transpose(Builder &b, const Call &call) {
  Ints perm = call.Has(1) ? call[1].ConstantInts("the permutation") : Iota(0, call[0].rank());
  if (!call.Has(1)) std::ranges::reverse(perm);
  for (int64_t &axis : perm) axis = call.Axis(axis);
  return std::ranges::is_sorted(perm) ? call[0] : TransposeOfAnySize(b, call[0], perm);
}

Val Concat(Builder &b, const Call &call) {
  Vals parts = call.operands;
  std::erase_if(parts, [&](const Val &part) { return part.dims()[call.Axis()] == 0; });
  if (parts.size() <= 1) return parts.empty() ? call[0] : parts[0];
  return b.Emit("Concat", {b.MakeTuple(parts)}, call.type, {{"axis", call.Axis()}});
}

size_t ResultCount(const Call &call) { return call.type->as<abstract::AbstractSequence>()->size(); }

Val Unstack(Builder &b, const Call &call) {
  Vals slices(ResultCount(call));
  for (int64_t i = 0; Val & slice : slices) slice = b.Take(call[0], Integer(i++), call.Axis());
  return b.MakeTuple(slices);
}

Val Split(Builder &b, const Call &call) {
  const auto count = static_cast<int64_t>(ResultCount(call));
  const Val even = b.Op("FloorDiv", {b.Add(b.Size(call[0], call.Axis()), Integer(count - 1)), Integer(count)});
  Vals parts;
  Val start = List({0});
  for (int64_t i = 0; i < count; ++i) {
    const Val end = i + 1 == count ? List({kToTheEnd}) : b.Add(start, call.Has(1) ? b.Take(call[1], List({i})) : even);
    parts.push_back(b.Slice(call[0], call.Axis(), start, end));
    start = end;
  }
  return b.MakeTuple(parts);
}

/// A range on each axis, as in Python. At first each is the whole axis.
class Ranges {
 public:
  explicit Ranges(Val x)
      : x_(std::move(x)),
        starts_(x_.rank(), List({0})),
        ends_(starts_),
        steps_(x_.rank(), List({1})),
        open_starts_((int64_t{1} << x_.rank()) - 1),
        open_ends_(open_starts_) {}

  /// Without `start` or `end`, that side stays open.
  void Set(Builder &b, int64_t axis, const Val &start, const Val &end, const Val &step) {
    steps_[axis] = step;
    if (end) {
      ends_[axis] = end;
      open_ends_ &= ~(int64_t{1} << axis);
    }
    if (!start) return;
    starts_[axis] = start;
    open_starts_ &= ~(int64_t{1} << axis);
    // Going backwards from beyond the axis, MindSpore does not start at the last element.
    if (step.ints().value_or(Ints{-1})[0] > 0 || start.ints().value_or(Ints{1})[0] < 0) return;
    const Val inside = b.Min(start, b.Sub(b.Size(x_, axis), Integer(1)));
    starts_[axis] = b.Where(b.Op("Less", {step, Integer(0)}), inside, start);
  }

  Val Apply(Builder &b) const {
    if (x_.rank() == 0) return x_;
    const Vals lists = {b.Join(starts_), b.Join(ends_), b.Join(steps_)};
    const Settings masks = {{"begin_mask", open_starts_},
                            {"end_mask", open_ends_},
                            {"ellipsis_mask", 0},
                            {"new_axis_mask", 0},
                            {"shrink_axis_mask", 0}};
    return b.Emit("StridedSlice", {x_, b.AsTuple(lists[0]), b.AsTuple(lists[1]), b.AsTuple(lists[2])},
                  b.TypeOf("StridedSlice", {x_, lists[0], lists[1], lists[2]}, masks), masks);
  }

 private:
  Val x_;
  Vals starts_;
  Vals ends_;
  Vals steps_;
  int64_t open_starts_;
  int64_t open_ends_;
};

Val Entry(Builder &b, const Val &list, int64_t i) { return b.Cast(b.Take(list, List({i})), kNumberTypeInt64); }

Val Slice(Builder &b, const Call &call) {
  const Ints axes = call.Has(3) ? call[3].ConstantInts("axes") : Iota(0, call[1].size(0));
  Ranges ranges(call[0]);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = call.Axis(axes[i]);
    const Val step = call.Has(4) ? Entry(b, call[4], i) : List({1});
    Val start = Entry(b, call[1], i);
    // Going backwards from before the axis, ONNX still takes the first element, and Python does not.
    if (step.ints().value_or(Ints{-1})[0] < 0 && start.ints().value_or(Ints{-2})[0] < -1) {
      start = b.Max(start, b.Op("Neg", {b.Size(call[0], axis)}));
    }
    ranges.Set(b, axis, start, Entry(b, call[2], i), step);
  }
  return ranges.Apply(b);
}

/// On the CPU, MindSpore mixes up the entries where axes are added, so that is done apart.
Val StridedSlice(Builder &b, const Call &call) {
  const int64_t entries = call[1].size(0);
  const auto marked = [&](std::string_view mask, int64_t i) { return (call.Int(mask) >> i & 1) != 0; };
  const int64_t indexed = std::ranges::count_if(
    Iota(0, entries), [&](int64_t i) { return !marked("ellipsis_mask", i) && !marked("new_axis_mask", i); });
  Ranges ranges(call[0]);
  Ints removed;
  Ints added;
  for (int64_t i = 0, axis = 0; i < entries; ++i) {
    const Val start = Entry(b, call[1], i);
    if (marked("ellipsis_mask", i)) {
      axis += call[0].rank() - indexed;
    } else if (marked("new_axis_mask", i)) {
      added.push_back(axis - std::ssize(removed) + std::ssize(added));
    } else if (marked("shrink_axis_mask", i)) {
      const Val end = b.Where(b.Op("Equal", {start, Integer(-1)}), b.Size(call[0], axis), b.Add(start, Integer(1)));
      ranges.Set(b, axis, start, end, List({1}));
      removed.push_back(axis++);
    } else {
      ranges.Set(b, axis++, marked("begin_mask", i) ? Val() : start,
                 marked("end_mask", i) ? Val() : Entry(b, call[2], i), Entry(b, call[3], i));
    }
  }
  return b.Unsqueeze(b.Squeeze(ranges.Apply(b), removed), added);
}

/// MindSpore's own padding takes few ranks and dtypes, so this joins or gathers.
Val PadAxis(Builder &b, const Val &x, int64_t axis, const Val &before, const Val &after, std::string_view mode,
            const Val &value) {
  if (before.ints() == Ints{0} && after.ints() == Ints{0}) return x;
  if (mode == "constant") {
    const auto border = [&](const Val &width) {
      return b.Op("onnx.Expand", {value, b.Join({b.Sizes(x, 0, axis), width, b.Sizes(x, axis + 1, x.rank())})});
    };
    return b.Join({border(before), x, border(after)}, axis);
  }
  const Val size = b.Size(x, axis);
  const Val last = b.Sub(size, Integer(1));
  const Val places = b.Sub(b.Positions(b.Add(size, b.Add(before, after))), before);
  if (mode == "edge") return b.Take(x, b.Min(b.Max(places, Integer(0)), last), axis);
  if (mode == "wrap") return b.Take(x, b.Op("onnx.Mod", {places, size}), axis);
  const Val phase = b.Op("onnx.Mod", {places, b.Max(b.Add(last, last), Integer(1))});
  return b.Take(x, b.Sub(last, b.Op("Abs", {b.Sub(phase, last)})), axis);
}

Val Pad(Builder &b, const Call &call) {
  constexpr int64_t kMaxRankOfPadV3 = 5;
  const Ints axes = call.Has(3) ? call[3].ConstantInts("axes") : Iota(0, call[0].rank());
  const Val value = call.Has(2)                      ? b.AsScalar(call[2])
                    : call.op.HasAttr("float_value") ? call.Real("float_value")
                                                     : call.Like(0);
  const Val zero = List({0});
  Vals before(call[0].rank(), zero);
  Vals after = before;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    before[call.Axis(axes[i])] = b.Take(call[1], List({i}));
    after[call.Axis(axes[i])] = b.Take(call[1], List({i + std::ssize(axes)}));
  }
  const auto cropped = [&](Val x) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Val start = b.Max(b.Op("Neg", {before[axis]}), zero);
      const Val cut = b.Min(after[axis], zero);
      if (start.ints() != Ints{0} || cut.ints() != Ints{0}) x = b.Slice(x, axis, start, b.Add(b.Size(x, axis), cut));
    }
    return x;
  };
  // A crop may reach into the constant on the other side. The other modes repeat what the crop leaves.
  const bool is_constant = call.Text("mode") == "constant";
  Val x = is_constant ? call[0] : cropped(call[0]);
  // From the last axis to the first, before and after each.
  Vals widths;
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    widths.insert(widths.end(), {b.Max(before[axis], zero), b.Max(after[axis], zero)});
  }
  if (std::ranges::all_of(widths, [](const Val &width) { return width.ints() == Ints{0}; })) {
    return is_constant ? cropped(x) : x;
  }
  if (is_constant && x.rank() <= kMaxRankOfPadV3 && x.dtype() != kNumberTypeBool) {
    const AbstractBasePtr type = b.TypeOf("onnx.Pad", {x, b.Max(b.Join({b.Join(before), b.Join(after)}), zero)});
    return cropped(
      b.Emit("PadV3", {x, b.Join(widths), value}, type, {{"mode", "constant"}, {"paddings_contiguous", true}}));
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = PadAxis(b, x, axis, b.Max(before[axis], zero), b.Max(after[axis], zero), call.Text("mode"), value);
  }
  return is_constant ? cropped(x) : x;
}

}  // namespace

void AddMovementRules(Rules &rules) {
  rules["Identity"] = [](Builder & /*b*/, const Call &call) { return call[0]; };
  rules["onnx.Size"] = [](Builder &b, const Call &call) { return b.AsScalar(CountOf(b, call[0], 0, call[0].rank())); };
  rules["Tile"] = [](Builder &b, const Call &call) {
    return KeepsShape(call) ? call[0] : b.Emit("Tile", {call[0], b.AsTuple(call[1])}, call.type);
  };
  rules.insert({{"Concat", Concat},
                {"Reshape", Reshape},
                {"StridedSlice", StridedSlice},
                {"Transpose", Transpose},
                {"Unpack", Unstack},
                {"Unstack", Unstack},
                {"onnx.Expand", Expand},
                {"onnx.Flatten", Flatten},
                {"onnx.Pad", Pad},
                {"onnx.Reshape", Reshape},
                {"onnx.Shape", Shape},
                {"onnx.Slice", Slice},
                {"onnx.Split", Split},
                {"onnx.Squeeze", Squeeze},
                {"onnx.Unsqueeze", Unsqueeze}});
}

}  // namespace mindspore::mindir::lowering
