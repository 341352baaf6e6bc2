#include "ops/signature.h"

#include <algorithm>

#include "abstract/containers.h"
#include "ops/refused_dtypes.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractScalar;
using abstract::AbstractSequence;
using abstract::AbstractTensor;

bool IsVariadic(const std::vector<Port> &ports) { return !ports.empty() && ports.back().arity == Arity::kVariadic; }

/// An integer as a tensor of rank 0, or a tuple of integers as one of rank 1. Null for anything else.
AbstractBasePtr IndexAsTensor(const AbstractBasePtr &operand, Inference &op) {
  const auto *sequence = operand->as<AbstractSequence>();
  Contents contents;
  for (const AbstractBasePtr &item : sequence != nullptr ? std::span(sequence->elements()) : std::span(&operand, 1)) {
    const auto *scalar = item->as<AbstractScalar>();
    if (scalar == nullptr || !kIntegerTypes.contains(scalar->dtype())) return nullptr;
    const std::optional<Dim> &known = scalar->integer();
    contents.push_back({known ? *known : op.Fresh({})});
  }
  const abstract::Shape shape = sequence != nullptr ? abstract::Shape{std::ssize(contents)} : abstract::Shape();
  return std::make_shared<AbstractTensor>(kNumberTypeInt64, shape, std::move(contents));
}

/// A number or a bool as a tensor of rank 0. Null for anything else.
AbstractBasePtr ScalarAsTensor(const AbstractBasePtr &operand, Inference &op) {
  const auto *scalar = operand->as<AbstractScalar>();
  if (scalar == nullptr || scalar->dtype() == kObjectTypeString) return nullptr;
  if (kIntegerTypes.contains(scalar->dtype())) return IndexAsTensor(operand, op);
  std::optional<Element> element;
  if (const ValuePtr value = scalar->BuildValue(); value != kValueAny) {
    element =
      value->isa<BoolImm>() ? Element{int64_t{GetValue<bool>(value)}} : Element::FromDouble(GetValue<double>(value));
  }
  return std::make_shared<AbstractTensor>(scalar->dtype(), abstract::Shape(),
                                          element ? std::optional(Contents{*element}) : std::nullopt);
}

}  // namespace

void CheckDeclaration(const OpDef &def) {
  const auto check = [&](bool holds, std::string_view rule) {
    if (!holds) throw UsageError(fmt::format("cannot register the op '{}': {}", Escaped(def.name), rule));
  };
  check(!def.name.empty(), "it needs a name");
  check(!def.results.empty(), "it needs a result");
  for (const std::vector<Port> *ports : {&def.operands, &def.results}) {
    for (const Port &port : *ports) {
      check(port.arity != Arity::kVariadic || &port == &ports->back(), "only the last port can be variadic");
      check(port.variable.value_or(0) < 4, "type variables are numbered from 0 to 3");
    }
  }
  const bool all_tensors = std::ranges::count(def.operands, Port::Kind::kAny, &Port::kind) == 0;
  check((def.rule != nullptr && !def.same_dtype) ||
          (all_tensors && !def.operands.empty() && def.operands[0].arity == Arity::kOne),
        "results can follow the operands only if those are tensors, and the first is required");
}

std::string OperandName(const OpDef &def, size_t i) {
  if (i >= def.operands.size() && !IsVariadic(def.operands)) return fmt::format("#{}", i);
  const Port &port = PortAt(def.operands, i);
  return port.arity == Arity::kVariadic ? fmt::format("{}[{}]", port.name, i + 1 - def.operands.size()) : port.name;
}

void CheckDialect(const BoundOp &op, size_t port, TypeId dtype) {
  if (!op.HasAttr(kRefusedDTypes)) return;
  const std::span<const int64_t> pairs = op.IntsAttr(kRefusedDTypes);
  TypeSet refused;
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    if (std::cmp_equal(pairs[i], port)) refused = refused | TypeSet{static_cast<TypeId>(pairs[i + 1])};
  }
  if (!refused.contains(dtype)) return;
  const size_t operands = op.def().operands.size();
  const Port &declared = port < operands ? op.def().operands[port] : PortAt(op.def().results, port - operands);
  throw TypeError(fmt::format("{}{} must be {} in this version of the op, but is {}",
                              port < operands ? "" : "the result ", declared.name, declared.dtypes - refused,
                              DTypeName(dtype)));
}

