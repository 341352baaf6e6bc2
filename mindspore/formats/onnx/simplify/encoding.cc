#include "formats/onnx/simplify/encoding.h"

#include "formats/onnx/dtypes.h"

namespace mindspore::onnx::simplify {
namespace {

constexpr size_t kLargestOutlinedWeight = 4096;

void AppendField(std::string &out, int number, std::string_view bytes) {
  AppendHeader(out, number, bytes.size());
  out += bytes;
}

std::string NodeHead(const Node &node) {
  std::string out;
  for (const std::string &name : node.inputs) AppendField(out, proto::Node::kInputFieldNumber, name);
  for (const std::string &name : node.outputs) AppendField(out, proto::Node::kOutputFieldNumber, name);
  AppendField(out, proto::Node::kOpTypeFieldNumber, node.op);
  return out + node.other_fields;
}

void ClearLabels(proto::Type &type) {
  if (type.has_sequence_type()) ClearLabels(*type.mutable_sequence_type()->mutable_elem_type());
  if (type.has_optional_type()) ClearLabels(*type.mutable_optional_type()->mutable_elem_type());
  if (!type.tensor_type().has_shape()) return;
  for (proto::Dimension &dim : *type.mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    if (dim.has_dim_param()) dim.clear_value();
  }
}

class Encoder {
 public:
  /// With `outlined` it writes the outline.
  explicit Encoder(const Document &document, std::vector<Graph *> *outlined = nullptr, bool with_labels = true)
      : document_(document), outlined_(outlined), with_labels_(with_labels) {}

  Rope Model() {
    Rope rope;
    auto function = document_.functions.begin();
    for (FieldReader reader(document_.source->bytes.view); const Field *field = reader.Next();) {
      if (field->number() == proto::Model::kGraphFieldNumber) {
        if (field->bytes().data() == document_.view.graph.data())
          rope.AddMessage(field->number(), Body(document_.main));
      } else if (field->number() == proto::Model::kFunctionsFieldNumber) {
        rope.AddMessage(field->number(), Function(*function++));
      } else if (outlined_ == nullptr || field->number() != proto::Model::kMetadataPropsFieldNumber) {
        rope.Borrow(field->raw());
      }
    }
    return rope;
  }

 private:
  Rope Function(const Graph &body) {
    Rope rope;
    rope.Own(body.other_fields);
    for (const Node &node : body.nodes) rope.AddMessage(proto::Function::kNodeFieldNumber, WholeNode(node));
    AddValueInfos(rope, proto::Function::kValueInfoFieldNumber, body);
    return rope;
  }

  Rope Body(const Graph &graph) {
    Rope rope;
    std::string name;
    AppendField(
      name, proto::Graph::kNameFieldNumber,
      outlined_ == nullptr ? graph.name : std::to_string(std::ranges::find(*outlined_, &graph) - outlined_->begin()));
    rope.Own(std::move(name));
    for (const auto &[key, weight] : graph.weights) {
      if (NeedsNode(graph, key, weight)) rope.AddMessage(proto::Graph::kNodeFieldNumber, ConstantNode(key, weight));
    }
    for (const Node &node : graph.nodes) rope.AddMessage(proto::Graph::kNodeFieldNumber, WholeNode(node));
    for (const auto &[key, weight] : graph.weights) {
      if (!NeedsNode(graph, key, weight)) rope.AddMessage(proto::Graph::kInitializerFieldNumber, Tensor(key, weight));
    }
    for (proto::ValueInfo input : graph.inputs) {
      if (!with_labels_ && input.has_type()) ClearLabels(*input.mutable_type());
      rope.AddMessage(proto::Graph::kInputFieldNumber, input);
    }
    for (const proto::ValueInfo &output : graph.outputs) rope.AddMessage(proto::Graph::kOutputFieldNumber, output);
    AddValueInfos(rope, proto::Graph::kValueInfoFieldNumber, graph);
    rope.Own(graph.other_fields);
    return rope;
  }

