#include "ir/dtype/type.h"

#include "utils/text.h"

namespace mindspore {

std::string Type::ToString() const {
  switch (id_) {
    case kMetaTypeNone:
      return "None";
    case kMetaTypeTypeType:
      return "Type";
    case kObjectTypeFunction:
      return "Function";
    case kObjectTypeUMonad:
      return "UMonad";
    case kObjectTypeIOMonad:
      return "IOMonad";
    case kObjectTypeList:
      return "List";
    case kObjectTypeDictionary:
      return "Dictionary";
    case kObjectTypeOptional:
      return "Optional";
    default:
      return std::string(DTypeName(id_));
  }
}

std::string SequenceType::ToString() const {
  return fmt::format("{}[{}]", type_id() == kObjectTypeTuple ? "Tuple" : "List",
                     JoinText(elements_, ", ", [](const TypePtr &element) { return element->ToString(); }));
}

TypePtr TypeIdToType(TypeId id) {
  static const TypePtrList kTypes = [] {
    TypePtrList types;
    for (int i = 0; i <= kObjectTypeOptional; ++i) types.push_back(std::make_shared<Type>(static_cast<TypeId>(i)));
    return types;
  }();
  if (id < 0 || id > kObjectTypeOptional) throw TypeError(fmt::format("{} is no type id", static_cast<int>(id)));
  return kTypes[id];
}

const TypePtr kBool = TypeIdToType(kNumberTypeBool);
const TypePtr kInt8 = TypeIdToType(kNumberTypeInt8);
const TypePtr kInt16 = TypeIdToType(kNumberTypeInt16);
const TypePtr kInt32 = TypeIdToType(kNumberTypeInt32);
const TypePtr kInt64 = TypeIdToType(kNumberTypeInt64);
const TypePtr kUInt8 = TypeIdToType(kNumberTypeUInt8);
const TypePtr kUInt16 = TypeIdToType(kNumberTypeUInt16);
const TypePtr kUInt32 = TypeIdToType(kNumberTypeUInt32);
const TypePtr kUInt64 = TypeIdToType(kNumberTypeUInt64);
const TypePtr kFloat16 = TypeIdToType(kNumberTypeFloat16);
const TypePtr kBFloat16 = TypeIdToType(kNumberTypeBFloat16);
const TypePtr kFloat32 = TypeIdToType(kNumberTypeFloat32);
const TypePtr kFloat64 = TypeIdToType(kNumberTypeFloat64);
const TypePtr kComplex64 = TypeIdToType(kNumberTypeComplex64);
const TypePtr kComplex128 = TypeIdToType(kNumberTypeComplex128);
const TypePtr kString = TypeIdToType(kObjectTypeString);

}  // namespace mindspore
