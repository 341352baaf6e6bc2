#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "formats/file.h"
#include "ir/tensor.h"

namespace mindspore::onnx {

/// Where a model's tensors get their data from.
struct Source {
  formats::SharedBytes bytes;
  /// The absolute path of the model's file, if it has one. External data must lie inside its folder.
  std::optional<std::filesystem::path> path;
};
using SourcePtr = std::shared_ptr<const Source>;

struct NamedTensor {
  std::string_view name;
  tensor::TensorPtr tensor;
  bool is_external = false;
};

/// The name of an encoded tensor, which is there even if the rest is faulty.
std::string_view TensorName(std::string_view bytes, bool sparse);

/// Reads the dtype and the shape; the data is read when first used. Throws ValueError if they contradict each other.
NamedTensor ReadTensor(std::string_view bytes, const SourcePtr &source);
NamedTensor ReadSparseTensor(std::string_view bytes, const SourcePtr &source);

}  // namespace mindspore::onnx
