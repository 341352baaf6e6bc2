#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "formats/file.h"
#include "ir/tensor.h"

namespace mindspore::formats {

/// Where a model's tensors get their data from.
struct Source {
  SharedBytes bytes;
  /// The absolute path of the model's file, if it has one. External data must lie inside its folder.
  std::optional<std::filesystem::path> path;
};
using SourcePtr = std::shared_ptr<const Source>;

/// Where a model says that the data of a tensor is.
struct ExternalData {
  std::string_view tensor;
  std::filesystem::path location;
  size_t offset = 0;
  size_t length = 0;

  /// Throws FileError if the location leads out of the model's folder, by its spelling or through a symbolic link.
  void CheckLocation(const Source &model) const;
  /// Throws FileError also if the file is missing or too short, or `length` is not `needed`.
  tensor::Tensor::Stored Open(const Source &model, size_t needed) const;
};

}  // namespace mindspore::formats
