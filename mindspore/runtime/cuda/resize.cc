// Resize works on one axis after another, with the tables that the CPU uses.

#include "kernels/copy.h"
#include "kernels/resampling.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/map.h"
#include "runtime/cuda/staging.h"

namespace mindspore::runtime::cuda {
namespace {

bool Mixes(const Call &call) { return call.op().StringAttr("mode") != "nearest"; }

/// Its operands are the lanes and the position along the axis.
Map Resampler(const Call &call, TypeId from, TypeId to) {
  if (!Mixes(call)) {
    return Map({{BitsType(to)},
                {kPlace, kPlace},
                fmt::format("const auto y0 = Load<{}>(x0 + Load<Index>(numbers[0] + 8 * x1) * numbers[3]);",
                            TypeName(BitsType(from))),
                4});
  }
  // A pixel without weight is not read, since it may be infinite.
  return Map({{to},
              {kPlace, kPlace},
              fmt::format(R"(Wide<{0}> y0 = 0;
for (Index tap = x1 * numbers[2]; tap < (x1 + 1) * numbers[2]; ++tap) {{
const Wide<{0}> weight = Load<double>(numbers[1] + 8 * tap);
if (weight != 0) y0 += weight * Load<{0}>(x0 + Load<Index>(numbers[0] + 8 * tap) * numbers[3]);
}})",
                          TypeName(from)),
              4});
}

class Resizer {
 public:
  explicit Resizer(const Call &call) : between_(Mixes(call) ? WideType(call.Out().dtype()) : call.Out().dtype()) {
    for (const TypeId from : {between_, call.Out().dtype()}) {
      for (const TypeId to : {between_, call.Out().dtype()}) maps_.push_back(Resampler(call, from, to));
    }
  }

  void operator()(const Call &call) {
    if (call.In(0).size() == 0) return RunOnHost(call);  // It has the words for that.
    UpdateTables(call);
    if (filters_.empty()) return Copy(call.In(0), call.Out());
    const bool is_channels_last = call.Out().rank() > 2 && call.Out().strides()[1] == 1;
    Array current = call.In(0);
    for (size_t i = 0; i < filters_.size(); ++i) {
      const size_t axis = filters_[i].axis;
      const bool is_last = i + 1 == filters_.size();
      Extents shape = current.shape();
      shape[axis] = call.Out().shape()[axis];
      const Array next =
        is_last ? call.Out()
                : call.environment->Scratch(between_, shape, is_channels_last ? ChannelsLast(shape.size()) : Extents());
      maps_[(i == 0 ? 2 : 0) + (is_last ? 1 : 0)].Run(
        {next, StillAlong(current, axis, shape), CounterAlong(shape, axis)},
        std::array{AddressOf(tables_[2 * i]), AddressOf(tables_[2 * i + 1]), filters_[i].width, StepOf(current, axis)});
      current = next;
    }
  }

 private:
  void UpdateTables(const Call &call) {
    std::vector<kernels::AxisFilter> filters = kernels::ResizeFilters(call);
    if (filters == filters_) return;
    std::vector<Array> tables;
    const auto upload = [&](const auto &table) {
      const Array given = Array::Of({std::ssize(table)}, table);
      call.environment->memory().allocate_memory(tables.emplace_back(given.dtype(), given.shape()));
      Copy(given, tables.back());
    };
    for (const kernels::AxisFilter &filter : filters) {
      upload(filter.positions);
      upload(filter.weights);
    }
    filters_ = std::move(filters);
    tables_ = std::move(tables);
  }

  /// The dtype of what lies between two axes.
  TypeId between_;
  /// By whether they read the operand, and then by whether they write the result.
  std::vector<Map> maps_;
  std::vector<kernels::AxisFilter> filters_;
  std::vector<Array> tables_;
};

bool NeitherRoundsNorCrops(const Call &call) {
  return (!Mixes(call) || kFloatTypes.contains(call.Out().dtype())) &&
         call.op().StringAttr("coordinate_transformation_mode") != "tf_crop_and_resize";
}

}  // namespace

OpKernels ResizeKernels() {
  const auto prepare = [](const Call &call) { return Resizer(call); };
  return {
    {Defined("onnx.Resize", kComputedTypes, prepare, kernels::Layout::kLikeInput), From(1), NeitherRoundsNorCrops}};
}

}  // namespace mindspore::runtime::cuda
