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
  bool is_mapped = false;

  /// Call this for each part in a walk over the bytes, to keep few pages of a mapped file in the process. Looking at
  /// one byte can map megabytes around it, so skipping weights is not enough.
  void Passed(std::string_view part) const;
};

/// Maps a file into memory, so that only the parts that are looked at are read. Throws FileError.
SharedBytes MapFile(const std::filesystem::path &path);

/// Writes `pieces` one after another. The file is replaced only once all are on disk. Throws FileError.
void WriteAtomically(const std::filesystem::path &path, std::span<const std::string_view> pieces);

}  // namespace mindspore::formats
