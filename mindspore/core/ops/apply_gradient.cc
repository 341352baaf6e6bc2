#include "ops/apply_gradient.h"

#include "ops/gradient_list.h"
#include "ops/inference_only.h"
#include "ops/signature.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;

constexpr TypeSet kDiscreteTypes = kIntegerTypes | TypeSet{kNumberTypeBool,  kObjectTypeString, kNumberTypeInt4,
                                                           kNumberTypeUInt4, kNumberTypeInt2,   kNumberTypeUInt2};

const AbstractTensor &KnownTensor(const abstract::AbstractBase &type, std::string_view name) {
  const auto *tensor = type.as<AbstractTensor>();
  if (tensor == nullptr || !tensor->has_rank() || tensor->dtype() == kTypeUnknown) {
    Backward::Refuse(fmt::format("the dtype and the rank of {} must be known, but it is {}", name, type));
  }
  return *tensor;
}

void RequireFloat(const AbstractTensor &tensor) {
  if (!kFloatTypes.contains(tensor.dtype())) Backward::Refuse(fmt::format("{} has no gradient", tensor));
}

}  // namespace

std::optional<IntVector> KnownInts(const AbstractBasePtr &type) {
  DimVector items;
  if (const auto *tensor = type->as<AbstractTensor>()) {
    if (tensor->contents() == nullptr || !kIntegerTypes.contains(tensor->dtype())) return std::nullopt;
    for (const abstract::Element &element : *tensor->contents()) items.push_back(element.numerator);
  } else {
    const auto *sequence = type->as<abstract::AbstractSequence>();
    for (const AbstractBasePtr &item : sequence != nullptr ? std::span(sequence->elements()) : std::span(&type, 1)) {
      const auto *scalar = item->as<abstract::AbstractScalar>();
      const std::optional<Dim> integer = scalar != nullptr ? scalar->integer() : std::nullopt;
      if (!integer) return std::nullopt;
      items.push_back(*integer);
    }
  }
  if (!std::ranges::all_of(items, &Dim::is_static)) return std::nullopt;
  IntVector ints;
  for (const Dim item : items) ints.push_back(item.value());
  return ints;
}

Expansion::Input IndexInput(Ref value, const AbstractBasePtr &type, Builder &builder) {
  ShapeVector shape;
  if (const auto *items = type->as<abstract::AbstractSequence>()) shape.push_back(std::ssize(items->elements()));
  if (const std::optional<IntVector> ints = KnownInts(type)) {
    value = builder.Constant(TensorConstructUtils::CreateTensor(kNumberTypeInt64, shape, ints->data()));
  }
  return {value, kNumberTypeInt64, shape.size()};
}

bool IsContinuous(const abstract::AbstractBase &type) {
  if (const auto *tensor = type.as<AbstractTensor>()) return !kDiscreteTypes.contains(tensor->dtype());
  const auto *items = type.as<abstract::AbstractSequence>();
  return items != nullptr &&
         std::ranges::any_of(items->elements(), [](const AbstractBasePtr &item) { return IsContinuous(*item); });
}

bool IgnoresOperand(const OpDef &op, size_t i) {
  const GradientDef *gradient = FindGradient(op);
  if (gradient == nullptr) return false;
  return gradient->rule == ZeroGradient || (i < op.operands.size() && op.operands[i].name == "like");
}

std::vector<std::optional<Ref>> ApplyGradientRule(const BoundOp &op, std::span<const ForwardOperand> operands,
                                                  std::span<const ResultGradient> results, const symbolic::Facts &facts,
                                                  BackwardBuilder &builder) {
  const GradientDef *gradient = FindGradient(op.def());
  if (gradient != nullptr && gradient->rule == nullptr) Backward::Refuse(gradient->refusal);

  std::vector<Expansion::Input> inputs(operands.size());
  std::vector<Backward::OperandFacts> known(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const ForwardOperand &operand = operands[i];
    if (operand.type->isa<abstract::AbstractNone>()) continue;
    known[i] = {.ints = KnownInts(operand.type), .needs_gradient = operand.needs_gradient};
    if (operand.type->isa<AbstractTensor>()) {
      const AbstractTensor &tensor = KnownTensor(*operand.type, OperandName(op.def(), i));
      if (operand.needs_gradient) RequireFloat(tensor);
      inputs[i] = {operand.value, tensor.dtype(), tensor.dims().size()};
      known[i].dims.assign(tensor.dims().begin(), tensor.dims().end());
      known[i].elements = tensor.contents();
      continue;
    }
    inputs[i] = IndexInput(operand.value, operand.type, builder);
    if (const auto *items = operand.type->as<abstract::AbstractSequence>())
      known[i].dims = {std::ssize(items->elements())};
  }
  std::vector<Backward::ResultFacts> given;
  for (const ResultGradient &result : results) {
    const AbstractTensor &tensor = KnownTensor(*result.type, "its result");
    if (result.gradient) RequireFloat(tensor);
    given.push_back({tensor.dtype(), {tensor.dims().begin(), tensor.dims().end()}, result.gradient});
  }
  if (gradient == nullptr) {
    Backward::Refuse(IsInferenceOnly(op.def()) ? kInferenceOnly : "it has neither a gradient rule nor an expansion");
  }
  Backward backward(op, std::move(inputs), std::move(known), std::move(given), facts, builder);
  gradient->rule(backward);
  return backward.given();
}

PrimitivePtr WithAllResults(const Primitive &primitive, const OpDef &op) {
  PrimitivePtr all = primitive.Clone();
  all->set_attr(std::string(kResultCount), MakeValue<int64_t>(std::ssize(op.results)));
  return all;
}

}  // namespace mindspore::ops
