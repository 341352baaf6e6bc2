#pragma once

#include <cstdint>
#include <string_view>

#include "utils/namespace.h"

namespace mindspore::kernels {

/// Writes the values of one block of a GGUF format.
using BlockDecoder = void (*)(const uint8_t *block, float *values);

/// Null for the formats whose codes are rows of a large trained table.
BlockDecoder DecoderOf(std::string_view format);

}  // namespace mindspore::kernels
