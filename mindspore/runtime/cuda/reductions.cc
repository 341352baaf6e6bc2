#include "kernels/elementwise.h"
#include "runtime/cuda/families.h"
#include "runtime/cuda/lanes.h"

namespace mindspore::runtime::cuda {
namespace {

/// The result with the rank of the operand.
Array WithReducedAxes(const Call &call, const AxisSet &reduced) {
  const Array &result = call.Out();
  if (result.rank() == reduced.size()) return result;
  Extents shape(reduced.size(), 1);
  Extents strides(reduced.size(), 0);
  for (size_t axis = 0, kept = 0; axis < reduced.size(); ++axis) {
    if (reduced[axis]) continue;
    shape[axis] = result.shape()[kept];
    strides[axis] = result.strides()[kept++];
  }
  return result.Reinterpreted(result.dtype(), shape, strides);
}

AxisSet OneAxis(const Array &array, int64_t axis) {
  const size_t index = kernels::AxisIndex(axis, array.rank());
  return AxisRange(array.rank(), index, index + 1);
}

Preparer Reduction(std::string_view rule) {
  return [rule](const Call &call) -> Runner {
    return [lanes = Lanes::Reducing(fmt::format("{}<{}>", rule, TypeName(call.In(0).dtype())), 2)](const Call &c) {
      const AxisSet reduced = kernels::ReducedAxes(c);
      lanes.Run(c, {c.In(0), WithReducedAxes(c, reduced)}, reduced);
    };
  };
}

template <bool kLargest>
Runner ExtremePosition(const Call &call) {
  const Lanes lanes = Lanes::Reducing(
    fmt::format("Position<{}, {}, {}>", TypeName(call.In(0).dtype()), kLargest, call.Flag("select_last_index")), 2);
  return [lanes](const Call &c) {
    const AxisSet reduced = OneAxis(c.In(0), c.Attr<int64_t>("axis"));
    lanes.Run(c, {c.In(0), WithReducedAxes(c, reduced)}, reduced);
  };
}

Runner RunningSums(const Call &call) {
  const Lanes lanes(fmt::format("RunningSums<{}, {}>", TypeName(call.In(0).dtype()), call.Flag("exclusive")), 2);
  return [lanes](const Call &c) {
    const size_t axis = kernels::AxisIndex(c.Ints(1)[0], c.In(0).rank());
    const int64_t length = c.In(0).shape()[axis];
    const auto directed = [&](const Array &array) {
      return c.Flag("reverse") ? array.Sliced(axis, length - 1, length, -1) : array;
    };
    lanes.Run(c, {directed(c.In(0)), directed(c.Out())}, AxisRange(c.In(0).rank(), axis, axis + 1));
  };
}

}  // namespace

OpKernels ReductionKernels() {
  constexpr TypeSet kSummed = kFloatTypes | kIntegerTypes;
  return {
    {Defined("ReduceSum", kSummed, Reduction("Sum")), From(1)},
    // The exact mean of integers takes 128 bits.
    {Defined("ReduceMean", kFloatTypes, Reduction("Mean")), From(1)},
    {Defined("ReduceProd", kSummed, Reduction("Product")), From(1)},
    {Defined("ReduceMax", kComputedTypes, Reduction("Maximum")), From(1)},
    {Defined("ReduceMin", kComputedTypes, Reduction("Minimum")), From(1)},
    {Defined("onnx.ArgMax", kSummed, ExtremePosition<true>)},
    {Defined("onnx.ArgMin", kSummed, ExtremePosition<false>)},
    {Defined("CumSum", kSummed, RunningSums), From(1)},
  };
}

}  // namespace mindspore::runtime::cuda
