// The members of IR classes that need abstract values, which ir/ only declares.

#include "abstract/abstract_value.h"
#include "ir/func_graph.h"

namespace mindspore {

AbstractBasePtr Value::ToAbstract() {
  using namespace abstract;  // NOLINT(google-build-using-namespace)
  if (auto tensor = cast<tensor::TensorPtr>()) return std::make_shared<AbstractTensor>(std::move(tensor));
  if (auto scalar = cast<ScalarPtr>()) return std::make_shared<AbstractScalar>(std::move(scalar));
  if (const auto *sequence = as<ValueSequence>()) {
    AbstractBasePtrList elements;
    for (const ValuePtr &element : sequence->value()) elements.push_back(element->ToAbstract());
    if (isa<ValueList>()) return std::make_shared<AbstractList>(std::move(elements));
    return std::make_shared<AbstractTuple>(std::move(elements));
  }
  if (isa<None>()) return std::make_shared<AbstractNone>();
  if (isa<UMonad>()) return std::make_shared<AbstractUMonad>();
  if (isa<IOMonad>()) return std::make_shared<AbstractIOMonad>();
  if (isa<Type>()) return std::make_shared<AbstractType>(cast<ValuePtr>());
  if (isa<FuncGraph>() || isa<Primitive>()) return std::make_shared<AbstractFunction>(cast<ValuePtr>());
  return AbstractTensor::Unknown();
}

TypePtr AnfNode::Type() const { return abstract_ != nullptr ? abstract_->BuildType() : nullptr; }

abstract::BaseShapePtr AnfNode::Shape() const { return abstract_ != nullptr ? abstract_->BuildShape() : nullptr; }

std::string AnfNode::AbstractText() const { return abstract_ != nullptr ? abstract_->ToString() : "unchecked"; }

}  // namespace mindspore
