#include "formats/onnx/original.h"

#include "compiler/value_name.h"
#include "formats/onnx/stated_requirements.h"

namespace mindspore::onnx {
namespace {

std::string FieldsOf(std::string_view message, std::initializer_list<int> numbers) {
  std::string kept;
  for (FieldReader reader(message); const Field *field = reader.Next();) {
    if (std::ranges::find(numbers, field->number()) != numbers.end()) kept += field->raw();
  }
  return kept;
}

}  // namespace

Original::Original(std::string_view bytes, const ImportedModel &model) : model_(model), restater_(model, Labels::kAll) {
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    switch (field->number()) {
      case proto::Model::kTrainingInfoFieldNumber:
        throw ValueError("the model's training_info cannot be written at another opset");
      case proto::Model::kIrVersionFieldNumber:
      case proto::Model::kOpsetImportFieldNumber:
      case proto::Model::kGraphFieldNumber:
      case proto::Model::kFunctionsFieldNumber:
        break;
      default:
        if (field->number() != proto::Model::kMetadataPropsFieldNumber || !StatesRequirements(field->bytes())) {
          model_fields_ += field->raw();
        }
    }
  }
  ReadGraphFields(model.main);
  for (const InputTypes::Input &input : model.input_types->inputs()) {
    const AnfNodePtr &node = model.main.values[model.main.by_name.at(input.name)].node;
    const auto *weight = node->as<Parameter>();
    if (weight != nullptr && weight->has_default() && model.ir_version >= kFirstIrWithDefaults) {
      defaults_.push_back(std::static_pointer_cast<Parameter>(node));
    }
  }
}

void Original::ReadGraphFields(const ImportedGraph &graph) {
  for (const ImportedGraph::Value &value : graph.values) {
    if (!value.producer) continue;
    const std::string name(value.name);
    if (value.node->is_cnode()) static_cast<CNode &>(*value.node).AddAttr(compiler::kValueName, MakeValue(name));
    if (value.node->is_value_node() && value.node->fullname_with_scope().empty())
      value.node->set_fullname_with_scope(name);
  }
  for (FieldReader reader(graph.bytes); const Field *field = reader.Next();) {
    switch (field->number()) {
      case proto::Graph::kNodeFieldNumber:
        node_fields_.try_emplace(
          std::string(ReadNode(field->bytes()).Where()),
          FieldsOf(field->bytes(), {proto::Node::kDocStringFieldNumber, proto::Node::kMetadataPropsFieldNumber}));
        break;
      case proto::Graph::kInitializerFieldNumber:
        tensor_fields_.try_emplace(
          std::string(TensorName(field->bytes(), false)),
          FieldsOf(field->bytes(), {proto::Tensor::kDocStringFieldNumber, proto::Tensor::kMetadataPropsFieldNumber}));
        break;
      case proto::Graph::kInputFieldNumber:
      case proto::Graph::kOutputFieldNumber:
      case proto::Graph::kValueInfoFieldNumber:
        declarations_.try_emplace(Parsed<proto::ValueInfo>(field->bytes()).name(), field->bytes());
        break;
      case proto::Graph::kNameFieldNumber:
      case proto::Graph::kSparseInitializerFieldNumber:
        break;
      default:
        if (&graph == &model_.main) graph_fields_ += field->raw();
    }
  }
  for (const auto &[start, subgraph] : graph.subgraphs) ReadGraphFields(*subgraph);
}

proto::ValueInfo Original::Declaration(const std::string &name, const abstract::AbstractTensor &type) {
  auto declared = Parsed<proto::ValueInfo>(Found(declarations_, name));
  declared.set_name(name);
  if (declared.type().has_sparse_tensor_type()) declared.clear_type();
  return restater_.Restated(std::move(declared), type);
}

std::string Original::Found(const Fields &fields, const std::string &name) {
  const auto found = fields.find(name);
  return found != fields.end() ? found->second : "";
}

}  // namespace mindspore::onnx
