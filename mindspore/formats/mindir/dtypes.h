#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ir/dtype/type_id.h"

namespace mindspore::mindir {

/// The position of a dtype is MindIR's number for it. Float64 has two: tensors use the first, and types the second.
constexpr std::array kDTypes = {kTypeUnknown,        kNumberTypeFloat32, kNumberTypeUInt8,     kNumberTypeInt8,
                                kNumberTypeUInt16,   kNumberTypeInt16,   kNumberTypeInt32,     kNumberTypeInt64,
                                kObjectTypeString,   kNumberTypeBool,    kNumberTypeFloat16,   kNumberTypeFloat64,
                                kNumberTypeUInt32,   kNumberTypeUInt64,  kNumberTypeComplex64, kNumberTypeComplex128,
                                kNumberTypeBFloat16, kNumberTypeFloat64, kNumberTypeInt4};

/// `kTypeUnknown` for a number that stands for no dtype.
inline TypeId FromMindirDType(int64_t number) {
  return number >= 0 && number < std::ssize(kDTypes) ? kDTypes[number] : kTypeUnknown;
}

/// 0 for a dtype that MindIR lacks.
inline int32_t ToMindirDType(TypeId dtype) {
  const auto *found = std::ranges::find(kDTypes, dtype);
  return found != kDTypes.end() ? static_cast<int32_t>(found - kDTypes.begin()) : 0;
}

}  // namespace mindspore::mindir