  void AddValueInfos(Rope &rope, int number, const Graph &graph) const {
    if (outlined_ != nullptr) return;
    const Names names = graph.Defined();
    NameSet unstated(names.begin(), names.end());
    for (const proto::ValueInfo &info : graph.value_infos) {
      if (unstated.erase(info.name()) != 0) rope.AddMessage(number, info);
    }
  }

  /// Early versions of the format want every initializer among the inputs, and some tools want a node for an output.
  bool NeedsNode(const Graph &graph, const std::string &name, const Weight &weight) const {
    if (weight.is_initializer) return false;
    return document_.view.ir_version < kFirstIrWithDefaults ||
           std::ranges::any_of(graph.outputs, [&](const proto::ValueInfo &output) { return output.name() == name; });
  }

  Rope ConstantNode(const std::string &name, const Weight &weight) const {
    proto::Attribute head;
    head.set_name("value");
    head.set_type(proto::Attribute::TENSOR);
    Rope attribute;
    attribute.Own(head.SerializeAsString());
    attribute.AddMessage(proto::Attribute::kTFieldNumber, Tensor(name, weight));
    Rope node;
    node.Own(NodeHead({.op = "Constant", .outputs = {name}}));
    node.AddMessage(proto::Node::kAttributeFieldNumber, std::move(attribute));
    return node;
  }

  Rope Tensor(const std::string &name, const Weight &weight) const {
    const tensor::Tensor &values = *weight.values;
    const bool is_left_out = outlined_ != nullptr && values.Size() > kLargestOutlinedWeight;
    proto::Tensor head;
    if (is_left_out || weight.encoded.empty()) {
      head.set_data_type(ToOnnxDType(values.data_type()));
      head.mutable_dims()->Add(values.shape().begin(), values.shape().end());
    }
    // The name goes first for old and new tensors alike, so that a second run gives the same bytes.
    std::string fields;
    AppendField(fields, proto::Tensor::kNameFieldNumber, name);
    Rope rope;
    rope.Own(fields + head.SerializeAsString());
    if (is_left_out) return rope;
    for (FieldReader reader(weight.encoded); const Field *field = reader.Next();) {
      if (field->number() != proto::Tensor::kNameFieldNumber) rope.Borrow(field->raw());
    }
    document_.source->bytes.Passed(weight.encoded);
    if (weight.encoded.empty() && values.Size() != 0) {
      Rope data;
      data.Borrow({static_cast<const char *>(values.data_c()), values.Size()});
      rope.AddMessage(proto::Tensor::kRawDataFieldNumber, std::move(data));
    }
    return rope;
  }

  Rope WholeNode(const Node &node) {
    Rope rope;
    rope.Own(NodeHead(node));
    for (const Attribute &attribute : node.attributes) {
      Rope fields;
      fields.Own(attribute.encoded);
      for (const std::shared_ptr<Graph> &graph : attribute.graphs) {
        fields.AddMessage(attribute.graph_field, Body(*graph));
      }
      rope.AddMessage(proto::Node::kAttributeFieldNumber, std::move(fields));
    }
    return rope;
  }

  const Document &document_;
  std::vector<Graph *> *outlined_;
  bool with_labels_;
};

}  // namespace

Rope Encode(const Document &document) { return Encoder(document).Model(); }

Rope EncodeOutline(Document &document, bool with_labels, std::vector<Graph *> &graphs) {
  ForEachGraph(document.main, [&](Graph &graph) { graphs.push_back(&graph); });
  return Encoder(document, &graphs, with_labels).Model();
}

std::string EncodeNode(const Node &node) {
  std::string out = NodeHead(node);
  for (const Attribute &attribute : node.attributes) {
    AppendField(out, proto::Node::kAttributeFieldNumber, attribute.encoded);
  }
  return out;
}

std::string Joined(const Rope &rope) {
  std::string bytes;
  bytes.reserve(rope.size());
  for (const std::string_view piece : rope.pieces()) bytes += piece;
  return bytes;
}

}  // namespace mindspore::onnx::simplify
