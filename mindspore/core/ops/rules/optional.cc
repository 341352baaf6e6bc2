#include "abstract/containers.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractOptional;
using abstract::AbstractTensor;
using abstract::AbstractTensorSequence;

bool HasOperand(const Inference &op) { return op.Has(0) && !op.Operand(0)->isa<abstract::AbstractNone>(); }

/// A tensor or a sequence counts as an optional that holds it.
AbstractOptional OptionalOperand(const Inference &op) {
  const AbstractBasePtr &operand = op.Operand(0);
  if (const auto *optional = operand->as<AbstractOptional>()) return *optional;
  return {operand, abstract::IsUnknown(*operand) ? std::nullopt : std::optional(true)};
}

AbstractBasePtr ElementOfType(std::string_view text) {
  constexpr std::string_view kSequence = "sequence(";
  const bool is_sequence = text.starts_with(kSequence) && text.ends_with(')');
  const std::optional<TypeId> dtype =
    DTypeFromName(is_sequence ? text.substr(kSequence.size(), text.size() - kSequence.size() - 1) : text);
  if (!dtype) throw TypeError(fmt::format("type must be a tensor or a sequence of them, but is {}", Escaped(text)));
  if (is_sequence) return std::make_shared<AbstractTensorSequence>(*dtype, AbstractBasePtrList());
  return std::make_shared<AbstractTensor>(*dtype, abstract::Shape::UnknownRank());
}

}  // namespace

void InferOptional(Inference &op) {
  if (HasOperand(op)) return op.SetResult(std::make_shared<AbstractOptional>(op.Operand(0), true));
  op.Check(op.op().HasAttr("type"), "needs an operand or the attribute type");
  op.SetResult(std::make_shared<AbstractOptional>(ElementOfType(op.op().StringAttr("type")), false));
}

void InferOptionalHasElement(Inference &op) {
  op.SetShape({});
  const std::optional<bool> present = HasOperand(op) ? OptionalOperand(op).present() : false;
  if (present) op.SetContents({Element{int64_t{*present}}});
}

void InferOptionalGetElement(Inference &op) {
  const AbstractOptional optional = OptionalOperand(op);
  op.Check(optional.present() != false, "the optional is empty");
  op.SetResult(optional.element());
}

}  // namespace mindspore::ops
