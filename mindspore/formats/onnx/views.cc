#include "formats/onnx/views.h"

#include <algorithm>

namespace mindspore::onnx {

void ReadOpset(std::string_view bytes, Opsets &opsets) {
  const auto imported = Parsed<proto::OperatorSet>(bytes);
  opsets[imported.domain() == "ai.onnx" ? "" : imported.domain()] = imported.version();
}

ModelView ReadModel(std::string_view bytes) {
  if (bytes.size() > kMaxMessageSize) {
    throw Malformed("it is larger than the format's limit of 2 GiB; save its weights as external data");
  }
  ModelView model;
  int graphs = 0;
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    if (field->number() == proto::Model::kIrVersionFieldNumber) {
      model.ir_version = field->integer();
    } else if (field->number() == proto::Model::kGraphFieldNumber) {
      model.graph = field->bytes();
      ++graphs;
    } else if (field->number() == proto::Model::kOpsetImportFieldNumber) {
      ReadOpset(field->bytes(), model.opsets);
    } else if (field->number() == proto::Model::kMetadataPropsFieldNumber) {
      model.metadata.push_back(field->bytes());
    } else if (field->number() == proto::Model::kFunctionsFieldNumber) {
      model.functions.push_back(field->bytes());
    }
  }
  if (graphs != 1)
    throw Malformed(graphs == 0 ? "it holds no graph; it may be truncated" : "it holds more than one graph");
  if (model.opsets.empty()) throw Malformed("it imports no opset; it may be truncated");
  return model;
}

GraphView ReadGraph(std::string_view bytes, const formats::SharedBytes &file) {
  GraphView graph;
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    file.Passed(field->raw());
    switch (field->number()) {
      case proto::Graph::kNodeFieldNumber:
        graph.nodes.push_back(field->bytes());
        break;
      case proto::Graph::kNameFieldNumber:
        graph.name = field->bytes();
        break;
      case proto::Graph::kInitializerFieldNumber:
        graph.initializers.push_back(field->bytes());
        break;
      case proto::Graph::kSparseInitializerFieldNumber:
        graph.sparse_initializers.push_back(field->bytes());
        break;
      case proto::Graph::kInputFieldNumber:
        graph.inputs.push_back(field->bytes());
        break;
      case proto::Graph::kOutputFieldNumber:
        graph.outputs.push_back(field->bytes());
        break;
      case proto::Graph::kValueInfoFieldNumber:
        graph.value_infos.push_back(field->bytes());
        break;
      default:
        break;
    }
  }
  return graph;
}

std::string_view NodeView::Where() const {
  if (!name.empty()) return name;
  const auto *named = std::ranges::find_if_not(outputs, &std::string_view::empty);
  return named != outputs.end() ? *named : op_type;
}

NodeView ReadNode(std::string_view bytes) {
  NodeView node;
  const auto extend_signature = [&node](std::string_view raw) {
    node.signature = {node.signature.empty() ? raw.begin() : node.signature.begin(), raw.end()};
  };
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    switch (field->number()) {
      case proto::Node::kInputFieldNumber:
        node.inputs.push_back(field->bytes());
        break;
      case proto::Node::kOutputFieldNumber:
        node.outputs.push_back(field->bytes());
        break;
      case proto::Node::kNameFieldNumber:
        node.name = field->bytes();
        break;
      case proto::Node::kOpTypeFieldNumber:
        node.op_type = field->bytes();
        extend_signature(field->raw());
        break;
      case proto::Node::kAttributeFieldNumber:
        node.attributes.push_back(field->bytes());
        extend_signature(field->raw());
        break;
      case proto::Node::kOverloadFieldNumber:
        node.overload = field->bytes();
        break;
      case proto::Node::kDomainFieldNumber:
        node.domain = field->bytes();
        if (!node.domain.empty()) extend_signature(field->raw());
        break;
      default:
        break;
    }
  }
  return node;
}

AttributeView ReadAttribute(std::string_view bytes) {
  using Attribute = proto::Attribute;
  AttributeView attribute;
  // Early exporters left out the type, which then follows from the field that is present.
  Attribute::Kind present = Attribute::UNDEFINED;
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    const auto take_bytes = [&](Attribute::Kind kind) {
      attribute.bytes = field->bytes();
      present = kind;
    };
    switch (field->number()) {
      case Attribute::kNameFieldNumber:
        attribute.name = field->bytes();
        break;
      case Attribute::kRefAttrNameFieldNumber:
        attribute.reference = field->bytes();
        break;
      case Attribute::kTypeFieldNumber:
        if (field->integer() < 0 || field->integer() > Attribute::Kind_MAX) ThrowDamaged();
        attribute.kind = static_cast<Attribute::Kind>(field->integer());
        break;
      case Attribute::kIFieldNumber:
        attribute.integer = field->integer();
        present = Attribute::INT;
        break;
      case Attribute::kFFieldNumber:
        attribute.real = field->real();
        present = Attribute::FLOAT;
        break;
      case Attribute::kSFieldNumber:
        take_bytes(Attribute::STRING);
        break;
      case Attribute::kTFieldNumber:
        take_bytes(Attribute::TENSOR);
        break;
      case Attribute::kGFieldNumber:
        take_bytes(Attribute::GRAPH);
        break;
      case Attribute::kSparseTensorFieldNumber:
        take_bytes(Attribute::SPARSE_TENSOR);
        break;
      case Attribute::kTpFieldNumber:
        take_bytes(Attribute::TYPE_PROTO);
        break;
      case Attribute::kIntsFieldNumber:
        field->AppendTo(attribute.integers);
        present = Attribute::INTS;
        break;
      case Attribute::kFloatsFieldNumber:
        field->AppendTo(attribute.reals);
        present = Attribute::FLOATS;
        break;
      case Attribute::kStringsFieldNumber:
        attribute.strings.emplace_back(field->bytes());
        present = Attribute::STRINGS;
        break;
      default:
        break;
    }
  }
  if (attribute.kind == Attribute::UNDEFINED) attribute.kind = present;
  return attribute;
}

}  // namespace mindspore::onnx
