#include "abstract/contents.h"

#include <bit>
#include <cmath>

#include "utils/text.h"

namespace mindspore::abstract {
namespace {

constexpr int64_t kMaxTrackedIntegers = 128;
constexpr int64_t kMaxTrackedFloats = 16;

template <typename T>
std::optional<Contents> Read(const tensor::Tensor &tensor) {
  Contents contents;
  for (const T value : std::span(static_cast<const T *>(tensor.data_c()), tensor.ElementsNum())) {
    std::optional<Element> element;
    if constexpr (std::floating_point<T>) {
      element = Element::FromDouble(value);
    } else if (std::in_range<int64_t>(value)) {
      element = Element{tensor.data_type() == kNumberTypeBool ? int64_t{value != 0} : static_cast<int64_t>(value)};
    }
    if (!element) return std::nullopt;
    contents.push_back(*element);
  }
  return contents;
}

}  // namespace

std::optional<Element> Element::FromDouble(double value) {
  constexpr int kMantissaBits = 53;
  constexpr int kMaxShift = 62;
  if (!(std::abs(value) < std::ldexp(1.0, kMaxShift))) return std::nullopt;
  if (value == std::trunc(value)) return Element{static_cast<int64_t>(value)};
  int exponent = 0;
  const auto mantissa = static_cast<int64_t>(std::ldexp(std::frexp(value, &exponent), kMantissaBits));
  const int zeros = std::countr_zero(static_cast<uint64_t>(mantissa));
  const int shift = kMantissaBits - exponent - zeros;
  if (shift > kMaxShift) return std::nullopt;
  return Element{mantissa >> zeros, int64_t{1} << shift};
}

std::string Element::ToString() const {
  if (denominator == 1) return numerator.ToString();
  if (!is_static()) return fmt::format("({})/{}", numerator, denominator);
  return fmt::format("{:.7g}", ToDouble());
}

bool TracksContents(TypeId dtype, int64_t element_count) {
  if (dtype == kNumberTypeFloat32 || dtype == kNumberTypeFloat64) return element_count <= kMaxTrackedFloats;
  return (dtype == kNumberTypeBool || kIntegerTypes.contains(dtype)) && element_count <= kMaxTrackedIntegers;
}

std::optional<Contents> ReadContents(const tensor::Tensor &tensor) {
  try {
    switch (tensor.data_type()) {
      case kNumberTypeInt64:
        return Read<int64_t>(tensor);
      case kNumberTypeInt32:
        return Read<int32_t>(tensor);
      case kNumberTypeInt16:
        return Read<int16_t>(tensor);
      case kNumberTypeInt8:
        return Read<int8_t>(tensor);
      case kNumberTypeUInt64:
        return Read<uint64_t>(tensor);
      case kNumberTypeUInt32:
        return Read<uint32_t>(tensor);
      case kNumberTypeUInt16:
        return Read<uint16_t>(tensor);
      case kNumberTypeUInt8:
      case kNumberTypeBool:
        return Read<uint8_t>(tensor);
      case kNumberTypeFloat32:
        return Read<float>(tensor);
      case kNumberTypeFloat64:
        return Read<double>(tensor);
      default:
        return std::nullopt;
    }
  } catch (const FileError &) {
    return std::nullopt;
  } catch (const OverflowError &) {
    return std::nullopt;
  }
}

}  // namespace mindspore::abstract
