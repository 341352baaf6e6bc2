#include "formats/onnx/simplify/encoding.h"

#include "formats/onnx/dtypes.h"
#include "formats/onnx/simplify/declarations.h"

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

proto::ValueInfo InputFor(const std::string &name, const tensor::Tensor &values) {
  proto::ValueInfo input;
  input.set_name(name);
  proto::TensorType &type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(ToOnnxDType(values.data_type()));
  proto::Shape &shape = *type.mutable_shape();
  for (const int64_t size : values.shape()) shape.add_dim()->set_dim_value(size);
  return input;
}

class Encoder {
 public:
  struct Options {
    /// Set for an outline: the number that names each graph.
    const absl::flat_hash_map<const Graph *, size_t> *numbers = nullptr;
    bool with_labels = true;
    bool with_metadata = true;
    NewWeights *left_out = nullptr;
  };

  Encoder(const Document &document, const Options &options) : document_(document), options_(options) {}

  Rope Model(const Graph &main) {
    Rope rope;
    auto function = document_.functions.begin();
    for (FieldReader reader(document_.source->bytes.view); const Field *field = reader.Next();) {
      in_function_ = field->number() == proto::Model::kFunctionsFieldNumber;
      if (in_function_) {
        const Graph &body = *function++;
        if (&main == &document_.main) rope.AddMessage(field->number(), Function(body));
      } else if (field->number() == proto::Model::kGraphFieldNumber) {
        if (field->bytes().data() == document_.view.graph.data()) rope.AddMessage(field->number(), Body(main));
      } else if (field->number() != proto::Model::kMetadataPropsFieldNumber || KeepsEntry(field->bytes())) {
        rope.Borrow(field->raw());
      }
    }
    if (options_.with_metadata && document_.requirements) AddMetadata(rope, *document_.requirements);
    return rope;
  }

 private:
  bool is_outline() const { return options_.numbers != nullptr; }

  bool KeepsEntry(std::string_view entry) const {
    return options_.with_metadata && !(document_.requirements && StatesRequirements(entry));
  }

  Rope Function(const Graph &body) {
    Rope rope;
    rope.Own(body.other_fields);
    for (const auto &[key, weight] : body.weights) {
      rope.AddMessage(proto::Function::kNodeFieldNumber, ConstantNode(key, weight));
    }
    for (const Node &node : body.nodes) rope.AddMessage(proto::Function::kNodeFieldNumber, WholeNode(node));
    AddValueInfos(rope, proto::Function::kValueInfoFieldNumber, body);
    return rope;
  }

  Rope Body(const Graph &graph) {
    Rope rope;
    std::string name;
    AppendField(name, proto::Graph::kNameFieldNumber,
                is_outline() ? std::to_string(options_.numbers->at(&graph)) : graph.name);
    rope.Own(std::move(name));
    for (const auto &[key, weight] : graph.weights) {
      if (NeedsNode(graph, key, weight)) rope.AddMessage(proto::Graph::kNodeFieldNumber, ConstantNode(key, weight));
    }
    for (const Node &node : graph.nodes) rope.AddMessage(proto::Graph::kNodeFieldNumber, WholeNode(node));
    for (const auto &[key, weight] : graph.weights) {
      if (NeedsNode(graph, key, weight)) continue;
      const bool goes_outside = options_.left_out != nullptr && &graph == &document_.main && weight.encoded.empty() &&
                                !StaysInModel(*weight.values);
      if (goes_outside) options_.left_out->emplace(key, weight.values);
      rope.AddMessage(proto::Graph::kInitializerFieldNumber, Tensor(key, weight, goes_outside));
    }
    for (proto::ValueInfo input : graph.inputs) {
      if (!options_.with_labels && input.has_type()) ClearDims(*input.mutable_type(), proto::Dimension::kDimParam);
      rope.AddMessage(proto::Graph::kInputFieldNumber, input);
    }
    for (const auto &[key, weight] : graph.weights) {
      if (document_.view.ir_version >= kFirstIrWithDefaults || !FitsNoNode(graph, weight)) continue;
      rope.AddMessage(proto::Graph::kInputFieldNumber, InputFor(key, *weight.values));
    }
    for (const proto::ValueInfo &output : graph.outputs) rope.AddMessage(proto::Graph::kOutputFieldNumber, output);
    AddValueInfos(rope, proto::Graph::kValueInfoFieldNumber, graph);
    rope.Own(graph.other_fields);
    return rope;
  }

  void AddValueInfos(Rope &rope, int number, const Graph &graph) const {
    if (is_outline()) return;
    const Names names = graph.Defined();
    NameSet unstated(names.begin(), names.end());
    for (const proto::ValueInfo &info : graph.value_infos) {
      if (unstated.erase(info.name()) != 0) rope.AddMessage(number, info);
    }
  }

  bool FitsNoNode(const Graph &graph, const Weight &weight) const {
    return &graph == &document_.main && graph.opset < kFirstOpsetWithAnyConstant && weight.encoded.empty() &&
           !kFloatTypes.contains(weight.values->data_type());
  }

  /// Early versions of the format want every initializer among the inputs, and some tools want a node for an output.
  bool NeedsNode(const Graph &graph, const std::string &name, const Weight &weight) const {
    if (weight.is_initializer || FitsNoNode(graph, weight)) return false;
    return in_function_ || document_.view.ir_version < kFirstIrWithDefaults ||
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

  Rope Tensor(const std::string &name, const Weight &weight, bool is_left_out = false) const {
    const tensor::Tensor &values = *weight.values;
    is_left_out |= is_outline() && values.Size() > kLargestOutlinedWeight;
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
  const Options options_;
  bool in_function_ = false;
};

}  // namespace

Rope Encode(const Document &document, NewWeights *left_out) {
  return Encoder(document, {.left_out = left_out}).Model(document.main);
}

Rope EncodeOutline(Document &document, bool with_labels, std::vector<Graph *> &graphs) {
  absl::flat_hash_map<const Graph *, size_t> numbers;
  ForEachGraph(document, [&](Graph &graph) {
    numbers[&graph] = graphs.size();
    graphs.push_back(&graph);
  });
  return Encoder(document, {.numbers = &numbers, .with_labels = with_labels, .with_metadata = false})
    .Model(document.main);
}

Rope EncodeInterface(const Document &document) {
  Graph bare{.inputs = document.main.inputs};
  for (const proto::ValueInfo &input : bare.inputs) {
    const auto found = document.main.weights.find(input.name());
    if (found != document.main.weights.end()) bare.weights.insert(*found);
  }
  const absl::flat_hash_map<const Graph *, size_t> numbers{{&bare, 0}};
  return Encoder(document, {.numbers = &numbers}).Model(bare);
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

SourcePtr AsSource(const Rope &rope, const Document &document) {
  const auto bytes = std::make_shared<std::string>(Joined(rope));
  return std::make_shared<Source>(Source{{*bytes, bytes}, document.source->path, document.source->seen});
}

}  // namespace mindspore::onnx::simplify
