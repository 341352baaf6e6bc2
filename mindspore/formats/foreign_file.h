#pragma once

#include <optional>
#include <string_view>

#include "utils/namespace.h"

namespace mindspore::formats {

/// What a file that is often mistaken for a model really is, and what to do about it.
std::optional<std::string_view> DescribeForeignFile(std::string_view bytes);

/// Whether MindSpore wrote the file with a key.
bool IsEncrypted(std::string_view bytes);

}  // namespace mindspore::formats
