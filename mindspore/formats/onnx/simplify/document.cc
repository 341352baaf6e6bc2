#include "formats/onnx/simplify/document.h"

#include <algorithm>
#include <cstring>

#include "formats/onnx/weight_mover.h"
#include "utils/text.h"

namespace mindspore::onnx::simplify {
namespace {

constexpr int kMaxGraphDepth = 64;
constexpr int kQuantizationAnnotationField = 14;
constexpr int kDeviceConfigurationField = 10;

int64_t DefaultOpset(const Opsets &opsets) { return opsets.contains("") ? opsets.at("") : 0; }

Attribute Finished(const std::string &name, proto::Attribute::Kind kind, proto::Attribute &message) {
  message.set_name(name);
  message.set_type(kind);
  return {name, message.SerializeAsString()};
}

template <typename T>
tensor::TensorPtr TensorOf(TypeId dtype, ShapeVector shape, const std::vector<T> &values) {
  auto result = std::make_shared<tensor::Tensor>(dtype, std::move(shape));
  if (!values.empty()) std::memcpy(result->data_c(), values.data(), result->Size());
  return result;
}

void SortNodes(Graph &graph) {
  absl::flat_hash_map<std::string, size_t> producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string &name : graph.nodes[i].outputs) producers.try_emplace(name, i);
  }
  enum class State : uint8_t { kWaiting, kOnPath, kPlaced };
  std::vector<State> states(graph.nodes.size());
  std::vector<Node> sorted;
  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    for (std::vector<size_t> stack{root}; !stack.empty();) {
      const size_t i = stack.back();
      if (states[i] != State::kWaiting) {
        if (std::exchange(states[i], State::kPlaced) == State::kOnPath) sorted.push_back(std::move(graph.nodes[i]));
        stack.pop_back();
        continue;
      }
      states[i] = State::kOnPath;
      ForEachUse(graph.nodes[i], [&](const std::string &name) {
        const auto found = producers.find(name);
        if (found == producers.end() || states[found->second] == State::kPlaced) return;
        if (states[found->second] == State::kOnPath) throw ValueError("the graph has a cycle");
        stack.push_back(found->second);
      });
    }
  }
  graph.nodes = std::move(sorted);
}

class DocumentReader {
 public:
  explicit DocumentReader(Document &document) : document_(document), opset_(DefaultOpset(document.view.opsets)) {}

