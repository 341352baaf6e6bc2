#include "ir/dtype/type_id.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "utils/text.h"

namespace mindspore {
namespace {

struct DTypeInfo {
  TypeId id;
  std::string_view name;
  std::string_view short_name;
  size_t bits;
};

constexpr auto kDTypes = std::to_array<DTypeInfo>({
  {kNumberTypeFloat32, "float32", "f32", 32},
  {kNumberTypeFloat64, "float64", "f64", 64},
  {kNumberTypeFloat16, "float16", "f16", 16},
  {kNumberTypeBFloat16, "bfloat16", "bf16", 16},
  {kNumberTypeInt8, "int8", "i8", 8},
  {kNumberTypeInt16, "int16", "i16", 16},
  {kNumberTypeInt32, "int32", "i32", 32},
  {kNumberTypeInt64, "int64", "i64", 64},
  {kNumberTypeUInt8, "uint8", "u8", 8},
  {kNumberTypeUInt16, "uint16", "u16", 16},
  {kNumberTypeUInt32, "uint32", "u32", 32},
  {kNumberTypeUInt64, "uint64", "u64", 64},
  {kNumberTypeBool, "bool", "bool", 8},
  {kNumberTypeComplex64, "complex64", "c64", 64},
  {kNumberTypeComplex128, "complex128", "c128", 128},
  {kObjectTypeString, "string", "str", 0},
  {kNumberTypeInt4, "int4", "i4", 4},
  {kNumberTypeUInt4, "uint4", "u4", 4},
  {kNumberTypeInt2, "int2", "i2", 2},
  {kNumberTypeUInt2, "uint2", "u2", 2},
  {kNumberTypeFloat8E4M3FN, "float8_e4m3fn", "f8e4m3fn", 8},
  {kNumberTypeFloat8E4M3FNUZ, "float8_e4m3fnuz", "f8e4m3fnuz", 8},
  {kNumberTypeFloat8E5M2, "float8_e5m2", "f8e5m2", 8},
  {kNumberTypeFloat8E5M2FNUZ, "float8_e5m2fnuz", "f8e5m2fnuz", 8},
  {kNumberTypeFloat8E8M0, "float8_e8m0fnu", "f8e8m0", 8},
  {kNumberTypeFloat6E2M3, "float6_e2m3fn", "f6e2m3", 6},
  {kNumberTypeFloat6E3M2, "float6_e3m2fn", "f6e3m2", 6},
  {kNumberTypeFloat4E2M1, "float4_e2m1fn", "f4e2m1", 4},
});

const DTypeInfo &Info(TypeId dtype) {
  static constexpr DTypeInfo kUnknown{kTypeUnknown, "unknown", "", 0};
  const auto *info = std::ranges::find(kDTypes, dtype, &DTypeInfo::id);
  return info == kDTypes.end() ? kUnknown : *info;
}

}  // namespace

TypeSet TypeSet::All() {
  TypeSet all;
  for (const DTypeInfo &info : kDTypes) all.bits_ |= Bit(info.id);
  return all;
}

TypeId TypeSet::only() const {
  if (!std::has_single_bit(bits_)) return kTypeUnknown;
  return bits_ == 1 ? kObjectTypeString : static_cast<TypeId>(kNumberTypeBool + std::countr_zero(bits_) - 1);
}

std::string TypeSet::ToString() const {
  std::vector<std::string_view> names;
  for (const DTypeInfo &info : kDTypes) {
    if (contains(info.id)) names.push_back(info.name);
  }
  if (names.size() < 2) return std::string(names.empty() ? "nothing" : names[0]);
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::string_view DTypeName(TypeId dtype) { return Info(dtype).name; }

std::optional<TypeId> DTypeFromName(std::string_view name) {
  for (const DTypeInfo &info : kDTypes) {
    if (name == info.name || name == info.short_name) return info.id;
  }
  return std::nullopt;
}

size_t DTypeBits(TypeId dtype) { return Info(dtype).bits; }

}  // namespace mindspore
