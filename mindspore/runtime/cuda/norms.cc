// Softmax, normalisations and their gradients.

#include "runtime/cuda/families.h"
#include "runtime/cuda/lanes.h"
#include "runtime/cuda/map.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

std::string_view OwnType(const Call &call) { return TypeName(call.Out().dtype()); }

AxisSet AxesFrom(const Array &array, int64_t axis) {
  return AxisRange(array.rank(), kernels::AxisIndex(axis, array.rank()), array.rank());
}

AxisSet Others(AxisSet axes) {
  for (bool &is_in : axes) is_in = !is_in;
  return axes;
}

AxisSet SoftmaxAxes(const Call &call) {
  const Array &x = call.In(0);
  if (call.Flag("flatten")) return AxesFrom(x, call.Attr<int64_t>("axis"));
  AxisSet axes(x.rank(), false);
  if (call.op().HasAttr("flatten")) {
    axes[kernels::AxisIndex(call.Attr<int64_t>("axis"), x.rank())] = true;
    return axes;
  }
  for (const int64_t axis : call.op().IntsAttr("axis")) axes[kernels::AxisIndex(axis, x.rank())] = true;
  return axes;
}

template <bool kLogarithm>
Runner Softmax(const Call &call) {
  return [lanes = Lanes(fmt::format("Softmax<{}, {}>", OwnType(call), kLogarithm), 2)](const Call &c) {
    lanes.Run(c, {c.In(0), c.Out()}, SoftmaxAxes(c));
  };
}

Runner SoftmaxGradient(const Call &call) {
  return [lanes = Lanes(fmt::format("SoftmaxGradient<{}, {}>", OwnType(call), call.Flag("logarithm")), 3)](
           const Call &c) { lanes.Run(c, {c.In(0), c.In(1), c.Out()}, SoftmaxAxes(c)); };
}

/// Launches source/row_norms.cuh, unless the rows are too long for it or do not lie in packs. Null is for an array
/// that the norm lacks.
bool NormaliseRows(const Function &function, std::array<const Array *, 4> arrays, double epsilon) {
  constexpr int64_t kWarp = 32;
  constexpr int64_t kMaxThreads = 256;
  constexpr int64_t kPacksOfThread = 4;
  constexpr int64_t kFewRows = 256;
  const Array &x = *arrays[0];
  const int64_t length = x.shape().back();
  const int64_t in_pack = kPackBytes / x.item_size();
  const int64_t packs = length / in_pack;
  if (!HasPackedRows(x) || packs > kPacksOfThread * kMaxThreads) return false;
  std::ranges::replace(arrays, nullptr, &x);
  // It keeps the rows from merging.
  const Array column = CounterAlong(x.shape(), x.rank() - 1);
  const kernels::Loops loops = kernels::MergedLoops(std::array{arrays[0], arrays[1], arrays[2], arrays[3], &column}, 0);
  if (loops[0].steps.back() != 1) return false;
  Words words;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!LiesInPacks(*arrays.at(i), loops, i, in_pack)) return false;
    words.push_back(AddressOf(*arrays.at(i)));
  }
  AppendWalk(words, loops, arrays);
  words.push_back(WordOf(epsilon));
  // Few rows are done soonest by many threads, and many by few, which have less to tell each other.
  const int64_t rows = x.size() / length;
  const int64_t of_warp = kWarp * (rows <= kFewRows ? 1 : kPacksOfThread);
  const int64_t threads = std::min((packs + of_warp - 1) / of_warp * kWarp, kMaxThreads);
  Queue::Current().Launch(function, rows, static_cast<int>(threads), std::move(words));
  return true;
}

/// The operands are the input, and perhaps the scale and the bias.
Runner Normalizer(const Call &call, fused::Norm norm, int64_t axis) {
  const std::string form = fmt::format("<{}, {}, {}, {}>", OwnType(call), norm.centres, call.Has(1), call.Has(2));
  const Lanes lanes("Norm" + form, 4);
  const Function *by_rows = &Queue::Current().Declare(
    fmt::format("#include \"row_norms.cuh\"\nEARLY_KERNEL(RowNormArguments) {{ NormaliseRow{}(arguments); }}\n", form));
  return [=](const Call &c) {
    const auto optional = [&](size_t i) { return c.Has(i) ? &c.In(i) : nullptr; };
    if (kernels::AxisIndex(axis, c.In(0).rank()) + 1 == c.In(0).rank() &&
        NormaliseRows(*by_rows, {&c.In(0), &c.Out(), optional(1), optional(2)}, norm.epsilon))
      return;
    const auto given = [&](size_t i) { return c.Has(i) ? c.In(i) : Counter({}); };
    lanes.Run(c, {c.In(0), c.Out(), given(1), given(2)}, AxesFrom(c.In(0), axis), norm.epsilon);
  };
}

Runner LayerNorm(const Call &call) {
  return Normalizer(call, {call.Attr<float>("epsilon"), true}, call.Attr<int64_t>("axis"));
}

bool GivesNoStatistics(const Call &call) { return call.outputs.size() == 1; }

