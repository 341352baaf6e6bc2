#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

void InferStep(Inference &op, size_t states) {
  op.RequireOneElement(0);
  op.RequireOneElement(1);
  const size_t tensors = op.size() - 2;
  const size_t weights = tensors / (states + 2);
  op.Check(tensors % (states + 2) == 0, "each weight needs a gradient and {}, but there are {} in all",
           Counted(states, "state"), Counted(tensors, "tensor"));
  op.Check(op.result_count() == weights * (states + 1), "it must have {} results, but has {}", weights * (states + 1),
           op.result_count());
  for (size_t weight = 0; weight < weights; ++weight) {
    const auto operand = [&](size_t kind) { return 2 + kind * weights + weight; };
    std::optional<DimVector> dims = DimVector();
    TypeId dtype = kTypeUnknown;
    for (size_t kind = 0; kind < states + 2; ++kind) {
      const size_t i = operand(kind);
      dims = dims && op.HasRank(i) ? std::optional(BroadcastShapes(op, *dims, op.Dims(i))) : std::nullopt;
      if (dtype == kTypeUnknown) dtype = op.DType(i);
      if (op.DType(i) != kTypeUnknown && op.DType(i) != dtype) {
        throw TypeError(fmt::format("{} must be {} like its weight, but is {}", op.Name(i), DTypeName(dtype),
                                    DTypeName(op.DType(i))));
      }
    }
    for (size_t kind = 0; kind <= states; ++kind) {
      op.SetDType(kind * weights + weight, dtype);
      if (dims) op.SetShape(kind * weights + weight, *dims);
    }
  }
}

}  // namespace

void InferStepWithOneState(Inference &op) { InferStep(op, 1); }

void InferStepWithTwoStates(Inference &op) { InferStep(op, 2); }

}  // namespace mindspore::ops
