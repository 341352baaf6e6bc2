// A backward op takes the operands of an op and the gradients of its float results, and gives a gradient for each
// operand. It is a composite whose expansion applies the gradient rules.

#include "ops/backward_ops.h"

#include <cctype>
#include <deque>

#include "ops/apply_gradient.h"
#include "ops/infer.h"
#include "ops/op_tape.h"
#include "ops/primitive_c.h"
#include "ops/registry.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;

/// The attribute whose one choice names the forward op.
const std::string kForward = "forward";

PrimitivePtr ForwardOf(const BoundOp &backward) {
  const auto forward = std::make_shared<PrimitiveC>(backward.StringAttr(kForward));
  forward->SetAttrs(AttrsOf(backward)).EraseAttr(kForward);
  return forward;
}

bool MayBeFloat(const Port &port) { return port.dtypes.contains(kNumberTypeFloat32); }
bool TakesGradient(const Port &result) { return result.arity == Arity::kOne && MayBeFloat(result); }

symbolic::ContextPtr ContextIn(const AbstractBasePtrList &types) {
  for (const AbstractBasePtr &type : types) {
    if (type != nullptr && type->context() != nullptr) return type->context()->shared_from_this();
  }
  return symbolic::Context::Create();
}

void InferBackward(Inference &op) {
  const PrimitivePtr primitive = ForwardOf(op.op());
  const BoundOp forward(*primitive, *FindOp(primitive->name()));
  AbstractBasePtrList operands;
  for (size_t i = 0; i < op.size(); ++i) operands.push_back(op.Has(i) ? op.Operand(i) : kNone->ToAbstract());
  Scope scope{.facts = &op.facts(), .context = ContextIn(operands)};
  operands.resize(forward.def().operands.size());
  const AbstractBasePtrList results = ResultsIn(InferOp(forward, operands, scope));

  size_t gradient = operands.size();
  for (size_t i = 0; i < results.size(); ++i) {
    if (!TakesGradient(forward.def().results[i])) continue;
    const auto &result = *results[i]->as<AbstractTensor>();
    if (result.dtype() != op.DType(gradient) && result.dtype() != kTypeUnknown && op.DType(gradient) != kTypeUnknown) {
      throw TypeError(fmt::format("{} must be {}, as the result of {} is", op.Name(gradient), DTypeName(result.dtype()),
                                  primitive->name()));
    }
    if (result.is_exact()) {
      RequireShape(op, gradient, {result.dims().begin(), result.dims().end()}, "that of the forward result");
    }
    ++gradient;
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    op.SetDType(i, op.DType(op.Has(i) ? i : op.size() - 1));
    op.Has(i) ? op.CopyShape(i, i) : op.SetShape(i, {});
  }
}

std::vector<Ref> ExpandBackward(Expansion &op) {
  AbstractBasePtrList types;
  for (size_t i = 0; i < op.size(); ++i) types.push_back(op.Has(i) ? op.builder().TypeOf(op[i]) : nullptr);
  const symbolic::ContextPtr context = ContextIn(types);
  OpTape tape(op.builder(), context);
  std::vector<Ref> values;
  for (size_t i = 0; i < op.size(); ++i) {
    if (op.Has(i) && types[i] == nullptr) {
      DimVector dims;
      while (std::ssize(dims) < op.Rank(i)) dims.push_back(context->Fresh());
      types[i] = std::make_shared<AbstractTensor>(op.DType(i), abstract::Shape(std::move(dims)));
    }
    values.push_back(op.Has(i) ? tape.Given(op[i], types[i], true) : tape.Constant(kNone));
  }

  const PrimitivePtr primitive = ForwardOf(op.op());
  const OpDef &forward = *FindOp(primitive->name());
  size_t gradient = forward.operands.size();
  const std::vector<Ref> results = tape.Forward(primitive, std::span(values).first(gradient));
  for (size_t i = 0; i < results.size(); ++i) {
    if (TakesGradient(forward.results[i])) tape.Accumulate(results[i], values[gradient++]);
  }
  tape.Reverse();

  std::vector<Ref> gradients;
  for (size_t i = 0; i < forward.operands.size(); ++i) {
    if (!op.Has(i)) {
      gradients.push_back(op.Number(0, op.DType(op.size() - 1)));
      continue;
    }
    const std::optional<Ref> built = tape.BuiltGradient(values[i]);
    const Ref sizes = op.Sizes(op[i], 0, op.Rank(i));
    gradients.push_back(built ? op.Op("Reshape", {*built, sizes})
                              : op.Op("onnx.Expand", {op.Number(0, op.DType(i)), sizes}));
  }
  return gradients;
}

bool HasBackwardOp(const OpDef &op) {
  const GradientDef *gradient = FindGradient(op);
  const auto is_fixed = [](const Port &port) {
    return port.arity != Arity::kVariadic && port.kind != Port::Kind::kAny;
  };
  return (gradient != nullptr ? gradient->rule != nullptr : op.expand != nullptr) && !op.impure &&
         std::ranges::all_of(op.operands, is_fixed) && std::ranges::any_of(op.operands, MayBeFloat) &&
         std::ranges::any_of(op.results, TakesGradient);
}

/// `reducesum_bp`, or with `split` `reduce_sum_bp`.
std::string BackwardName(std::string_view name, bool split) {
  std::string lowered;
  char previous = 0;
  for (const char letter : name) {
    if (split && std::isupper(letter) != 0 && std::islower(previous) != 0) lowered += '_';
    lowered += static_cast<char>(std::tolower(letter));
    previous = letter;
  }
  return lowered + "_bp";
}

OpDef BackwardOf(const OpDef &forward) {
  OpDef backward{.name = BackwardName(forward.name, false),
                 .doc = fmt::format("The gradients of the operands of `{}`.", forward.name),
                 .operands = forward.operands,
                 .attrs = forward.attrs,
                 .unranked = true,
                 .rule = InferBackward,
                 .expand = ExpandBackward};
  backward.attrs.push_back({kForward, AttrDef::Kind::kString, MakeValue(forward.name), false, {forward.name}});
  backward.synonyms.push_back(BackwardName(forward.name, true));
  for (const std::string &synonym : forward.synonyms) {
    for (const bool split : {false, true}) backward.synonyms.push_back(BackwardName(synonym, split));
  }
  for (const Port &result : forward.results) {
    if (TakesGradient(result)) backward.operands.push_back({.name = "d" + result.name, .dtypes = kFloatTypes});
  }
  for (const Port &operand : forward.operands) backward.results.push_back({.name = "d" + operand.name});
  return backward;
}

}  // namespace

std::vector<OpDef> DeriveBackwardOps(const std::deque<OpDef> &ops) {
  std::vector<OpDef> derived;
  for (const OpDef &op : ops) {
    if (HasBackwardOp(op)) derived.push_back(BackwardOf(op));
  }
  return derived;
}

}  // namespace mindspore::ops
