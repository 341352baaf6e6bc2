#pragma once

// The numbers that a caller gives to sizes that depend on data, such as `unk0=100`.

#include <string>
#include <vector>

#include "formats/onnx/importer.h"

namespace mindspore::onnx {

/// An axis of a value of the main graph, and the size that it must have.
struct DataSize {
  std::string value;
  int64_t axis;
  int64_t size;
  /// As the caller wrote it.
  std::string binding;
};

/// For the bindings of a checked model that no input has used. Each names a fresh symbol, or is the file's label for a
/// size that depends on data. Throws UsageError for any other.
std::vector<DataSize> FindDataSizes(const ImportedModel &model);

/// Adds nodes that demand them. They come last, so a check gives the fresh symbols the names that they had without.
void RequireDataSizes(const ImportedGraph &graph, const std::vector<DataSize> &sizes);

}  // namespace mindspore::onnx
