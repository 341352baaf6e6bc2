#include "formats/onnx/writer/dtype_support.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

#include "formats/onnx/operator_form.h"

namespace mindspore::onnx::writer {
namespace {

constexpr TypeSet kPlain = kFloatTypes | kIntegerTypes | TypeSet{kNumberTypeBool};

/// The number of binary digits that a dtype holds exactly.
size_t Digits(TypeId dtype) {
  if (dtype == kNumberTypeBool) return 1;
  if (kFloatTypes.contains(dtype)) return dtype == kNumberTypeFloat64 ? 53 : dtype == kNumberTypeFloat32 ? 24 : 11;
  return DTypeBits(dtype) - (kSignedTypes.contains(dtype) ? 1 : 0);
}

}  // namespace

std::optional<TypeSet> RunningDTypes(std::string_view op_type) {
  static const auto kByName = [] {
    absl::flat_hash_map<std::string_view, TypeSet> by_name;
    for (const OperatorForm &form : OperatorForms()) {
      if (form.runs_in) by_name[form.name] = *form.runs_in;
    }
    return by_name;
  }();
  const auto found = kByName.find(op_type);
  return found != kByName.end() ? std::optional(found->second) : std::nullopt;
}

bool Runs(TypeSet running, TypeId dtype) {
  return !kPlain.contains(dtype) || running.contains(dtype == kNumberTypeFloat16 ? kNumberTypeFloat32 : dtype);
}

std::optional<TypeId> ExactCarrier(TypeId dtype, TypeSet usable) {
  constexpr std::array kCarriers = {kNumberTypeUInt8,  kNumberTypeInt32,   kNumberTypeInt64,
                                    kNumberTypeUInt32, kNumberTypeFloat32, kNumberTypeFloat64};
  if (!kPlain.contains(dtype)) return std::nullopt;
  for (const TypeId carrier : kCarriers) {
    const bool keeps_fractions = kFloatTypes.contains(carrier) || !kFloatTypes.contains(dtype);
    const bool keeps_sign = !kUnsignedTypes.contains(carrier) || !kSignedTypes.contains(dtype);
    if (usable.contains(carrier) && keeps_fractions && keeps_sign && Digits(carrier) >= Digits(dtype)) return carrier;
  }
  return std::nullopt;
}

std::optional<TypeId> BitCarrier(std::string_view op_type, TypeId dtype) {
  constexpr auto kBlindToSign = std::to_array<std::string_view>({"CumSum", "OneHot", "Trilu", "Where"});
  const bool only_bits = std::ranges::find(kBlindToSign, op_type) != kBlindToSign.end();
  return dtype == kNumberTypeUInt64 && only_bits ? std::optional(kNumberTypeInt64) : std::nullopt;
}

}  // namespace mindspore::onnx::writer
