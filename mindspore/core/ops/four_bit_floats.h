#pragma once

#include <array>
#include <cstdint>

#include "utils/text.h"

namespace mindspore::ops {

using FourBitLevels = std::array<float, 16>;

/// What each code of bitsandbytes stands for: in FP4 for the type 0, and in NF4 for 1.
inline const FourBitLevels &FourBitFloats(int64_t quant_type) {
  static constexpr FourBitLevels kFp4 = [] {
    constexpr std::array<float, 8> kTwelfths = {0, 0.0625, 8, 12, 4, 6, 2, 3};
    FourBitLevels levels{};
    for (size_t i = 0; i < kTwelfths.size(); ++i) levels[8 + i] = -(levels[i] = kTwelfths[i] / 12);
    return levels;
  }();
  // Quantiles of the normal distribution, from Dettmers et al., "QLoRA: Efficient Finetuning of Quantized LLMs".
  static constexpr FourBitLevels kNf4 = {
    -1,           -0.69619280F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
    0.079580300F, 0.16093020F,  0.24611230F,  0.33791524F,  0.44070983F,  0.56261700F,  0.72295684F,   1};
  if (quant_type != 0 && quant_type != 1)
    throw ValueError(fmt::format("the attribute quant_type must be 0 or 1, but is {}", quant_type));
  return quant_type == 0 ? kFp4 : kNf4;
}

}  // namespace mindspore::ops