  Graph ReadBody(std::string_view bytes, int depth) {
    if (depth > kMaxGraphDepth) throw ValueError("the graphs are nested too deep");
    Graph graph{.opset = opset_};
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      switch (field->number()) {
        case proto::Graph::kNodeFieldNumber:
          AddNode(graph, field->bytes(), depth);
          break;
        case proto::Graph::kInitializerFieldNumber:
          AddWeight(graph, std::string(TensorName(field->bytes(), false)), Stored(field->bytes(), true));
          break;
        case proto::Graph::kInputFieldNumber:
          graph.inputs.push_back(Parsed<proto::ValueInfo>(field->bytes()));
          break;
        case proto::Graph::kOutputFieldNumber:
          graph.outputs.push_back(Parsed<proto::ValueInfo>(field->bytes()));
          break;
        case proto::Graph::kValueInfoFieldNumber:
          graph.value_infos.push_back(Parsed<proto::ValueInfo>(field->bytes()));
          break;
        case proto::Graph::kNameFieldNumber:
          graph.name = field->bytes();
          break;
        default:
          NoteFixedNames(graph, *field);
          graph.other_fields += field->raw();
      }
      document_.source->bytes.Passed(field->raw());
    }
    for (const proto::ValueInfo &input : graph.inputs) {
      const auto weight = graph.weights.find(input.name());
      if (weight == graph.weights.end()) continue;
      weight->second.is_default = depth > 0 || document_.view.ir_version >= kFirstIrWithDefaults;
    }
    return graph;
  }

  Graph ReadFunction(std::string_view bytes) {
    Opsets opsets;
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      if (field->number() == proto::Function::kOpsetImportFieldNumber) ReadOpset(field->bytes(), opsets);
    }
    opset_ = DefaultOpset(opsets.contains("") ? opsets : document_.view.opsets);
    Graph graph{.opset = opset_};
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      const int number = field->number();
      if (number == proto::Function::kNodeFieldNumber) {
        AddNode(graph, field->bytes(), 0);
      } else if (number == proto::Function::kValueInfoFieldNumber) {
        graph.value_infos.push_back(Parsed<proto::ValueInfo>(field->bytes()));
      } else {
        graph.other_fields += field->raw();
        if (number == proto::Function::kInputFieldNumber) {
          graph.inputs.emplace_back().set_name(std::string(field->bytes()));
        } else if (number == proto::Function::kOutputFieldNumber) {
          graph.outputs.emplace_back().set_name(std::string(field->bytes()));
        }
      }
    }
    return graph;
  }

  /// Renames what hides an outer value, and sorts the nodes.
  void Normalize(Graph &graph, NameSet &outer) {
    const Names defined = graph.Defined();
    Renaming renaming;
    Names added;
    for (const std::string &name : NameSet(defined.begin(), defined.end())) {
      const bool hides = outer.contains(name);
      added.push_back(hides ? renaming[name] = document_.NewName(name) : name);
    }
    if (!renaming.empty()) Rename(graph, renaming);
    outer.insert(added.begin(), added.end());
    for (const Node &node : graph.nodes) {
      for (Graph *inner : node.Subgraphs()) Normalize(*inner, outer);
    }
    for (const std::string &name : added) outer.erase(name);
    SortNodes(graph);
  }

 private:
  static void NoteFixedNames(Graph &graph, const Field &field) {
    if (field.number() == proto::Graph::kSparseInitializerFieldNumber) {
      graph.fixed_names.emplace_back(TensorName(field.bytes(), true));
    }
    if (field.number() != kQuantizationAnnotationField) return;
    for (FieldReader reader(field.bytes()); const Field *part = reader.Next();) {
      if (part->number() == 1) graph.fixed_names.emplace_back(part->bytes());
      if (part->number() == 2) graph.fixed_names.push_back(Parsed<proto::Entry>(part->bytes()).value());
    }
  }

  /// A node's configuration for several devices names the values that it shards.
  static void NoteShardedNames(Graph &graph, std::string_view configuration) {
    for (FieldReader specs(configuration); const Field *spec = specs.Next();) {
      if (spec->number() != 2) continue;
      for (FieldReader reader(spec->bytes()); const Field *part = reader.Next();) {
        if (part->number() == 1) graph.fixed_names.emplace_back(part->bytes());
      }
    }
  }

  static void AddWeight(Graph &graph, const std::string &name, Weight weight) {
    if (!graph.weights.emplace(name, std::move(weight)).second) {
      throw ValueError(fmt::format("the name '{}' is defined twice", Escaped(name)));
    }
  }

  Weight Stored(std::string_view bytes, bool is_initializer) const {
    const NamedTensor read = ReadTensor(bytes, document_.source);
    if (read.is_external) document_.external_bytes += read.tensor->Size();
    return {read.tensor, bytes, is_initializer, read.is_external};
  }

  std::optional<Weight> ConstantOf(const NodeView &node) const {
    if (node.op_type != "Constant" || !node.in_default_domain() || node.attributes.size() != 1 ||
        node.outputs.size() != 1 || node.outputs[0].empty()) {
      return std::nullopt;
    }
    const AttributeView value = ReadAttribute(node.attributes[0]);
    if (!value.reference.empty()) return std::nullopt;
    if (value.name == "value") return Stored(value.bytes, false);
    if (value.name == "value_int") return Weight{TensorOf(kNumberTypeInt64, {}, Ints{value.integer})};
    if (value.name == "value_float") return Weight{TensorOf(kNumberTypeFloat32, {}, std::vector{value.real})};
    if (value.name == "value_ints") {
      return Weight{TensorOf(kNumberTypeInt64, {std::ssize(value.integers)}, value.integers)};
    }
    if (value.name != "value_floats") return std::nullopt;
    return Weight{TensorOf(kNumberTypeFloat32, {std::ssize(value.reals)}, value.reals)};
  }

  void AddNode(Graph &graph, std::string_view bytes, int depth) {
    const NodeView view = ReadNode(bytes);
    if (std::optional<Weight> constant = ConstantOf(view)) {
      return AddWeight(graph, std::string(view.outputs[0]), std::move(*constant));
    }
    if (view.op_type.empty()) throw ValueError(fmt::format("the node '{}' has no operator", Escaped(view.Where())));
    Node node{.op = std::string(view.op_type),
              .inputs = Names(view.inputs.begin(), view.inputs.end()),
              .outputs = Names(view.outputs.begin(), view.outputs.end()),
              .is_standard = view.in_default_domain()};
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      const int number = field->number();
      if (number == proto::Node::kAttributeFieldNumber) {
        node.attributes.push_back(ReadOwnAttribute(field->bytes(), depth));
        node.has_references |= !ReadAttribute(node.attributes.back().encoded).reference.empty();
      } else if (number != proto::Node::kInputFieldNumber && number != proto::Node::kOutputFieldNumber &&
                 number != proto::Node::kOpTypeFieldNumber) {
        if (number == kDeviceConfigurationField) NoteShardedNames(graph, field->bytes());
        node.other_fields += field->raw();
      }
    }
    graph.nodes.push_back(std::move(node));
  }

  Attribute ReadOwnAttribute(std::string_view bytes, int depth) {
    Attribute attribute;
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      const int number = field->number();
      if (number == proto::Attribute::kGFieldNumber || number == proto::Attribute::kGraphsFieldNumber) {
        attribute.graphs.push_back(std::make_shared<Graph>(ReadBody(field->bytes(), depth + 1)));
        attribute.graph_field = number;
        continue;
      }
      if (number == proto::Attribute::kNameFieldNumber) attribute.name = field->bytes();
      attribute.encoded += field->raw();
    }
    return attribute;
  }

  Document &document_;
  int64_t opset_;
};

}  // namespace

