// Each format is a formula for value `i` of a block. Most spread their codes over bit planes, which `Planes` reads.

#include "kernels/gguf_blocks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

using Bytes = const uint8_t *;

template <typename T>
float Stored(Bytes at) {
  T value;
  std::memcpy(&value, at, sizeof(value));
  return static_cast<float>(value);
}

float Half(Bytes at) { return Stored<Float16>(at); }

/// Code `i` of `bits`. The lowest bits of `width` bytes come first, then their next bits, and then the next bytes.
int Planes(Bytes bytes, int bits, int width, int i) {
  const int per_run = width * 8 / bits;
  return (bytes[i / per_run * width + i % width] >> (i % per_run / width * bits)) & ((1 << bits) - 1);
}

float Times(float scale, int code) { return scale * static_cast<float>(code); }

/// Five bits: 32 high ones, and then the nibbles.
int FiveBits(Bytes bytes, int i) { return Planes(bytes + 4, 4, 16, i) | Planes(bytes, 1, 1, i) << 4; }

/// Scale number `i` of 8, or with `offset` 4 that minimum. The last four borrow the top bits of the first four.
int SixBits(Bytes bytes, int i, int offset) {
  return i < 4 ? bytes[i + offset] & 63 : (bytes[i + 4] >> offset & 15) | (bytes[i + offset - 4] >> 6) << 4;
}

float ScaledAndShifted(Bytes block, int i, int code) {
  return Times(Times(Half(block), SixBits(block + 4, i / 32, 0)), code) -
         Times(Half(block + 2), SixBits(block + 4, i / 32, 4));
}

/// A byte holds up to five digits in base 3 as a fraction of 256. The runs have 32, 16 and 4 bytes.
int Trit(Bytes block, int i) {
  constexpr std::array kPowers = {1, 3, 9, 27, 81};
  const int start = i < 160 ? 0 : i < 240 ? 32 : 48;
  const int width = i < 160 ? 32 : i < 240 ? 16 : 4;
  const int place = i - 5 * start;
  return (block[start + place % width] * kPowers[place / width] & 255) * 3 >> 8;
}

constexpr std::array kUnevenLevels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/// Twice the values of float4_e2m1fn.
constexpr std::array kDoubledFloat4 = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// Half the value of a float8_e4m3fn without its sign. NaN counts as 0.
float HalvedFloat8(int code) {
  const int exponent = code >> 3 & 15;
  return code == 127 ? 0
                     : std::ldexp(static_cast<float>((code & 7) + (exponent > 0 ? 8 : 0)), std::max(exponent, 1) - 11);
}

template <int kCount, typename Formula>
constexpr BlockDecoder Each(Formula /*formula*/) {
  return [](Bytes block, float *values) {
    for (int i = 0; i < kCount; ++i) values[i] = Formula()(block, i);
  };
}

constexpr auto kDecoders = std::to_array<std::pair<std::string_view, BlockDecoder>>({
  {"gguf:q1_0", Each<128>([](Bytes b, int i) { return Times(Half(b), 2 * Planes(b + 2, 1, 1, i) - 1); })},
  {"gguf:q2_0", Each<64>([](Bytes b, int i) { return Times(Half(b), Planes(b + 2, 2, 1, i) - 1); })},
  {"gguf:q4_0", Each<32>([](Bytes b, int i) { return Times(Half(b), Planes(b + 2, 4, 16, i) - 8); })},
  {"gguf:q4_1", Each<32>([](Bytes b, int i) { return Times(Half(b), Planes(b + 4, 4, 16, i)) + Half(b + 2); })},
  {"gguf:q5_0", Each<32>([](Bytes b, int i) { return Times(Half(b), FiveBits(b + 2, i) - 16); })},
  {"gguf:q5_1", Each<32>([](Bytes b, int i) { return Times(Half(b), FiveBits(b + 4, i)) + Half(b + 2); })},
  {"gguf:q8_0", Each<32>([](Bytes b, int i) { return Half(b) * Stored<int8_t>(b + 2 + i); })},
  {"gguf:q8_1", Each<32>([](Bytes b, int i) { return Half(b) * Stored<int8_t>(b + 4 + i); })},
  {"gguf:q2_k", Each<256>([](Bytes b, int i) {
     return Times(Times(Half(b + 80), b[i / 16] & 15), Planes(b + 16, 2, 32, i)) - Times(Half(b + 82), b[i / 16] >> 4);
   })},
  {"gguf:q3_k", Each<256>([](Bytes b, int i) {
     const int scale = Planes(b + 96, 4, 8, i / 16) | Planes(b + 104, 2, 4, i / 16) << 4;
     return Times(Times(Half(b + 108), scale - 32), (Planes(b + 32, 2, 32, i) | Planes(b, 1, 32, i) << 2) - 4);
   })},
  {"gguf:q4_k", Each<256>([](Bytes b, int i) { return ScaledAndShifted(b, i, Planes(b + 16, 4, 32, i)); })},
  {"gguf:q5_k", Each<256>([](Bytes b, int i) {
     return ScaledAndShifted(b, i, Planes(b + 48, 4, 32, i) | Planes(b + 16, 1, 32, i) << 4);
   })},
  {"gguf:q6_k", Each<256>([](Bytes b, int i) {
     const int code = Planes(b, 4, 64, i) | Planes(b + 128, 2, 32, i) << 4;
     return Times(Half(b + 208) * Stored<int8_t>(b + 192 + i / 16), code - 32);
   })},
  {"gguf:q8_k", Each<256>([](Bytes b, int i) { return Stored<float>(b) * Stored<int8_t>(b + 4 + i); })},
  {"gguf:iq4_nl", Each<32>([](Bytes b, int i) { return Times(Half(b), kUnevenLevels[Planes(b + 2, 4, 16, i)]); })},
  {"gguf:iq4_xs", Each<256>([](Bytes b, int i) {
     const int scale = Planes(b + 4, 4, 1, i / 32) | Planes(b + 2, 2, 1, i / 32) << 4;
     return Times(Times(Half(b), scale - 32), kUnevenLevels[Planes(b + 8, 4, 16, i)]);
   })},
  {"gguf:tq1_0", Each<256>([](Bytes b, int i) { return Times(Half(b + 52), Trit(b, i) - 1); })},
  {"gguf:tq2_0", Each<256>([](Bytes b, int i) { return Times(Half(b + 64), Planes(b, 2, 32, i) - 1); })},
  {"gguf:mxfp4", Each<32>([](Bytes b, int i) {
     return Times(std::ldexp(1.0F, b[0] - 128), kDoubledFloat4[Planes(b + 1, 4, 16, i)]);
   })},
  {"gguf:nvfp4",
   Each<64>([](Bytes b, int i) { return Times(HalvedFloat8(b[i / 16]), kDoubledFloat4[Planes(b + 4, 4, 8, i)]); })},
});

}  // namespace

BlockDecoder DecoderOf(std::string_view format) {
  const auto *found = std::ranges::find(kDecoders, format, [](const auto &entry) { return entry.first; });
  return found != kDecoders.end() ? found->second : nullptr;
}

}  // namespace mindspore::kernels
