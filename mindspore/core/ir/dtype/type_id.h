#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "utils/namespace.h"

namespace mindspore {

/// The numbers up to `kNumberTypeInt4` are MindSpore's.
enum TypeId : int {
  kTypeUnknown = 0,
  kMetaTypeType = 1,
  kMetaTypeAny = 2,
  kMetaTypeAnything = kMetaTypeAny,
  kMetaTypeObject = 3,
  kMetaTypeTypeType = 4,
  kMetaTypeProblem = 5,
  kMetaTypeExternal = 6,
  kMetaTypeNone = 7,
  kMetaTypeNull = 8,
  kMetaTypeEllipsis = 9,
  kObjectTypeNumber = 11,
  kObjectTypeString = 12,
  kObjectTypeList = 13,
  kObjectTypeTuple = 14,
  kObjectTypeSlice = 15,
  kObjectTypeKeyword = 16,
  kObjectTypeTensorType = 17,
  kObjectTypeRowTensorType = 18,
  kObjectTypeSparseTensorType = 19,
  kObjectTypeUndeterminedType = 20,
  kObjectTypeClass = 21,
  kObjectTypeDictionary = 22,
  kObjectTypeFunction = 23,
  kObjectTypeJTagged = 24,
  kObjectTypeSymbolicKeyType = 25,
  kObjectTypeEnvType = 26,
  kObjectTypeRefKey = 27,
  kObjectTypeRef = 28,
  kNumberTypeBool = 30,
  kNumberTypeInt = 31,
  kNumberTypeInt8 = 32,
  kNumberTypeInt16 = 33,
  kNumberTypeInt32 = 34,
  kNumberTypeInt64 = 35,
  kNumberTypeUInt = 36,
  kNumberTypeUInt8 = 37,
  kNumberTypeUInt16 = 38,
  kNumberTypeUInt32 = 39,
  kNumberTypeUInt64 = 40,
  kNumberTypeFloat = 41,
  kNumberTypeFloat16 = 42,
  kNumberTypeFloat32 = 43,
  kNumberTypeFloat64 = 44,
  kNumberTypeBFloat16 = 45,
  kNumberTypeFloat8E4M3FN = 46,
  kNumberTypeFloat8E5M2 = 47,
  kNumberTypeComplex64 = 51,
  kNumberTypeComplex128 = 52,
  kNumberTypeInt4 = 53,
  kNumberTypeUInt4 = 64,
  kNumberTypeInt2 = 65,
  kNumberTypeUInt2 = 66,
  kNumberTypeFloat8E4M3FNUZ = 67,
  kNumberTypeFloat8E5M2FNUZ = 68,
  kNumberTypeFloat8E8M0 = 69,
  kNumberTypeFloat6E2M3 = 70,
  kNumberTypeFloat6E3M2 = 71,
  kNumberTypeFloat4E2M1 = 72,
  kObjectTypeUMonad = 100,
  kObjectTypeIOMonad = 101,
  kObjectTypeOptional = 102,
};

/// A set of tensor element types.
class TypeSet {
 public:
  constexpr TypeSet() = default;
  constexpr TypeSet(std::initializer_list<TypeId> dtypes) {
    for (const TypeId dtype : dtypes) bits_ |= Bit(dtype);
  }
  static TypeSet All();

  constexpr bool contains(TypeId dtype) const { return (bits_ & Bit(dtype)) != 0; }
  constexpr TypeSet operator|(TypeSet other) const { return FromBits(bits_ | other.bits_); }
  constexpr TypeSet operator-(TypeSet other) const { return FromBits(bits_ & ~other.bits_); }
  /// The only member, or `kTypeUnknown`.
  TypeId only() const;
  /// `int32 or int64`
  std::string ToString() const;

  friend bool operator==(TypeSet, TypeSet) = default;

 private:
  static constexpr uint64_t Bit(TypeId dtype) {
    if (dtype == kObjectTypeString) return 1;
    return dtype >= kNumberTypeBool && dtype <= kNumberTypeFloat4E2M1 ? uint64_t{2} << (dtype - kNumberTypeBool) : 0;
  }
  static constexpr TypeSet FromBits(uint64_t bits) {
    TypeSet set;
    set.bits_ = bits;
    return set;
  }

  uint64_t bits_ = 0;
};

constexpr TypeSet kSignedTypes = {kNumberTypeInt8, kNumberTypeInt16, kNumberTypeInt32, kNumberTypeInt64};
constexpr TypeSet kUnsignedTypes = {kNumberTypeUInt8, kNumberTypeUInt16, kNumberTypeUInt32, kNumberTypeUInt64};
constexpr TypeSet kIntegerTypes = kSignedTypes | kUnsignedTypes;
constexpr TypeSet kFloatTypes = {kNumberTypeFloat16, kNumberTypeBFloat16, kNumberTypeFloat32, kNumberTypeFloat64};

/// NumPy's name for an element type, such as `float32`; `unknown` for any other id.
std::string_view DTypeName(TypeId dtype);
/// The element type with this name or short name, such as `float32` or `f32`.
std::optional<TypeId> DTypeFromName(std::string_view name);
/// The width of one element. Zero for strings.
size_t DTypeBits(TypeId dtype);

}  // namespace mindspore