/// Of the wide type, with an element for each lane.
Array PerLane(const Call &call, const AxisSet &along) {
  Extents shape = call.In(0).shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (along[axis]) shape[axis] = 1;
  }
  return call.environment->Scratch(WideType(call.In(0).dtype()), shape);
}

Lanes AffineGradients(const Call &call) {
  return Lanes::Reducing(fmt::format("AffineGradients<{}>", OwnType(call)), 8);
}

Runner LayerNormGradient(const Call &call) {
  return [rows = Lanes(fmt::format("NormGradient<{}>", OwnType(call)), 6),
          columns = AffineGradients(call)](const Call &c) {
    const Array &x = c.In(0);
    if (x.size() == 0) return RunOnHost(c);
    const AxisSet row = AxisRange(x.rank(), x.rank() - c.In(1).rank(), x.rank());
    const Array means = PerLane(c, row);
    const Array inverses = PerLane(c, row);
    rows.Run(c, {x, c.In(2), means, inverses, c.In(1), c.Out()}, row, c.Attr<float>("epsilon"));
    columns.Run(c, {x, c.In(2), means, inverses, c.Out(1), c.Out(2), PerLane(c, Others(row)), PerLane(c, Others(row))},
                Others(row));
  };
}

AxisSet AllButChannels(const Call &call) { return Others(AxisRange(call.In(0).rank(), 1, 2)); }

Array PerChannel(const Call &call, const Array &vector) { return AsVector(vector, call.In(0).rank() - 2); }

Runner BatchNorm(const Call &call) {
  const TypeId dtype = call.Out().dtype();
  const Map apply(
    {{dtype}, {dtype, WideType(dtype), WideType(dtype), dtype, dtype}, "const auto y0 = (x0 - x1) * (x2 * x3) + x4;"});
  return [apply, moments = Lanes::Reducing(fmt::format("Moments<{}>", OwnType(call)), 5)](const Call &c) {
    if (c.In(0).size() == 0) return RunOnHost(c);
    const AxisSet pixels = AllButChannels(c);
    const Array means = PerLane(c, pixels);
    const Array inverses = PerLane(c, pixels);
    moments.Run(c, {c.In(0), PerChannel(c, c.Out(1)), PerChannel(c, c.Out(2)), means, inverses}, pixels,
                c.Attr<float>("epsilon"));
    apply.Run({c.Out(), c.In(0), means, inverses, PerChannel(c, c.In(1)), PerChannel(c, c.In(2))});
  };
}

Runner BatchNormGradient(const Call &call) {
  const TypeId dtype = call.Out().dtype();
  const TypeId wide = WideType(dtype);
  const Map widen(
    {{wide, wide}, {dtype, dtype}, "const auto y0 = x0;\nconst auto y1 = 1 / sqrt(x1 + DoubleOfBits(numbers[0]));", 1});
  const Map apply({{dtype},
                   {dtype, dtype, wide, wide, wide, wide, dtype},
                   "const auto y0 = (x1 - x5 - (x0 - x2) * x3 * x4) * (x6 * x3);"});
  return [widen, apply, sums = AffineGradients(call)](const Call &c) {
    if (c.In(0).size() == 0) return RunOnHost(c);
    const AxisSet pixels = AllButChannels(c);
    const Array means = PerLane(c, pixels);
    const Array inverses = PerLane(c, pixels);
    const Array slopes = PerLane(c, pixels);
    const Array levels = PerLane(c, pixels);
    widen.Run({means, inverses, PerChannel(c, c.In(2)), PerChannel(c, c.In(3))},
              std::array{WordOf(c.Attr<float>("epsilon"))});
    sums.Run(c, {c.In(0), c.In(4), means, inverses, PerChannel(c, c.Out(1)), PerChannel(c, c.Out(2)), slopes, levels},
             pixels);
    apply.Run({c.Out(), c.In(0), c.In(4), means, inverses, slopes, levels, PerChannel(c, c.In(1))});
  };
}

}  // namespace

OpKernels NormKernels() {
  using enum kernels::Layout;
  return {
    {Defined("Softmax", kFloatTypes, Softmax<false>, kLikeInput)},
    {Defined("onnx.Softmax", kFloatTypes, Softmax<false>, kLikeInput)},
    {Defined("onnx.LogSoftmax", kFloatTypes, Softmax<true>, kLikeInput)},
    {Defined("SoftmaxInputGrad", kFloatTypes, SoftmaxGradient, kLikeInput)},
    {Defined("onnx.LayerNormalization", kFloatTypes, LayerNorm), 0, GivesNoStatistics},
    {Defined("LayerNormalizationGrad", kFloatTypes, LayerNormGradient)},
    {Defined("TrainingBatchNorm", kFloatTypes, BatchNorm, kLikeInput)},
    {Defined("TrainingBatchNormGrad", kFloatTypes, BatchNormGradient, kLikeInput)},
  };
}

kernels::KernelDef KernelFor(const fused::Norm &norm) {
  return {.make = Prepared([norm](const Call &call) { return Normalizer(call, norm, -1); })};
}

}  // namespace mindspore::runtime::cuda
