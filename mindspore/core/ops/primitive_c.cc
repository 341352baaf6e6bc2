#include "ops/primitive_c.h"

#include <algorithm>

#include "abstract/join.h"
#include "ops/infer.h"
#include "ops/registry.h"

namespace mindspore::ops {
namespace {

const OpDef &DefOf(std::string_view name) {
  const OpDef *def = FindOp(name);
  if (def == nullptr) throw ValueError(fmt::format("there is no op called {}", Escaped(name)));
  return *def;
}

}  // namespace

PrimitiveC::PrimitiveC(std::string_view name) : PrimitiveC(DefOf(name)) {}

AbstractBasePtr PrimitiveC::Infer(const AbstractBasePtrList &operands) const {
  symbolic::Facts facts;
  Scope scope{.facts = &facts};
  AbstractBasePtrList imported = operands;
  for (AbstractBasePtr &operand : imported) {
    MS_EXCEPTION_IF_NULL(operand);
    if (operand->context() == nullptr) continue;
    if (scope.context == nullptr) scope.context = operand->context()->shared_from_this();
    operand = abstract::Import(operand, *scope.context);
  }
  try {
    return InferOp(BoundOp(*this, *def_), imported, scope);
  } catch (const Error &) {
    RethrowWithin(fmt::format("{}({})", written_name(), OperandsText(*def_, operands)));
  }
}

ValuePtr PrimitiveC::AttrOrDefault(std::string_view key) const {
  if (ValuePtr value = GetAttr(key)) return value;
  const AttrDef *attr = def_->FindAttr(key);
  if (attr == nullptr || attr->default_value == nullptr) {
    throw ValueError(fmt::format("{}: the attribute {} is not set", written_name(), key));
  }
  return attr->default_value;
}

}  // namespace mindspore::ops
