#include "runtime/cuda/families.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/selection.h"
#include "runtime/cuda/staging.h"

namespace mindspore::runtime::cuda {
namespace {

constexpr int kScatterThreads = 256;

/// A list of the `Update`s of source/scatter.cuh.
class Updates {
 public:
  Updates(const Call &call, IntSpan shape)
      : list_(call.environment->Scratch(kNumberTypeInt64, Extents{SizeOf(shape), 2})),
        shape_(shape.begin(), shape.end()) {}

  Array targets() const { return Field(0); }
  Array numbers() const { return Field(1); }
  int64_t count() const { return list_.shape()[0]; }
  int64_t address() const { return AddressOf(list_); }

 private:
  Array Field(int64_t i) const { return *Regrouped(list_.Sliced(1, i, 1), shape_); }

  Array list_;
  Extents shape_;
};

class Scatterer {
 public:
  Scatterer(TypeId dtype, std::string_view reduction) {
    const std::string_view combined = reduction == "add"   ? "Plus(a, b)"
                                      : reduction == "mul" ? "Times(a, b)"
                                      : reduction == "max" ? "Larger(a, b)"
                                      : reduction == "min" ? "Smaller(a, b)"
                                                           : "b";
    Queue &queue = Queue::Current();
    sort_ = &queue.Declare("#include \"sort.cuh\"\nKERNEL(SortArguments) { SortSteps(arguments); }\n");
    apply_ =
      &queue.Declare(fmt::format("#include \"scatter.cuh\"\nKERNEL(ScatterArguments) {{ Scatter<{}>(arguments, "
                                 "[](auto a, auto b) {{ return {}; }}); }}\n",
                                 TypeName(reduction == "none" ? BitsType(dtype) : dtype), combined));
  }

  /// Both arrays are contiguous.
  void Apply(const Updates &updates, const Array &values, const Array &result) const {
    Sort(updates);
    Queue::Current().Launch(
      *apply_, (values.size() + kScatterThreads - 1) / kScatterThreads, kScatterThreads,
      {updates.address(), updates.count(), values.size() / updates.count(), AddressOf(result), AddressOf(values)});
  }

 private:
  void Sort(const Updates &updates) const {
    constexpr int64_t kPairsInBlock = 1024;
    const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(updates.count()));
    const auto steps = [&](int64_t first_run, int64_t last_run, int64_t first_distance, int64_t last_distance) {
      Queue::Current().Launch(*sort_, std::max<int64_t>(padded / 2 / kPairsInBlock, 1), kScatterThreads,
                              {updates.address(), updates.count(), first_run, last_run, first_distance, last_distance});
    };
    steps(2, std::min(padded, 2 * kPairsInBlock), kPairsInBlock, 1);
    for (int64_t run = 4 * kPairsInBlock; run <= padded; run *= 2) {
      for (int64_t distance = run / 2; distance > kPairsInBlock; distance /= 2) steps(run, run, distance, distance);
      steps(run, run, kPairsInBlock, 1);
    }
  }

  const Function *sort_;
  const Function *apply_;
};

template <bool kByRows>
Runner Scatter(const Call &call) {
  const Map aim(Selection::Form({kNumberTypeInt64, kNumberTypeInt64}, call.In(1).dtype(),
                                "const Index y0 = found ? at : -1;\nconst Index y1 = x2;"));
  return [aim, scatterer = Scatterer(call.Out().dtype(), call.op().StringAttr("reduction"))](const Call &c) {
    const Array &indices = c.In(1);
    if (c.In(2).size() == 0 && indices.size() == 0) return Copy(c.In(0), c.Out());
    // The indices must be in range even so.
    if (c.In(2).size() == 0 || c.Out().size() == 0) return RunOnHost(c);
    const Array result = RoomFor(c, c.Out());
    Copy(c.In(0), result);
    const Updates updates(c, IntSpan(indices.shape()).first(indices.rank() - (kByRows ? 1 : 0)));
    if constexpr (kByRows) {
      Selection::ByRows(result, 0, Counter({}), indices, 0).Run(aim, {updates.targets(), updates.numbers()});
    } else {
      const size_t axis = kernels::AxisIndex(c.Attr<int64_t>("axis"), indices.rank());
      Array offsets = StillAlong(result, axis, indices.shape());
      offsets.Attach(nullptr);
      Selection::Along(result, axis, offsets, indices, Counter(indices.shape()))
        .Run(aim, {updates.targets(), updates.numbers()});
    }
    scatterer.Apply(updates, InOrder(c, c.In(2)), result);
    Copy(result, c.Out());
  };
}

bool IsPlainScatter(const Call &call) {
  const std::string_view reduction = call.op().StringAttr("reduction");
  return reduction == "none" || (reduction != "mean" && call.Out().dtype() != kNumberTypeBool);
}

Runner SegmentSum(const Call &call) {
  const Map aim({{kNumberTypeInt64, kNumberTypeInt64},
                 {call.In(1).dtype(), kPlace},
                 "if (x0 >= numbers[2]) Report(numbers, x1, x0);\n"
                 "const Index y0 = x0 < 0 || x0 >= numbers[2] ? -1 : x0 * numbers[3];\nconst Index y1 = x1;",
                 4});
  return [aim, scatterer = Scatterer(call.Out().dtype(), "add")](const Call &c) {
    const Array &ids = c.In(1);
    if (ids.size() == 0) return Fill(c.Out(), 0);
    const Array result = RoomFor(c, c.Out());
    Fill(result, 0);
    const Updates updates(c, ids.shape());
    const int64_t count = result.shape()[0];
    const auto [record, launch] = Queue::Current().Watch([count](int64_t /*position*/, int64_t id) {
      return fmt::format("the id {} is out of range for {} segments", id, count);
    });
    aim.Run({updates.targets(), updates.numbers(), ids, Counter(ids.shape())},
            std::array{record, launch, count, StepOf(result, 0)});
    scatterer.Apply(updates, InOrder(c, c.In(0)), result);
    Copy(result, c.Out());
  };
}

}  // namespace

OpKernels ScatterKernels() {
  return {
    {{.op = "onnx.ScatterElements", .dtypes = kComputedTypes, .make = Prepared(Scatter<false>, true)},
     0,
     IsPlainScatter},
    {{.op = "onnx.ScatterND", .dtypes = kComputedTypes, .make = Prepared(Scatter<true>, true)}, 0, IsPlainScatter},
    {Defined("UnsortedSegmentSum", kFloatTypes | kIntegerTypes, SegmentSum), From(2)},
  };
}

}  // namespace mindspore::runtime::cuda
