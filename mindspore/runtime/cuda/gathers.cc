#include "runtime/cuda/families.h"
#include "runtime/cuda/selection.h"

namespace mindspore::runtime::cuda {
namespace {

/// `array` with the sizes of `shape`. Its first `head` axes stay first and its last `tail` last, and it stands still
/// along those between.
Array Stretched(const Array &array, IntSpan shape, size_t head, size_t tail) {
  Extents strides(shape.size(), 0);
  std::copy_n(array.strides().begin(), head, strides.begin());
  std::copy_n(array.strides().end() - tail, tail, strides.end() - tail);
  return array.Reinterpreted(array.dtype(), shape, strides);
}

Selection OfSlices(const Call &call) {
  const Array &data = call.In(0);
  const Array &indices = call.In(1);
  const IntSpan shape = call.Out().shape();
  const size_t axis = kernels::AxisIndex(call.Ints(2)[0], data.rank());
  const auto placed = [&](const Array &array) { return Stretched(array, shape.subspan(axis), indices.rank(), 0); };
  return Selection::Along(data, axis, Stretched(data, shape, axis, data.rank() - axis - 1), placed(indices),
                          placed(Counter(indices.shape())));
}

Selection OfElements(const Call &call) {
  const Array &indices = call.In(1);
  const size_t axis = kernels::AxisIndex(call.Attr<int64_t>("axis"), indices.rank());
  return Selection::Along(call.In(0), axis, StillAlong(call.In(0), axis, indices.shape()), indices,
                          Counter(indices.shape()));
}

Selection OfRows(const Call &call) {
  const Array &data = call.In(0);
  const auto batch = static_cast<size_t>(call.Attr<int64_t>("batch_dims"));
  const size_t after = data.rank() - batch - call.In(1).shape().back();
  return Selection::ByRows(data, batch, Stretched(data, call.Out().shape(), batch, after), call.In(1), after);
}

OpKernel Gathering(std::string op, Selection (*select)(const Call &)) {
  const auto prepare = [select](const Call &call) -> Runner {
    const TypeId bits = BitsType(call.Out().dtype());
    const Map map(Selection::Form({bits}, call.In(1).dtype(),
                                  fmt::format("const auto y0 = found ? Load<{}>(at) : 0;", TypeName(bits))));
    return [map, select](const Call &c) {
      if (c.Out().size() != 0) return select(c).Run(map, {c.Out()});
      // The indices must be in range even so.
      if (c.In(1).size() != 0) RunOnHost(c);
    };
  };
  return {{.op = std::move(op), .dtypes = kComputedTypes, .make = Prepared(prepare, true)}, From(2)};
}

}  // namespace

OpKernels GatherKernels() {
  return {Gathering("Gather", OfSlices), Gathering("onnx.GatherElements", OfElements),
          Gathering("onnx.GatherND", OfRows)};
}

}  // namespace mindspore::runtime::cuda
