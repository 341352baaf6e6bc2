#pragma once

#include <absl/container/flat_hash_map.h>

#include "abstract/containers.h"
#include "formats/onnx/importer.h"

namespace mindspore::onnx {

/// Which of the names that a file gives to the sizes of its results stay.
enum class Labels : uint8_t {
  /// Those of sizes that have no formula.
  kOfUnknownSizes,
  /// All that inference does not contradict.
  kAll,
};

/// Writes inferred types over a file's declarations.
class Restater {
 public:
  Restater(const ImportedModel &model, Labels kept);

  /// `info` with another type, and its documentation and denotations as they were.
  proto::ValueInfo Restated(proto::ValueInfo info, const abstract::AbstractTensor &type);
  proto::ValueInfo Restated(proto::ValueInfo info, const abstract::AbstractContainer &type);

 private:
  bool Keeps(const std::string &label, Dim size);
  const std::string &Spelling(Dim size);

  const InputTypes &sizes_;
  Labels kept_;
  absl::flat_hash_map<std::string, Dim> labelled_;
  absl::flat_hash_map<Dim, std::string> spellings_;
};

}  // namespace mindspore::onnx
