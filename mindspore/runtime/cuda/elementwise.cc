#include "runtime/cuda/families.h"
#include "runtime/cuda/formulas.h"
#include "runtime/cuda/map.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

/// The first operands of the call are the leaves.
Runner ChainRunner(const fused::Chain &chain, size_t leaf_count) {
  std::vector<std::string> leaves;
  leaves.reserve(leaf_count);
  for (size_t i = 0; i < leaf_count; ++i) leaves.push_back(fmt::format("x{}", i));
  const bool may_fault = MayFault(chain.instructions[0]);
  const Map map({{chain.instructions.back().dtype},
                 LeafTypes(chain, leaf_count),
                 Spell(chain, leaves, "y0", Rounding::kEachOp),
                 may_fault ? 2U : 0U});
  return [=](const Call &call) {
    absl::InlinedVector<const Array *, 8> arrays = {&call.Out()};
    arrays.insert(arrays.end(), call.inputs.begin(), call.inputs.begin() + leaf_count);
    if (!may_fault) return map.Run(arrays);
    map.Run(arrays, Queue::Current().Watch([](int64_t, int64_t) { return "an integer is divided by zero"; }));
  };
}

Runner SingleOp(const Call &call) {
  fused::Chain::Instruction instruction{call.bound_op, call.Out().dtype()};
  for (size_t i = 0; call.Has(i); ++i) instruction.operands.push_back({false, i, call.In(i).dtype()});
  return ChainRunner({{instruction}}, instruction.operands.size());
}

/// `array`, broadcast to `shape`, with its last axis cut into two halves.
Array Halved(const Array &array, IntSpan shape) {
  const Array whole = array.BroadcastTo(shape);
  Extents sizes = whole.shape();
  Extents strides = whole.strides();
  sizes.back() /= 2;
  sizes.insert(sizes.end() - 1, 2);
  strides.insert(strides.end() - 1, strides.back() * sizes.back());
  return whole.Reinterpreted(array.dtype(), sizes, strides);
}

Runner Rotate(const Call &call) {
  const TypeId dtype = call.Out().dtype();
  const Map map(
    {{dtype}, {dtype, dtype, dtype, dtype, kPlace}, "const auto y0 = x0 * x2 + (x4 == 0 ? -x1 : x1) * x3;"});
  return [map](const Call &c) {
    const IntSpan shape = c.Out().shape();
    const Array x = Halved(c.In(0), shape);
    const size_t halves = x.rank() - 2;
    map.Run({Halved(c.Out(), shape), x, x.Sliced(halves, 1, 2, -1), Halved(c.In(1), shape), Halved(c.In(2), shape),
             CounterAlong(x.shape(), halves)});
  };
}

}  // namespace

OpKernels ElementwiseKernels() {
  OpKernels kernels;
  for (const Formula &formula : Formulas()) {
    kernels.push_back({Defined(std::string(formula.op), formula.dtypes, SingleOp, kernels::Layout::kLikeInput)});
    kernels.back().def.elementwise = true;
  }
  return kernels;
}

kernels::KernelDef KernelFor(const fused::Chain &chain) {
  return {.make = Prepared([chain](const Call &call) { return ChainRunner(chain, call.inputs.size()); }),
          .layout = kernels::Layout::kLikeInput,
          .elementwise = true};
}

kernels::KernelDef KernelFor(const fused::Rotary & /*rotary*/) { return {.make = Prepared(Rotate)}; }

}  // namespace mindspore::runtime::cuda
