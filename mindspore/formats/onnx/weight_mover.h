#pragma once

// Writes an encoded model again with nothing changed but where the data of its tensors lies.

#include <absl/container/flat_hash_map.h>

#include <filesystem>
#include <set>

#include "formats/onnx/tensor_reader.h"
#include "formats/save_options.h"

namespace mindspore::onnx {

/// New values for initializers of the main graph, by name.
using NewWeights = absl::flat_hash_map<std::string, tensor::TensorPtr>;

/// Whether the data of a tensor should stay inside a model whose weights go to another file: the shape inference of
/// other tools reads only what is inside.
bool StaysInModel(const tensor::Tensor &tensor);

/// The encoded fields of a tensor that say where in another file its data is.
std::string ExternalPlace(const std::string &location, uint64_t offset, size_t length);

/// The files that the tensors of `model` name, as it spells them.
std::set<std::filesystem::path> ExternalFilesOf(std::string_view model);

/// Saves the model in `source` such that it needs none of the files that it needed before. Throws FileError.
void SaveWithOwnWeights(const SourcePtr &source, const NewWeights &changed, const std::filesystem::path &path,
                        const formats::SaveOptions &options);

}  // namespace mindspore::onnx
