#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "formats/file.h"
#include "ir/func_graph.h"
#include "ir/tensor.h"

namespace mindspore::formats {

/// Each file of weights as it was when the first tensor came from it, so that no model mixes two versions.
struct SeenFiles {
  std::mutex mutex;
  std::map<std::filesystem::path, FileStamp> stamps;
};

/// Where a model's tensors get their data from.
struct Source {
  SharedBytes bytes;
  /// The absolute path of the model's file, if it has one. External data must lie inside its folder.
  std::optional<std::filesystem::path> path;
  std::shared_ptr<SeenFiles> seen = std::make_shared<SeenFiles>();
};
using SourcePtr = std::shared_ptr<const Source>;

/// Where a model says that the data of a tensor is.
struct ExternalData {
  std::string_view tensor;
  std::filesystem::path location;
  size_t offset = 0;
  size_t length = 0;

  /// The path of the file, which need not exist. Throws FileError if the location leads out of the model's folder, by
  /// its spelling or through a symbolic link.
  std::filesystem::path Locate(const Source &model) const;
  /// Throws FileError also if the file is missing, too short or changed, or `length` is not `needed`.
  tensor::Tensor::Stored Open(const Source &model, size_t needed) const;
};

/// Reads every tensor of `graph` that is still in a file. One that cannot be read stays there, and fails when it is
/// needed, since a model can be checked without its weights.
void ReadAllTensors(const FuncGraph &graph);

}  // namespace mindspore::formats
