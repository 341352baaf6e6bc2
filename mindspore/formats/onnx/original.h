#pragma once

// What an ONNX file says beside its computation, for writing it at another opset.

#include <absl/container/flat_hash_map.h>

#include "formats/onnx/restater.h"

namespace mindspore::onnx {

class Original {
 public:
  /// Notes the names of the values on their nodes. Throws ValueError for a part of the file that could not be kept.
  Original(std::string_view bytes, const ImportedModel &model);

  const ImportedModel &model() const { return model_; }

  // Encoded fields, such as doc strings and metadata.
  const std::string &model_fields() const { return model_fields_; }
  const std::string &graph_fields() const { return graph_fields_; }
  std::string NodeFields(const std::string &name) const { return Found(node_fields_, name); }
  std::string TensorFields(const std::string &name) const { return Found(tensor_fields_, name); }

  /// The inputs that have a default, as the weights that they are in the graph.
  const std::vector<ParameterPtr> &defaults() const { return defaults_; }

  /// The file's declaration of a value, or a new one, with this type.
  proto::ValueInfo Declaration(const std::string &name, const abstract::AbstractTensor &type);

 private:
  using Fields = absl::flat_hash_map<std::string, std::string>;

  static std::string Found(const Fields &fields, const std::string &name);
  void ReadGraphFields(const ImportedGraph &graph);

  const ImportedModel &model_;
  Restater restater_;
  std::string model_fields_;
  std::string graph_fields_;
  Fields node_fields_;
  Fields tensor_fields_;
  Fields declarations_;
  std::vector<ParameterPtr> defaults_;
};

}  // namespace mindspore::onnx
