#include "kernels/small_types.h"

#include <map>

#include "kernels/copy.h"
#include "kernels/loop_nest.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A float with a sign, an exponent and a mantissa.
struct FloatFormat {
  enum class Specials : uint8_t {
    kNone,
    /// The largest exponent holds infinity and NaN.
    kIeee,
    /// The largest magnitude is NaN.
    kTopIsNan,
    /// NaN takes the place of -0.
    kMinusZeroIsNan,
  };

  TypeId dtype;
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  int SignBit() const { return 1 << (exponent_bits + mantissa_bits); }

  /// The code of the largest finite value.
  int Largest() const {
    return SignBit() - 1 - (specials == Specials::kIeee ? 1 << mantissa_bits : specials == Specials::kTopIsNan ? 1 : 0);
  }

  double Decode(int code) const {
    const int magnitude = code & (SignBit() - 1);
    const double sign = (code & SignBit()) != 0 ? -1 : 1;
    if (specials == Specials::kMinusZeroIsNan && code == SignBit()) return kNan;
    if (specials == Specials::kIeee && magnitude == Largest() + 1) return sign * HUGE_VAL;
    if (magnitude > Largest()) return std::copysign(kNan, sign);
    const int above_subnormal = std::max((magnitude >> mantissa_bits) - 1, 0);
    return sign *
           std::ldexp(magnitude - (above_subnormal << mantissa_bits), above_subnormal + 1 - bias - mantissa_bits);
  }

  int Encode(double value, bool saturate) const {
    const int sign = std::signbit(value) ? SignBit() : 0;
    const bool signs_zero = specials != Specials::kMinusZeroIsNan;
    // A format without NaN gives -0 for it.
    const int nan = signs_zero && specials != Specials::kNone ? sign | (SignBit() - 1) : SignBit();
    if (std::isnan(value)) return nan;
    const double size = std::min(std::abs(value), 0x1p20);
    const int exponent = std::max(std::ilogb(size), 1 - bias);
    // Codes count steps, so rounding up carries into the exponent by itself.
    const int magnitude = ((exponent + bias - 1) << mantissa_bits) +
                          static_cast<int>(std::nearbyint(std::ldexp(size, mantissa_bits - exponent)));
    if (magnitude <= Largest()) return magnitude != 0 || signs_zero ? sign | magnitude : 0;
    if (saturate || specials == Specials::kNone) return sign | Largest();
    return specials == Specials::kIeee ? sign | (Largest() + 1) : nan;
  }
};

constexpr auto kFloatFormats = std::to_array<FloatFormat>({
  {kNumberTypeFloat8E4M3FN, 4, 3, 7, FloatFormat::Specials::kTopIsNan},
  {kNumberTypeFloat8E4M3FNUZ, 4, 3, 8, FloatFormat::Specials::kMinusZeroIsNan},
  {kNumberTypeFloat8E5M2, 5, 2, 15, FloatFormat::Specials::kIeee},
  {kNumberTypeFloat8E5M2FNUZ, 5, 2, 16, FloatFormat::Specials::kMinusZeroIsNan},
  {kNumberTypeFloat6E2M3, 2, 3, 1, FloatFormat::Specials::kNone},
  {kNumberTypeFloat6E3M2, 3, 2, 3, FloatFormat::Specials::kNone},
  {kNumberTypeFloat4E2M1, 2, 1, 1, FloatFormat::Specials::kNone},
});

// float8_e8m0fnu is an exponent alone.
constexpr int kExponentBias = 127;
constexpr int kExponentNan = 255;

int EncodeExponent(double value, Narrowing narrowing) {
  const double size = std::abs(value);
  if (std::isnan(size)) return kExponentNan;
  if (size < 0x1p-127) return narrowing.saturate ? 0 : kExponentNan;
  if (size > 0x1p127) return narrowing.saturate ? kExponentNan - 1 : kExponentNan;
  const int exponent = std::ilogb(size);
  const double mantissa = std::ldexp(size, -exponent);
  const bool up = narrowing.rounding == Narrowing::Rounding::kUp
                    ? mantissa > 1
                    : narrowing.rounding == Narrowing::Rounding::kNearest && mantissa >= 1.5;
  return exponent + kExponentBias + (up ? 1 : 0);
}

/// The value of each byte. float32 holds them all exactly.
using Values = std::array<float, 256>;

