#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "utils/namespace.h"

namespace mindspore {

/// Bytes, and whatever keeps them alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  bool is_mapped = false;

  /// Call this for each part in a walk over the bytes, to keep few pages of a mapped file in the process. Looking at
  /// one byte can map megabytes around it, so skipping weights is not enough.
  void Passed(std::string_view part) const;
  /// Copies `part`, letting go of mapped pages on the way so that the data is never in the process twice.
  void CopyOut(std::string_view part, std::span<std::byte> data) const;
};

}  // namespace mindspore
