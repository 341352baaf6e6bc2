// A backward op takes the operands of an op and the gradients of its float results, and gives a gradient for each
// operand. It is a composite whose expansion applies the gradient rules.

#include "ops/backward_ops.h"

#include <cctype>
#include <deque>

#include "ops/apply_gradient.h"
#include "ops/infer.h"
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

AbstractBasePtrList ResultsIn(const AbstractBasePtr &result) {
  const auto *tuple = result->as<abstract::AbstractTuple>();
  return tuple != nullptr ? tuple->elements() : AbstractBasePtrList{result};
}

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

/// Notes applications instead of building them, so that it can go over them in reverse and then build only what the
/// gradients depend on.
class Tape final : public BackwardBuilder {
 public:
  Tape(Builder &target, symbolic::ContextPtr context)
      : target_(target), scope_{.facts = &facts_, .context = std::move(context)} {}

  Ref Given(Ref built, AbstractBasePtr type) {
    const bool active = IsContinuous(*type);
    return Note({.type = std::move(type), .active = active, .built = built});
  }
  Ref Constant(const ValuePtr &value) override { return Note({.constant = value, .type = value->ToAbstract()}); }
  AbstractBasePtr TypeOf(Ref operand) const override { return entries_[operand.id].type; }

  Ref Apply(const PrimitivePtr &primitive, std::span<const Ref> operands) override {
    if (reversing_) return Note({.primitive = primitive, .operands = {operands.begin(), operands.end()}});
    if (primitive->name() == prim::kPrimTupleGetItem->name()) {
      return results_of_[operands[0].id][GetValue<size_t>(entries_[operands[1].id].constant)];
    }
    const std::vector<Ref> results = Forward(primitive, operands);
    if (results.size() == 1) return results[0];
    const Ref tuple = Note({});
    results_of_[tuple.id] = results;
    return tuple;
  }

  std::vector<Ref> Forward(const PrimitivePtr &primitive, std::span<const Ref> operands) {
    const BoundOp op(*primitive, *FindOp(primitive->name()));
    AbstractBasePtrList types;
    bool active = false;
    for (const Ref operand : operands) {
      active |= entries_[operand.id].active && !IgnoresOperand(op.def(), types.size());
      types.push_back(TypeOf(operand));
    }
    const AbstractBasePtrList result_types = ResultsIn(InferOp(op, types, scope_));
    if (active && op.def().expand != nullptr && FindGradient(op.def()) == nullptr) return Expanded(op, operands);
    Step step{Note({.primitive = primitive, .operands = {operands.begin(), operands.end()}}), {}};
    for (const AbstractBasePtr &type : result_types) {
      const Ref result = step.results.emplace_back(op.gives_tuple() ? Item(step.call, step.results.size()) : step.call);
      entries_[result.id].type = type;
      entries_[result.id].active = active && IsContinuous(*type);
    }
    return steps_.emplace_back(std::move(step)).results;
  }

  Ref ForwardResult(size_t i) override {
    const Step &step = steps_.back();
    if (i < step.results.size()) return step.results[i];
    const Entry &call = entries_[step.call.id];
    return Item(Apply(WithAllResults(*call.primitive, *FindOp(call.primitive->name())), call.operands), i);
  }

  void Accumulate(Ref value, Ref gradient) {
    reversing_ = true;
    std::optional<Ref> &sum = entries_[value.id].gradient;
    if (entries_[value.id].active)
      sum = sum ? Apply(std::make_shared<PrimitiveC>("Add"), std::array{*sum, gradient}) : gradient;
  }

  void Reverse() {
    for (; !steps_.empty(); steps_.pop_back()) {
      std::vector<ResultGradient> results;
      for (const Ref result : steps_.back().results) results.push_back({TypeOf(result), entries_[result.id].gradient});
      if (std::ranges::none_of(results, [](const ResultGradient &result) { return result.gradient.has_value(); }))
        continue;
      const Entry &call = entries_[steps_.back().call.id];
      std::vector<ForwardOperand> operands;
      operands.reserve(call.operands.size());
      for (const Ref operand : call.operands)
        operands.push_back({operand, TypeOf(operand), entries_[operand.id].active});
      const BoundOp op(*call.primitive, *FindOp(call.primitive->name()));
      size_t position = 0;
      for (const std::optional<Ref> &given : ApplyGradientRule(op, operands, results, facts_, *this)) {
        if (given) Accumulate(call.operands[position], *given);
        ++position;
      }
    }
  }

  std::optional<Ref> BuiltGradient(Ref value) {
    const std::optional<Ref> gradient = entries_[value.id].gradient;
    return gradient ? std::optional(Built(*gradient)) : std::nullopt;
  }

 private:
  struct Entry {
    PrimitivePtr primitive;
    std::vector<Ref> operands;
    ValuePtr constant;
    AbstractBasePtr type;
    bool active = false;
    std::optional<Ref> gradient;
    /// The value in the target builder.
    std::optional<Ref> built;
  };
  struct Step {
    Ref call;
    std::vector<Ref> results;
  };

  Ref Note(Entry entry) {
    entries_.push_back(std::move(entry));
    return {entries_.size() - 1};
  }

  Ref Item(Ref tuple, size_t i) {
    return Note({.primitive = prim::kPrimTupleGetItem->Clone(),
                 .operands = {tuple, Constant(MakeValue(static_cast<int64_t>(i)))}});
  }

  std::vector<Ref> Expanded(const BoundOp &op, std::span<const Ref> operands) {
    std::vector<Expansion::Input> inputs;
    for (const Ref operand : operands) {
      const auto *tensor = entries_[operand.id].type->as<AbstractTensor>();
      inputs.push_back(tensor != nullptr ? Expansion::Input{operand, tensor->dtype(), tensor->dims().size()}
                                         : Expansion::Input{});
    }
    Expansion expansion(op, std::move(inputs), *this);
    std::vector<Ref> results = op.def().expand(expansion);
    results.resize(op.result_count());
    return results;
  }

  // The depth is that of one op's expansion and rules.
  Ref Built(Ref value) {
    Entry &entry = entries_[value.id];
    if (entry.built) return *entry.built;
    std::vector<Ref> operands;
    operands.reserve(entry.operands.size());
    for (const Ref operand : entry.operands) operands.push_back(Built(operand));
    return entry.built.emplace(entry.constant != nullptr ? target_.Constant(entry.constant)
                                                         : target_.Apply(entry.primitive, operands));
  }

  Builder &target_;
  symbolic::Facts facts_;
  Scope scope_;
  std::deque<Entry> entries_;
  std::vector<Step> steps_;
  std::map<size_t, std::vector<Ref>> results_of_;
  bool reversing_ = false;
};

std::vector<Ref> ExpandBackward(Expansion &op) {
  AbstractBasePtrList types;
  for (size_t i = 0; i < op.size(); ++i) types.push_back(op.Has(i) ? op.builder().TypeOf(op[i]) : nullptr);
  const symbolic::ContextPtr context = ContextIn(types);
  Tape tape(op.builder(), context);
  std::vector<Ref> values;
  for (size_t i = 0; i < op.size(); ++i) {
    if (op.Has(i) && types[i] == nullptr) {
      DimVector dims;
      while (std::ssize(dims) < op.Rank(i)) dims.push_back(context->Fresh());
      types[i] = std::make_shared<AbstractTensor>(op.DType(i), abstract::Shape(std::move(dims)));
    }
    values.push_back(op.Has(i) ? tape.Given(op[i], types[i]) : tape.Constant(kNone));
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
