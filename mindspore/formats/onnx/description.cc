#include "formats/onnx/description.h"

#include <absl/container/flat_hash_set.h>

#include "formats/onnx/container_types.h"
#include "formats/onnx/dtypes.h"
#include "formats/onnx/importer.h"

namespace mindspore::onnx {
namespace {

DeclaredValue DeclaredValueOf(std::string_view bytes) {
  const auto info = Parsed<proto::ValueInfo>(bytes);
  DeclaredValue value{.name = info.name(), .dtype = FromOnnxDType(info.type().tensor_type().elem_type())};
  const proto::TensorType &tensor = WithoutOptional(info.type()).tensor_type();
  if (!tensor.has_shape()) return value;
  value.shape.emplace();
  for (const proto::Dimension &dim : tensor.shape().dim()) {
    DeclaredValue::Size &size = value.shape->emplace_back();
    if (dim.has_dim_value() && dim.dim_value() >= 0) size = dim.dim_value();
    if (!dim.dim_param().empty()) size = dim.dim_param();
  }
  return value;
}

/// The fields that only this reads, and that onnx.proto leaves out so that they pass through untouched.
void ReadTexts(const formats::SharedBytes &file, std::string_view graph, Description &description) {
  constexpr int kModelDomain = 4;
  constexpr int kModelVersion = 5;
  constexpr int kModelDoc = 6;
  constexpr int kGraphDoc = 10;
  for (FieldReader reader(file.view); const Field *field = reader.Next();) {
    if (field->number() == proto::Model::kProducerNameFieldNumber) description.producer = field->bytes();
    if (field->number() == kModelDomain) description.domain = field->bytes();
    if (field->number() == kModelVersion) description.version = field->integer();
    if (field->number() == kModelDoc) description.doc = field->bytes();
  }
  for (FieldReader reader(graph); const Field *field = reader.Next();) {
    file.Passed(field->raw());
    if (field->number() == kGraphDoc) description.graph_doc = field->bytes();
  }
}

}  // namespace

Description ReadDescription(const formats::SharedBytes &file) {
  file.CheckUnchanged();
  const ModelView model = ReadModel(file.view);
  const GraphView graph = ReadGraph(model.graph, file);
  Description description{.graph_name = std::string(graph.name)};
  ReadTexts(file, model.graph, description);
  for (const std::string_view bytes : model.metadata) {
    const auto entry = Parsed<proto::Entry>(bytes);
    description.metadata.emplace_back(entry.key(), entry.value());
  }
  absl::flat_hash_set<std::string> initialized;
  for (const bool sparse : {false, true}) {
    for (const std::string_view bytes : sparse ? graph.sparse_initializers : graph.initializers) {
      initialized.emplace(TensorName(bytes, sparse));
      file.Passed(bytes);
    }
  }
  for (const std::string_view bytes : graph.inputs) {
    DeclaredValue input = DeclaredValueOf(bytes);
    if (!initialized.contains(input.name)) {
      description.inputs.push_back(std::move(input));
    } else if (model.ir_version >= kFirstIrWithDefaults) {
      description.defaults.push_back(std::move(input));
    }
  }
  std::ranges::transform(graph.outputs, std::back_inserter(description.outputs), DeclaredValueOf);
  file.CheckUnchanged();
  return description;
}

}  // namespace mindspore::onnx
