#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ir/dtype/type_id.h"

namespace mindspore::onnx {

/// The position of a dtype is ONNX's number for it.
constexpr std::array kDTypes = {kTypeUnknown,
                                kNumberTypeFloat32,
                                kNumberTypeUInt8,
                                kNumberTypeInt8,
                                kNumberTypeUInt16,
                                kNumberTypeInt16,
                                kNumberTypeInt32,
                                kNumberTypeInt64,
                                kObjectTypeString,
                                kNumberTypeBool,
                                kNumberTypeFloat16,
                                kNumberTypeFloat64,
                                kNumberTypeUInt32,
                                kNumberTypeUInt64,
                                kNumberTypeComplex64,
                                kNumberTypeComplex128,
                                kNumberTypeBFloat16,
                                kNumberTypeFloat8E4M3FN,
                                kNumberTypeFloat8E4M3FNUZ,
                                kNumberTypeFloat8E5M2,
                                kNumberTypeFloat8E5M2FNUZ,
                                kNumberTypeUInt4,
                                kNumberTypeInt4,
                                kNumberTypeFloat4E2M1,
                                kNumberTypeFloat8E8M0,
                                kNumberTypeUInt2,
                                kNumberTypeInt2,
                                kNumberTypeFloat6E2M3,
                                kNumberTypeFloat6E3M2};

/// `kTypeUnknown` for a number that stands for no dtype.
inline TypeId FromOnnxDType(int64_t number) {
  return number >= 0 && number < std::ssize(kDTypes) ? kDTypes[number] : kTypeUnknown;
}

inline int32_t ToOnnxDType(TypeId dtype) {
  return static_cast<int32_t>(std::ranges::find(kDTypes, dtype) - kDTypes.begin());
}

}  // namespace mindspore::onnx
