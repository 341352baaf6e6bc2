#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "utils/error.h"
#include "utils/shared_bytes.h"

namespace mindspore::formats {

using mindspore::SharedBytes;

/// Tells one file, in one state, from any other.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  /// In nanoseconds.
  int64_t written = 0;

  friend bool operator==(const FileStamp &, const FileStamp &) = default;
};

/// Maps a file into memory, so that only the parts that are looked at are read. A small one is read at once. Throws
/// FileError.
SharedBytes MapFile(const std::filesystem::path &path, FileStamp *stamp = nullptr);

/// Writes `pieces` one after another. The file is replaced only once all are on disk. Throws FileError.
void WriteAtomically(const std::filesystem::path &path, std::span<const std::string_view> pieces);

}  // namespace mindspore::formats
