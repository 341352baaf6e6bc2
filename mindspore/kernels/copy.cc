#include "kernels/copy.h"

#include "kernels/loop_nest.h"
#include "kernels/move.h"
#include "kernels/scalar_types.h"
#include "kernels/small_types.h"
#include "kernels/strings.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace mindspore::kernels {
namespace {

/// The upper half of a float32.
struct BFloat16 {
  uint16_t bits;

  explicit BFloat16(float value) {
    const auto whole = std::bit_cast<uint32_t>(value);
    bits = std::isnan(value) ? whole >> 16 | 0x40 : (whole + 0x7FFF + (whole >> 16 & 1)) >> 16;
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

template <typename Visit>
void VisitConvertible(TypeId dtype, Visit visit) {
  if (dtype == kNumberTypeFloat16) return visit.template operator()<Float16>();
  if (dtype == kNumberTypeBFloat16) return visit.template operator()<BFloat16>();
  VisitNumber<bool>(dtype, visit);
}

template <typename To, typename From>
void ConvertRow(const Row &row) {
  for (int64_t i = 0; i < row.length; ++i) {
    // Any byte but zero is true, whoever wrote it.
    using Stored = std::conditional_t<std::same_as<From, bool>, uint8_t, From>;
    using Wide = std::conditional_t<std::same_as<From, Float16> || std::same_as<From, BFloat16>, float, From>;
    const auto value = static_cast<Wide>(row.at<Stored>(1, i));
    if constexpr (std::same_as<To, BFloat16>) {
      row.at<To>(0, i) = BFloat16(static_cast<float>(value));
    } else {
      row.at<To>(0, i) = Convert<To>(value);
    }
  }
}

#ifdef __x86_64__
/// Without these instructions each element is a call of the compiler's library.
template <bool kWidens>
__attribute__((target("avx,f16c"))) void ConvertFloat16Row(const Row &row) {
  constexpr int64_t kAtOnce = 8;
  int64_t i = 0;
  for (; row.step[0] == 1 && row.step[1] == 1 && i + kAtOnce <= row.length; i += kAtOnce) {
    if constexpr (kWidens) {
      _mm256_storeu_ps(&row.at<float>(0, i),
                       _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<__m128i *>(&row.at<uint16_t>(1, i)))));
    } else {
      _mm_storeu_si128(reinterpret_cast<__m128i *>(&row.at<uint16_t>(0, i)),
                       _mm256_cvtps_ph(_mm256_loadu_ps(&row.at<float>(1, i)), _MM_FROUND_TO_NEAREST_INT));
    }
  }
  for (; i < row.length; ++i) {
    if constexpr (kWidens) {
      row.at<float>(0, i) = _cvtsh_ss(row.at<uint16_t>(1, i));
    } else {
      row.at<uint16_t>(0, i) =
        _mm_extract_epi16(_mm_cvtps_ph(_mm_set_ss(row.at<float>(1, i)), _MM_FROUND_TO_NEAREST_INT), 0);
    }
  }
}
#endif

using RowConverter = void (*)(const Row &);

RowConverter ConverterFor(TypeId from, TypeId to) {
#ifdef __x86_64__
  // Every processor with AVX2 has F16C, which not every compiler can ask for.
  if (__builtin_cpu_supports("avx2") && from == kNumberTypeFloat16 && to == kNumberTypeFloat32)
    return ConvertFloat16Row<true>;
  if (__builtin_cpu_supports("avx2") && from == kNumberTypeFloat32 && to == kNumberTypeFloat16)
    return ConvertFloat16Row<false>;
#endif
  RowConverter convert = nullptr;
  VisitConvertible(
    to, [&]<typename To> { VisitConvertible(from, [&]<typename From> { convert = ConvertRow<To, From>; }); });
  return convert;
}

}  // namespace

bool CanConvert(TypeId from, TypeId to) {
  constexpr TypeSet kConvertible = kNativeTypes | kHalfTypes | kSmallTypes;
  if (from != to && (from == kObjectTypeString || to == kObjectTypeString)) {
    return CanConvert(kNumberTypeFloat32, from == kObjectTypeString ? to : from);
  }
  return from == to || (kConvertible.contains(from) && kConvertible.contains(to));
}

void Copy(const Array &from, const Array &to, Splitter splitter) {
  if (!from.has_storage() || !to.has_storage() || to.dtype() == kTypeUnknown) {
    throw UsageError(fmt::format("cannot copy {} to {} before both have a dtype and storage", from, to));
  }
  if (from.shape() != to.shape()) (void)from.BroadcastTo(to.shape());  // Throws if it does not.
  if (to.space() != nullptr) return to.space()->Copy(from, to);
  if (from.space() != nullptr) return from.space()->Copy(from, to);
  if ((from.dtype() == kObjectTypeString) != (to.dtype() == kObjectTypeString)) return ConvertStrings(from, to);
  if (from.dtype() != to.dtype() && (kSmallTypes.contains(from.dtype()) || kSmallTypes.contains(to.dtype())) &&
      CanConvert(from.dtype(), to.dtype())) {
    return ConvertSmall(from, to, splitter);
  }
  if (from.dtype() == to.dtype()) return MoveElements(from, to, splitter);
  ForEachRow({&to, &from}, splitter, ConverterFor(from.dtype(), to.dtype()));
}

void Fill(const Array &to, double value, Splitter splitter) {
  alignas(16) std::array<std::byte, 16> element{};
  const Array converted = Array::View(to.dtype(), element.data(), {}, {});
  // Zero is all zero bits, also in the dtypes that there is no conversion to.
  if (value != 0) Copy(Array::View(kNumberTypeFloat64, &value, {}, {}), converted);
  Copy(converted, to, splitter);
}

Array Duplicate(const Array &from) {
  Array copy = Array::Empty(from.dtype(), from.shape());
  Copy(from, copy);
  return copy;
}

}  // namespace mindspore::kernels
