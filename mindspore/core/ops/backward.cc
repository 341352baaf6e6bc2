#include "ops/backward.h"

#include <algorithm>

#include "ops/gradient_list.h"

namespace mindspore::ops {

AttrMap AttrsOf(const BoundOp &op) {
  AttrMap attrs;
  for (const AttrDef &attr : op.def().attrs) {
    if (op.HasAttr(attr.name)) attrs[attr.name] = op.Attr<ValuePtr>(attr.name);
  }
  return attrs;
}

Backward::Backward(const BoundOp &op, std::vector<Input> inputs, std::vector<OperandFacts> operands,
                   std::vector<ResultFacts> results, const symbolic::Facts &facts, BackwardBuilder &builder)
    : Expansion(op, std::move(inputs), builder),
      operands_(std::move(operands)),
      results_(std::move(results)),
      given_(operands_.size()),
      facts_(facts),
      builder_(builder) {}

AttrMap Backward::Attrs() const { return AttrsOf(op()); }

Ref Backward::Grad(size_t i) {
  const std::optional<Ref> &gradient = results_[i].gradient;
  return gradient ? *gradient : ZerosLike(Result(i), ResultDType(i));
}

void Backward::Give(size_t i, Ref gradient) {
  if (!Needs(i)) return;
  std::optional<Ref> &sum = given_[i];
  sum = sum ? Add(*sum, gradient) : gradient;
}

void Backward::GiveUnbroadcast(size_t i, Ref gradient) {
  if (Needs(i)) Give(i, Unbroadcast(gradient, ResultDims(), (*this)[i], Dims(i)));
}

Ref Backward::Unbroadcast(Ref value, DimSpan from, Ref like, DimSpan to) {
  const size_t added = from.size() - to.size();
  std::vector<int64_t> summed;
  bool keeps_ones = false;
  bool undecided = false;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (axis >= added) {
      const Dim size = to[axis - added];
      if (size == from[axis] || Proves(symbolic::Eq(size, from[axis])) || Proves(symbolic::Ne(size, 1))) continue;
      if (!Proves(symbolic::Eq(size, 1))) {
        undecided = true;
        continue;
      }
      keeps_ones = true;
    }
    summed.push_back(static_cast<int64_t>(axis));
  }
  if (!summed.empty()) value = Op("ReduceSum", {value, Ints(summed)}, {{"keep_dims", MakeValue(keeps_ones)}});
  if (keeps_ones && added != 0) value = Op("onnx.Squeeze", {value, Axes(0, static_cast<int64_t>(added))});
  return undecided ? Op("SumLike", {value, like}) : value;
}

void Backward::Refuse(std::string_view reason) { throw ValueError(std::string(reason)); }

const GradientDef *FindGradient(const OpDef &op) {
  const auto *found = std::ranges::lower_bound(kGradients, std::string_view(op.name), {}, &GradientDef::op);
  return found != std::end(kGradients) && found->op == op.name ? found : nullptr;
}

}  // namespace mindspore::ops
