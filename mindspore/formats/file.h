#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "utils/error.h"
#include "utils/shared_bytes.h"

namespace mindspore::formats {

using mindspore::SharedBytes;

/// Maps a file into memory, so that only the parts that are looked at are read. Throws FileError.
SharedBytes MapFile(const std::filesystem::path &path);

/// Writes `pieces` one after another. The file is replaced only once all are on disk. Throws FileError.
void WriteAtomically(const std::filesystem::path &path, std::span<const std::string_view> pieces);

}  // namespace mindspore::formats
