#pragma once

// The floats of 8 bits or fewer, and the integers of 4 and 2. An array has one in the low bits of each byte.

#include <cstdint>
#include <span>

#include "kernels/environment.h"

namespace mindspore::kernels {

constexpr TypeSet kFloat8Types = {kNumberTypeFloat8E4M3FN, kNumberTypeFloat8E4M3FNUZ, kNumberTypeFloat8E5M2,
                                  kNumberTypeFloat8E5M2FNUZ};
constexpr TypeSet kSmallIntegerTypes = {kNumberTypeInt4, kNumberTypeUInt4, kNumberTypeInt2, kNumberTypeUInt2};
constexpr TypeSet kSubByteTypes =
  kSmallIntegerTypes | TypeSet{kNumberTypeFloat6E2M3, kNumberTypeFloat6E3M2, kNumberTypeFloat4E2M1};
constexpr TypeSet kSmallTypes = kFloat8Types | kSubByteTypes | TypeSet{kNumberTypeFloat8E8M0};

/// How a value becomes an 8-bit float.
struct Narrowing {
  enum class Rounding : uint8_t { kUp, kDown, kNearest };

  /// What is out of range becomes the nearest finite value, and otherwise infinity or NaN.
  bool saturate = true;
  /// For float8_e8m0fnu, which has only powers of two. The others round to the nearest, and ties to even.
  Rounding rounding = Rounding::kUp;
};

/// Writes `from`, broadcast and converted, over `to`. One of the two dtypes, or both, is small.
void ConvertSmall(const Array &from, const Array &to, Splitter splitter, Narrowing narrowing = {});

/// From a byte for each element to a stream of `bits` for each, lowest first, as tensors and files have it.
/// `packed` starts out as zeros.
void PackBits(std::span<const std::byte> elements, size_t bits, std::byte *packed);
void UnpackBits(const std::byte *packed, size_t bits, std::span<std::byte> elements);

}  // namespace mindspore::kernels
