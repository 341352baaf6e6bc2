#include "ir/primitive.h"

namespace mindspore {

ValuePtr Primitive::GetAttr(std::string_view key) const {
  const auto found = attrs_.find(key);
  return found == attrs_.end() ? nullptr : found->second;
}

void Primitive::set_attr(const std::string &key, ValuePtr value) {
  MS_EXCEPTION_IF_NULL(value);
  attrs_.insert_or_assign(key, std::move(value));
}

Primitive &Primitive::AddAttr(const std::string &key, ValuePtr value) {
  set_attr(key, std::move(value));
  return *this;
}

Primitive &Primitive::SetAttrs(const AttrMap &attrs) {
  for (const auto &[key, value] : attrs) set_attr(key, value);
  return *this;
}

Primitive &Primitive::DelAttr(const std::string &key) {
  EraseAttr(key);
  return *this;
}

namespace prim {
const PrimitivePtr kPrimReturn = std::make_shared<Primitive>("Return");
const PrimitivePtr kPrimMakeTuple = std::make_shared<Primitive>("MakeTuple");
const PrimitivePtr kPrimMakeList = std::make_shared<Primitive>("MakeList");
const PrimitivePtr kPrimTupleGetItem = std::make_shared<Primitive>("TupleGetItem");
const PrimitivePtr kPrimIf = std::make_shared<Primitive>("If");
const PrimitivePtr kPrimWhile = std::make_shared<Primitive>("While");
const PrimitivePtr kPrimRequire = std::make_shared<Primitive>("Require");
const PrimitivePtr kPrimLoad = std::make_shared<Primitive>("Load");
const PrimitivePtr kPrimAssign = std::make_shared<Primitive>("Assign");
const PrimitivePtr kPrimUpdateState = std::make_shared<Primitive>("UpdateState");
const PrimitivePtr kPrimDepend = std::make_shared<Primitive>("Depend");
}  // namespace prim

}  // namespace mindspore
