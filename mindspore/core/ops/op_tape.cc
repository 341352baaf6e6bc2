#include "ops/op_tape.h"

#include "ops/gradients/recurrent.h"
#include "ops/primitive_c.h"
#include "ops/registry.h"

namespace mindspore::ops {

AbstractBasePtrList ResultsIn(const AbstractBasePtr &result) {
  const auto *tuple = result->as<abstract::AbstractTuple>();
  return tuple != nullptr ? tuple->elements() : AbstractBasePtrList{result};
}

Ref OpTape::Given(Ref built, AbstractBasePtr type, bool needs_gradient) {
  const bool active = needs_gradient && IsContinuous(*type);
  return Note({.type = std::move(type), .active = active, .built = built});
}

void OpTape::Reuse(Ref value, Ref built) {
  if (!entries_[value.id].built) entries_[value.id].built = built;
}

Ref OpTape::Apply(const PrimitivePtr &primitive, std::span<const Ref> operands) {
  if (reversing_) return Note({.primitive = primitive, .operands = {operands.begin(), operands.end()}});
  if (primitive->name() == prim::kPrimTupleGetItem->name()) {
    return results_of_[operands[0].id][GetValue<size_t>(entries_[operands[1].id].constant)];
  }
  const std::vector<Ref> results = Forward(primitive, operands);
  if (!BoundOp(*primitive, *FindOp(primitive->name())).gives_tuple()) return results[0];
  const Ref tuple = Note({});
  results_of_[tuple.id] = results;
  return tuple;
}

std::vector<Ref> OpTape::Forward(const PrimitivePtr &primitive, std::span<const Ref> operands) {
  const BoundOp op(*primitive, *FindOp(primitive->name()));
  AbstractBasePtrList types;
  bool active = false;
  for (const Ref operand : operands) {
    active |= entries_[operand.id].active && !IgnoresOperand(op.def(), types.size());
    types.push_back(TypeOf(operand));
  }
  const AbstractBasePtrList result_types = ResultsIn(InferOp(op, types, scope_));
  if (active && CanUnroll(op, *types[0], false)) return Expanded(op, operands, Unrolled);
  if (active && op.def().expand != nullptr && FindGradient(op.def()) == nullptr)
    return Expanded(op, operands, op.def().expand);
  Step step{Note({.primitive = primitive, .operands = {operands.begin(), operands.end()}}), {}};
  for (const AbstractBasePtr &type : result_types) {
    const Ref result = step.results.emplace_back(op.gives_tuple() ? Item(step.call, step.results.size()) : step.call);
    entries_[result.id].type = type;
    entries_[result.id].active = active && IsContinuous(*type);
  }
  return steps_.emplace_back(std::move(step)).results;
}

Ref OpTape::ForwardResult(size_t i) {
  const Step &step = steps_.back();
  if (i < step.results.size()) return step.results[i];
  const Entry &call = entries_[step.call.id];
  return Item(Apply(WithAllResults(*call.primitive, *FindOp(call.primitive->name())), call.operands), i);
}

void OpTape::Accumulate(Ref value, Ref gradient) {
  reversing_ = true;
  std::optional<Ref> &sum = entries_[value.id].gradient;
  if (entries_[value.id].active)
    sum = sum ? Apply(std::make_shared<PrimitiveC>("Add"), std::array{*sum, gradient}) : gradient;
}

void OpTape::Reverse() {
  for (; !steps_.empty(); steps_.pop_back()) {
    std::vector<ResultGradient> results;
    for (const Ref result : steps_.back().results) results.push_back({TypeOf(result), entries_[result.id].gradient});
    if (std::ranges::none_of(results, [](const ResultGradient &result) { return result.gradient.has_value(); }))
      continue;
    const Entry &call = entries_[steps_.back().call.id];
    std::vector<ForwardOperand> operands;
    operands.reserve(call.operands.size());
    for (const Ref operand : call.operands) operands.push_back({operand, TypeOf(operand), entries_[operand.id].active});
    const BoundOp op(*call.primitive, *FindOp(call.primitive->name()));
    size_t position = 0;
    for (const std::optional<Ref> &given : ApplyGradientRule(op, operands, results, facts_, *this)) {
      if (given) Accumulate(call.operands[position], *given);
      ++position;
    }
  }
}

std::optional<Ref> OpTape::BuiltGradient(Ref value) {
  const std::optional<Ref> gradient = entries_[value.id].gradient;
  return gradient ? std::optional(Built(*gradient)) : std::nullopt;
}

Ref OpTape::Note(Entry entry) {
  entries_.push_back(std::move(entry));
  return {entries_.size() - 1};
}

Ref OpTape::Item(Ref tuple, size_t i) {
  return Note(
    {.primitive = prim::kPrimTupleGetItem->Clone(), .operands = {tuple, Constant(MakeValue(static_cast<int64_t>(i)))}});
}

std::vector<Ref> OpTape::Expanded(const BoundOp &op, std::span<const Ref> operands, Expand expand) {
  std::vector<Expansion::Input> inputs;
  for (const Ref operand : operands) {
    const auto *tensor = entries_[operand.id].type->as<abstract::AbstractTensor>();
    inputs.push_back(tensor != nullptr ? Expansion::Input{operand, tensor->dtype(), tensor->dims().size()}
                                       : Expansion::Input{});
  }
  Expansion expansion(op, std::move(inputs), *this);
  std::vector<Ref> results = expand(expansion);
  results.resize(op.result_count());
  return results;
}

Ref OpTape::Built(Ref value) {
  // An unrolled layer is too deep for recursion.
  for (std::vector<Ref> pending = {value}; !pending.empty();) {
    Entry &entry = entries_[pending.back().id];
    std::vector<Ref> operands;
    for (const Ref operand : entry.built ? std::span<const Ref>() : entry.operands) {
      const std::optional<Ref> &built = entries_[operand.id].built;
      built ? operands.push_back(*built) : pending.push_back(operand);
    }
    if (!entry.built && operands.size() < entry.operands.size()) continue;
    if (!entry.built) {
      entry.built =
        entry.constant != nullptr ? target_.Constant(entry.constant) : target_.Apply(entry.primitive, operands);
    }
    pending.pop_back();
  }
  return entries_[value.id].built.value_or(value);
}

}  // namespace mindspore::ops
