#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "utils/error.h"

namespace mindspore::formats {

/// Bytes, and whatever keeps them alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// Maps a file into memory, so that only the parts that are looked at are read. Throws FileError.
SharedBytes MapFile(const std::filesystem::path &path);

/// Writes `pieces` one after another. The file is replaced only once all are on disk. Throws FileError.
void WriteAtomically(const std::filesystem::path &path, std::span<const std::string_view> pieces);

}  // namespace mindspore::formats
