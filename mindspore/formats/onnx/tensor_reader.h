#pragma once

#include <string_view>

#include "formats/tensor_data.h"
#include "ir/tensor.h"

namespace mindspore::onnx {

using formats::Source, formats::SourcePtr;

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
