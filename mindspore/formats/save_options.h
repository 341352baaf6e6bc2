#pragma once

#include <cstdint>
#include <functional>

#include "utils/namespace.h"

namespace mindspore::formats {

struct SaveOptions {
  /// Puts the weights in a file beside the model's. Past 2 GB that happens anyway.
  bool external_weights = false;
  /// Told how many bytes of the weights are written, and of how many. It may throw, to abandon the export.
  std::function<void(uint64_t written, uint64_t total)> progress;
};

}  // namespace mindspore::formats