Attribute IntAttribute(const std::string &name, int64_t value) {
  proto::Attribute message;
  message.set_i(value);
  return Finished(name, proto::Attribute::INT, message);
}

Attribute IntsAttribute(const std::string &name, const Ints &values) {
  proto::Attribute message;
  message.mutable_ints()->Add(values.begin(), values.end());
  return Finished(name, proto::Attribute::INTS, message);
}

Attribute FloatAttribute(const std::string &name, float value) {
  proto::Attribute message;
  message.set_f(value);
  return Finished(name, proto::Attribute::FLOAT, message);
}

bool Node::IsAny(std::initializer_list<std::string_view> types) const {
  return is_standard && !has_references && std::ranges::find(types, op) != types.end();
}

std::optional<AttributeView> Node::Find(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found != attributes.end() ? std::optional(ReadAttribute(found->encoded)) : std::nullopt;
}

int64_t Node::Int(std::string_view name, int64_t otherwise) const {
  const std::optional<AttributeView> found = Find(name);
  return found ? found->integer : otherwise;
}

float Node::Float(std::string_view name, float otherwise) const {
  const std::optional<AttributeView> found = Find(name);
  return found ? found->real : otherwise;
}

void Node::Set(Attribute attribute) {
  std::erase_if(attributes, [&](const Attribute &old) { return old.name == attribute.name; });
  attributes.push_back(std::move(attribute));
}

std::vector<Graph *> Node::Subgraphs() const {
  std::vector<Graph *> graphs;
  for (const Attribute &attribute : attributes) {
    for (const std::shared_ptr<Graph> &graph : attribute.graphs) graphs.push_back(graph.get());
  }
  return graphs;
}

bool Node::IsControlFlow() const {
  return is_standard && (op == "If" || op == "Loop" || op == "Scan" || op == "SequenceMap");
}

Names Graph::Defined() const {
  Names names;
  for (const proto::ValueInfo &input : inputs) names.push_back(input.name());
  for (const auto &[key, weight] : weights) names.push_back(key);
  for (const Node &node : nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  return names;
}

std::vector<Graph *> Document::Bodies() {
  std::vector<Graph *> bodies{&main};
  for (Graph &function : functions) bodies.push_back(&function);
  return bodies;
}

bool Document::MayRewrite(const Weight &weight) const {
  return !weight.is_external || external_bytes <= kMaxMessageSize / 2 || StaysInModel(*weight.values);
}

std::string Document::NewName(const std::string &stem) {
  for (int &suffix = last_suffixes[stem];;) {
    std::string name = fmt::format("{}_{}", stem, ++suffix);
    if (definitions.try_emplace(name, 1).second) return name;
  }
}

Document ReadDocument(SourcePtr source) {
  Document document{.source = std::move(source)};
  document.view = ReadModel(document.source->bytes.view);
  DocumentReader reader(document);
  document.main = reader.ReadBody(document.view.graph, 0);
  for (const std::string_view bytes : document.view.functions) document.functions.push_back(reader.ReadFunction(bytes));
  ForEachGraph(document, [&](Graph &graph) {
    for (const std::string &name : graph.Defined()) ++document.definitions[name];
    for (const std::string &name : graph.fixed_names) ++document.definitions[name];
    for (const proto::ValueInfo &info : graph.value_infos) document.definitions.try_emplace(info.name(), 0);
  });
  for (Graph *body : document.Bodies()) {
    NameSet outer;
    reader.Normalize(*body, outer);
  }
  return document;
}

void ForEachUse(const Node &node, absl::FunctionRef<void(const std::string &)> visit) {
  for (const std::string &name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const Graph *graph : node.Subgraphs()) {
    for (const Node &inner : graph->nodes) ForEachUse(inner, visit);
    for (const proto::ValueInfo &output : graph->outputs) visit(output.name());
  }
}

void Rename(Graph &graph, const Renaming &renaming) {
  const auto rename = [&](std::string &name) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  };
  ForEachGraph(graph, [&](Graph &inner) {
    for (Node &node : inner.nodes) {
      std::ranges::for_each(node.inputs, rename);
      std::ranges::for_each(node.outputs, rename);
    }
    for (auto *infos : {&inner.inputs, &inner.outputs, &inner.value_infos}) {
      for (proto::ValueInfo &info : *infos) rename(*info.mutable_name());
    }
    for (const auto &[from, to] : renaming) {
      if (auto weight = inner.weights.extract(from)) inner.weights.emplace(to, std::move(weight.mapped()));
    }
  });
}

void ForEachGraph(Graph &graph, absl::FunctionRef<void(Graph &)> visit) {
  visit(graph);
  for (const Node &node : graph.nodes) {
    for (Graph *inner : node.Subgraphs()) ForEachGraph(*inner, visit);
  }
}

void ForEachGraph(Document &document, absl::FunctionRef<void(Graph &)> visit) {
  for (Graph *body : document.Bodies()) ForEachGraph(*body, visit);
}

}  // namespace mindspore::onnx::simplify
