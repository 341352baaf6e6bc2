#include "kernels/copy.h"

#include <cstring>

#include "kernels/loop_nest.h"
#include "kernels/scalar_types.h"
#include "kernels/small_types.h"
#include "kernels/strings.h"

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
using Float16 = _Float16;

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

template <size_t kBytes>
void MoveRow(const Row &row) {
  std::byte *to = row.start[0];
  const std::byte *from = row.start[1];
  if (row.step[0] == 1 && row.step[1] == 1) return void(std::memmove(to, from, row.length * kBytes));
  const int64_t to_step = row.step[0] * int64_t{kBytes};
  const int64_t from_step = row.step[1] * int64_t{kBytes};
  for (int64_t i = 0, length = row.length; i < length; ++i) std::memcpy(to + i * to_step, from + i * from_step, kBytes);
}

using RowCopier = void (*)(const Row &);

RowCopier CopyRow(const Array &from, const Array &to) {
  if (from.dtype() == to.dtype()) {
    constexpr std::array<RowCopier, 5> kMoves = {MoveRow<1>, MoveRow<2>, MoveRow<4>, MoveRow<8>, MoveRow<16>};
    return kMoves.at(std::countr_zero(static_cast<uint64_t>(to.item_size())));
  }
  RowCopier convert = nullptr;
  VisitConvertible(to.dtype(), [&]<typename To> {
    VisitConvertible(from.dtype(), [&]<typename From> { convert = ConvertRow<To, From>; });
  });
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
  if ((from.dtype() == kObjectTypeString) != (to.dtype() == kObjectTypeString)) return ConvertStrings(from, to);
  if (from.dtype() != to.dtype() && (kSmallTypes.contains(from.dtype()) || kSmallTypes.contains(to.dtype())) &&
      CanConvert(from.dtype(), to.dtype())) {
    return ConvertSmall(from, to, splitter);
  }
  ForEachRow({&to, &from}, splitter, CopyRow(from, to));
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
