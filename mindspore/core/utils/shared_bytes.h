#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "utils/namespace.h"

namespace mindspore {

/// The file behind a mapping. Another program may write to it at any time.
class MappedFile {
 public:
  virtual ~MappedFile() = default;

  /// What the file holds now. Where the mapping would raise SIGBUS, this throws FileError.
  virtual void Read(size_t offset, std::span<std::byte> data) const = 0;
  /// Throws FileError if it has been written to since it was mapped.
  virtual void CheckUnchanged() const = 0;
  [[noreturn]] virtual void ThrowChanged() const = 0;
};

/// Bytes, and whatever keeps them alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  /// Set if `view` is a mapping.
  const MappedFile *file = nullptr;

  /// Call this for each part in a walk over the bytes, to keep few pages of a mapped file in the process. Looking at
  /// one byte can map megabytes around it, so skipping weights is not enough.
  void Passed(std::string_view part) const;
  /// Copies `part` without touching a mapping, so that the data is never in the process twice. Throws FileError if the
  /// file has changed.
  void CopyOut(std::string_view part, std::span<std::byte> data) const;
  std::string CopyOf(std::string_view part) const;
  /// Call this before and after a walk over the bytes.
  void CheckUnchanged() const;
};

}  // namespace mindspore