void Inference::BindOperands(std::span<const AbstractBasePtr> operands) {
  const std::vector<Port> &ports = op_.def().operands;
  std::span<const AbstractBasePtr> packed;
  if (!IsVariadic(ports)) {
    if (operands.size() > ports.size()) {
      Fail("takes at most {}, but has {}", Counted(ports.size(), "operand"), operands.size());
    }
  } else if (operands.size() == ports.size() && ports.back().kind == Port::Kind::kTensor) {
    if (const auto *tuple = operands.back()->as<AbstractSequence>()) {
      packed = tuple->elements();
      operands = operands.first(operands.size() - 1);
    }
  }
  for (const AbstractBasePtr &operand : operands) operands_.push_back(BindOperand(size(), operand));
  for (const AbstractBasePtr &operand : packed) operands_.push_back(BindOperand(size(), operand));

  for (size_t i = 0; i < std::max(ports.size(), size()); ++i) {
    const Port &port = PortAt(ports, i);
    const bool may_be_empty = port.arity == Arity::kVariadic && port.kind == Port::Kind::kAny;
    if (!Has(i) && port.arity != Arity::kOptional && !may_be_empty) Fail("the operand {} is missing", Name(i));
  }
}

Inference::OperandView Inference::BindOperand(size_t i, const AbstractBasePtr &operand) {
  if (const auto *tensor = operand->as<AbstractTensor>()) return {&operand, tensor};
  const Port &port = PortAt(op_.def().operands, i);
  if (port.kind == Port::Kind::kAny) return {&operand, nullptr};
  if (operand->isa<abstract::AbstractNone>()) return {};
  // Identity passes a container on whole, so only the dtype of what it holds is checked.
  if (const auto *container = operand->as<abstract::AbstractContainer>(); container && op_.def().name == "Identity") {
    converted_.push_back(std::make_shared<AbstractTensor>(container->dtype(), abstract::Shape::UnknownRank()));
    return {&operand, converted_.back()->as<AbstractTensor>()};
  }
  const bool is_index = port.kind == Port::Kind::kIndex;
  const bool takes_scalar = port.kind == Port::Kind::kTensorOrScalar;
  AbstractBasePtr tensor = is_index       ? IndexAsTensor(operand, *this)
                           : takes_scalar ? ScalarAsTensor(operand, *this)
                                          : nullptr;
  if (tensor == nullptr) {
    const std::string_view others = is_index       ? "an integer, a tuple of integers or "
                                    : takes_scalar ? "a number or "
                                                   : "";
    throw TypeError(fmt::format("{} must be {}a tensor, but is {}", Name(i), others, *operand));
  }
  return {&operand, converted_.emplace_back(std::move(tensor))->as<AbstractTensor>()};
}

Inference::Variables Inference::CheckDTypes() const {
  Variables variables{};
  std::array<size_t, std::tuple_size_v<Variables>> set_by{};
  const bool has_dialect = op_.HasAttr(kRefusedDTypes);
  for (size_t i = 0; i < size(); ++i) {
    const Port &port = PortAt(op_.def().operands, i);
    if (!Has(i) || port.kind == Port::Kind::kAny || DType(i) == kTypeUnknown) continue;
    const TypeId dtype = DType(i);
    const TypeSet allowed = port.variable == 0 ? port.dtypes - op_.excluded_dtypes() : port.dtypes;
    if (!allowed.contains(dtype)) {
      throw TypeError(fmt::format("{} must be {}{}, but is {}", Name(i), allowed,
                                  port.dtypes.contains(dtype) ? " in this version of the op" : "", DTypeName(dtype)));
    }
    if (has_dialect) CheckDialect(op_, &port - op_.def().operands.data(), dtype);
    if (!port.variable) continue;
    TypeId &variable = variables[*port.variable];
    if (variable == kTypeUnknown) {
      variable = dtype;
      set_by[*port.variable] = i;
    } else if (variable != dtype) {
      throw TypeError(fmt::format("{} and {} must have the same dtype, but are {} and {}", Name(set_by[*port.variable]),
                                  Name(i), DTypeName(variable), DTypeName(dtype)));
    }
  }
  return variables;
}

void Inference::DeclareResults(const Variables &variables) {
  for (size_t i = 0; i < results_.size(); ++i) {
    const Port &port = PortAt(op_.def().results, i);
    if (op_.def().same_dtype) {
      results_[i].dtype = DType(Has(i) ? i : 0);
    } else {
      results_[i].dtype = port.variable ? variables[*port.variable] : port.dtypes.only();
    }
  }
}

}  // namespace mindspore::ops