const Values &ValuesOf(TypeId dtype) {
  static const auto kByDType = [] {
    std::map<TypeId, Values> by_dtype;
    for (int code = 0; code < 256; ++code) {
      for (const FloatFormat &format : kFloatFormats) {
        by_dtype[format.dtype][code] = static_cast<float>(format.Decode(code));
      }
      by_dtype[kNumberTypeFloat8E8M0][code] =
        static_cast<float>(code == kExponentNan ? kNan : std::ldexp(1.0, code - kExponentBias));
      by_dtype[kNumberTypeUInt4][code] = static_cast<float>(code & 15);
      by_dtype[kNumberTypeInt4][code] = static_cast<float>((code & 7) - (code & 8));
      by_dtype[kNumberTypeUInt2][code] = static_cast<float>(code & 3);
      by_dtype[kNumberTypeInt2][code] = static_cast<float>((code & 1) - (code & 2));
    }
    return by_dtype;
  }();
  return kByDType.at(dtype);
}

/// Elements are converted in runs of this length, by way of a buffer on the stack.
constexpr int64_t kRun = 1024;

template <typename T>
Array ViewOfRun(std::array<T, kRun> &buffer, int64_t length) {
  return Array::View(kDTypeOf<T>, buffer.data(), Extents{length}, Extents{1});
}

/// `from` and `to` have rank 1, and `to` is small. `from` may hold the values of another dtype, `source`.
void Narrow(const Array &from, TypeId source, const Array &to, Narrowing narrowing) {
  const auto write = [&]<typename T>(T /*wide*/, auto encode) {
    std::array<T, kRun> wide;
    Copy(from, ViewOfRun(wide, from.size()));
    const int64_t step = to.strides()[0];
    for (int64_t i = 0; i < to.size(); ++i) to.data<uint8_t>()[i * step] = static_cast<uint8_t>(encode(wide[i]));
  };
  if (kSmallIntegerTypes.contains(to.dtype())) {
    const int64_t mask = (int64_t{1} << DTypeBits(to.dtype())) - 1;
    if ((kIntegerTypes | kSmallIntegerTypes).contains(source)) {
      return write(int64_t{}, [mask](int64_t value) { return value & mask; });
    }
    // ONNX leaves a float that is out of range undefined. It gives 0, as it does in ml_dtypes.
    const Values &values = ValuesOf(to.dtype());
    return write(double{}, [&](double value) {
      const int64_t code = Convert<int64_t>(value) & mask;
      return values[code] == std::trunc(value) ? code : 0;
    });
  }
  const auto *format = std::ranges::find(kFloatFormats, to.dtype(), &FloatFormat::dtype);
  write(double{}, [&](double value) {
    return format != kFloatFormats.end() ? format->Encode(value, narrowing.saturate) : EncodeExponent(value, narrowing);
  });
}

}  // namespace

void ConvertSmall(const Array &from, const Array &to, Splitter splitter, Narrowing narrowing) {
  const Values *values = kSmallTypes.contains(from.dtype()) ? &ValuesOf(from.dtype()) : nullptr;
  ForEachRow({&to, &from}, splitter, [&](const Row &row) {
    std::array<float, kRun> decoded;
    for (int64_t first = 0; first < row.length; first += kRun) {
      const int64_t length = std::min(kRun, row.length - first);
      const auto run = [&](const Array &array, size_t i) {
        return Array::View(array.dtype(), row.start[i] + first * row.step[i] * array.item_size(), Extents{length},
                           Extents{row.step[i]});
      };
      for (int64_t i = 0; values != nullptr && i < length; ++i) decoded[i] = (*values)[row.at<uint8_t>(1, first + i)];
      const Array source = values != nullptr ? ViewOfRun(decoded, length) : run(from, 1);
      kSmallTypes.contains(to.dtype()) ? Narrow(source, from.dtype(), run(to, 0), narrowing) : Copy(source, run(to, 0));
    }
  });
}

void PackBits(std::span<const std::byte> elements, size_t bits, std::byte *packed) {
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  for (size_t at = 0; const std::byte element : elements) {
    packed[at / 8] |= (element & mask) << at % 8;
    if (at % 8 + bits > 8) packed[at / 8 + 1] |= (element & mask) >> (8 - at % 8);
    at += bits;
  }
}

void UnpackBits(const std::byte *packed, size_t bits, std::span<std::byte> elements) {
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  for (size_t at = 0; std::byte & element : elements) {
    element = packed[at / 8] >> at % 8;
    if (at % 8 + bits > 8) element |= packed[at / 8 + 1] << (8 - at % 8);
    element &= mask;
    at += bits;
  }
}

}  // namespace mindspore::kernels
