#include "formats/onnx/writer/encoder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "formats/onnx/dtypes.h"
#include "formats/onnx/original.h"
#include "formats/onnx/weight_mover.h"
#include "formats/onnx/wire.h"
#include "formats/weight_file.h"
#include "kernels/strings.h"
#include "utils/text.h"

namespace mindspore::onnx::writer {
namespace {

using formats::Encoded;

/// The oldest version of the format that has an opset, since a runtime refuses any newer than itself.
int64_t IrVersionFor(int64_t opset) {
  constexpr int64_t kVersionOfOpset17 = 8;
  constexpr std::array<int64_t, 6> kOpsetsWithNewVersion = {19, 21, 23, 24, 25, 28};
  return kVersionOfOpset17 + (std::ranges::upper_bound(kOpsetsWithNewVersion, opset) - kOpsetsWithNewVersion.begin());
}

class UniqueNames {
 public:
  std::string Take(const std::string &wish) {
    std::string name = wish;
    while (!suffixes_.try_emplace(name, 0).second) name = fmt::format("{}_{}", wish, ++suffixes_.at(wish));
    return name;
  }

 private:
  /// For each name that is taken, the last number that was tried after it.
  absl::flat_hash_map<std::string, size_t> suffixes_;
};

proto::Tensor TensorHeader(const tensor::Tensor &tensor) {
  proto::Tensor header;
  header.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  header.set_data_type(ToOnnxDType(tensor.data_type()));
  return header;
}

void Encode(const Attribute &attribute, proto::Attribute &out) {
  const ValuePtr &value = attribute.value;
  out.set_name(std::string(attribute.name));
  out.set_type(proto::Attribute::INT);
  switch (attribute.encoding) {
    case Encoding::kBool:
      return out.set_i(GetValue<bool>(value) ? 1 : 0);
    case Encoding::kInt:
      return out.set_i(GetValue<int64_t>(value));
    case Encoding::kIntAsList:
      return out.set_i(GetValue<std::vector<int64_t>>(value)[0]);
    case Encoding::kDType:
      return out.set_i(ToOnnxDType(GetValue<TypeId>(value)));
    case Encoding::kFloat:
      out.set_f(GetValue<float>(value));
      return out.set_type(proto::Attribute::FLOAT);
    case Encoding::kType:
      throw ValueError("an attribute that is a type cannot be written");
    case Encoding::kString:
      out.set_s(GetValue<std::string>(value));
      return out.set_type(proto::Attribute::STRING);
    case Encoding::kInts:
      for (const int64_t integer : GetValue<std::vector<int64_t>>(value)) out.add_ints(integer);
      return out.set_type(proto::Attribute::INTS);
    case Encoding::kFloats:
      for (const float real : GetValue<std::vector<float>>(value)) out.add_floats(real);
      return out.set_type(proto::Attribute::FLOATS);
    case Encoding::kStrings:
      for (const std::string &text : GetValue<std::vector<std::string>>(value)) out.add_strings(text);
      return out.set_type(proto::Attribute::STRINGS);
    case Encoding::kTensor:
      const tensor::Tensor &tensor = *GetValue<tensor::TensorPtr>(value);
      *out.mutable_t() = TensorHeader(tensor);
      out.mutable_t()->set_raw_data(tensor.data_c(), tensor.Size());
      return out.set_type(proto::Attribute::TENSOR);
  }
}

void AddEntry(google::protobuf::RepeatedPtrField<proto::Entry> &entries, std::string key, std::string value) {
  proto::Entry &entry = *entries.Add();
  entry.set_key(std::move(key));
  entry.set_value(std::move(value));
}

class Encoder {
 public:
  explicit Encoder(Model model) : model_(std::move(model)), used_(model_.values.size()), names_(model_.values.size()) {
    Prune(model_.main);
    // Callers know the inputs, the outputs and the weights by name, so those choose first.
    for (const Refs *values : {&model_.main.inputs, &model_.main.outputs}) {
      for (const Ref value : *values) NameOf(value, "value");
    }
    if (model_.original != nullptr) KeepNamesAndDefaults();
    for (size_t id = kAbsent.id + 1; id < used_.size(); ++id) {
      if (!used_[id] || model_.values[id].constant == nullptr) continue;
      initializers_.push_back({model_.values[id].constant->cast<tensor::TensorPtr>(), NameOf({id}, "weight")});
    }
    proto::Graph graph;
    EncodeGraph(model_.main, graph);
    graph_ = graph.SerializeAsString();
    if (model_.original != nullptr) graph_ += model_.original->graph_fields();
  }

  void Write(const std::filesystem::path &path, const formats::SaveOptions &options) {
    formats::WeightFile weights(path, options);
    if (!options.external_weights) {
      const Encoded whole = EncodeModel("");
      if (whole.size() <= formats::kMaxModelSize) return weights.Commit(whole);
    }
    for (Initializer &initializer : initializers_) {
      if (!StaysInModel(*initializer.data)) initializer.offset = weights.Add(initializer.data);
    }
    weights.Commit(EncodeModel(weights.Write()));
  }

 private:
  struct Initializer {
    tensor::TensorPtr data;
    std::string name;
    /// Set if the data is in the file of weights.
    std::optional<uint64_t> offset;
  };

  void KeepNamesAndDefaults() {
    for (const ParameterPtr &input : model_.original->defaults()) {
      initializers_.push_back({input->default_param()->cast<tensor::TensorPtr>(), input->name()});
    }
    for (size_t id = kAbsent.id + 1; id < used_.size(); ++id) {
      if (used_[id] && model_.values[id].constant == nullptr && !model_.values[id].wish.empty()) NameOf({id}, "");
    }
  }

  void Prune(Graph &graph) {
    for (const Ref output : graph.outputs) used_[output.id] = true;
    std::vector<Node> live;
    std::ranges::reverse(graph.nodes);
    for (Node &node : graph.nodes) {
      if (std::ranges::none_of(node.outputs, [this](Ref output) -> bool { return used_[output.id]; })) continue;
      for (const Ref input : node.inputs) used_[input.id] = true;
      for (Graph &inner : node.graphs) Prune(inner);
      live.push_back(std::move(node));
    }
    std::ranges::reverse(live);
    graph.nodes = std::move(live);
  }

  const std::string &NameOf(Ref value, const std::string &fallback) {
    std::string &name = names_[value.id];
    const std::string &wish = model_.values[value.id].wish;
    if (name.empty()) name = value_names_.Take(wish.empty() ? fallback : wish);
    return name;
  }

  void Describe(Ref value, proto::ValueInfo &info) {
    const abstract::AbstractTensor &type = *model_.values[value.id].tensor();
    info.set_name(NameOf(value, "state"));
    if (model_.original != nullptr) return void(info = model_.original->Declaration(info.name(), type));
    proto::TensorType &stated = *info.mutable_type()->mutable_tensor_type();
    stated.set_elem_type(ToOnnxDType(type.dtype()));
    if (!type.has_rank()) return;
    proto::Shape &shape = *stated.mutable_shape();
    for (const Dim size : type.dims()) {
      size.is_static() ? shape.add_dim()->set_dim_value(size.value()) : shape.add_dim()->set_dim_param(Spelling(size));
    }
  }

  const std::string &Spelling(Dim size) {
    std::string &text = spellings_[size];
    if (text.empty()) text = size.ToString();
    return text;
  }

  /// A node from a file has a name of its own. One from a program has only the path of its layers.
  static std::string WishOf(const Node &node) {
    const std::string_view name = node.source != nullptr ? node.source->fullname_with_scope() : std::string_view();
    if (name.empty()) return std::string(node.op_type);
    return node.source->debug_info() != nullptr ? fmt::format("{}/{}", name, node.op_type) : std::string(name);
  }

  void EncodeNode(const Node &node, proto::Node &out) {
    out.set_name(node_names_.Take(WishOf(node)));
    out.set_op_type(std::string(node.op_type));
    if (model_.original != nullptr) out.MergeFrom(Parsed<proto::Node>(model_.original->NodeFields(out.name())));
    if (node.source != nullptr && node.source->debug_info() != nullptr) out.set_doc_string(node.source->Where());
    for (const Ref input : node.inputs) out.add_input(names_[input.id]);
    for (const Ref output : node.outputs)
      out.add_output(NameOf(output, fmt::format("{}:{}", out.name(), out.output_size())));
    for (const Attribute &attribute : node.attributes) Encode(attribute, *out.add_attribute());
    for (const Graph &graph : node.graphs) {
      proto::Attribute &attribute = *out.add_attribute();
      attribute.set_name(graph.name);
      attribute.set_type(proto::Attribute::GRAPH);
      EncodeGraph(graph, *attribute.mutable_g());
    }
  }

  void EncodeGraph(const Graph &graph, proto::Graph &out) {
    out.set_name(graph.name);
    for (const Ref input : graph.inputs) Describe(input, *out.add_input());
    absl::flat_hash_set<size_t> outputs;
    for (const Ref output : graph.outputs) outputs.insert(output.id);
    for (const Node &node : graph.nodes) {
      EncodeNode(node, *out.add_node());
      for (const Ref result : node.outputs) {
        if (!outputs.contains(result.id)) Describe(result, *out.add_value_info());
      }
    }
    for (const Ref output : graph.outputs) Describe(output, *out.add_output());
  }

  Encoded EncodeInitializer(const Initializer &initializer, const std::string &weight_file) const {
    proto::Tensor header = TensorHeader(*initializer.data);
    header.set_name(initializer.name);
    const bool has_strings = initializer.data->data_type() == kObjectTypeString;
    if (has_strings) {
      const kernels::Array strings = kernels::StringsOf(initializer.data);
      for (const auto *text : kernels::StringsIn(strings)) header.add_string_data(std::string(kernels::TextOf(text)));
    }
    Encoded tensor(header.SerializeAsString());
    if (model_.original != nullptr) tensor.Append(model_.original->TensorFields(initializer.name));
    if (initializer.offset) tensor.Append(ExternalPlace(weight_file, *initializer.offset, initializer.data->Size()));
    if (!initializer.offset && !has_strings) tensor.AddField(proto::Tensor::kRawDataFieldNumber, initializer.data);
    return tensor;
  }

  Encoded EncodeModel(const std::string &weight_file) const {
    Encoded graph(graph_);
    for (const Initializer &initializer : initializers_) {
      graph.AddField(proto::Graph::kInitializerFieldNumber, EncodeInitializer(initializer, weight_file));
    }
    proto::Model head;
    head.set_ir_version(IrVersionFor(model_.opset));
    if (model_.original == nullptr) head.set_producer_name("primir");
    proto::Model tail;
    for (const auto &[key, value] : model_.metadata) AddEntry(*head.mutable_metadata_props(), key, value);
    // With the opset last, a file that is cut short anywhere is seen to be.
    proto::OperatorSet &opset = *tail.add_opset_import();
    opset.set_domain("");
    opset.set_version(model_.opset);

    Encoded model(head.SerializeAsString());
    if (model_.original != nullptr) model.Append(model_.original->model_fields());
    model.AddField(proto::Model::kGraphFieldNumber, std::move(graph));
    model.Append(tail.SerializeAsString());
    return model;
  }

  Model model_;
  std::vector<bool> used_;
  /// Empty for `kAbsent`, which is how ONNX leaves an input out.
  std::vector<std::string> names_;
  UniqueNames value_names_;
  UniqueNames node_names_;
  absl::flat_hash_map<Dim, std::string> spellings_;
  std::vector<Initializer> initializers_;
  /// Encoded, without the initializers.
  std::string graph_;
};

}  // namespace

void Write(Model model, const std::filesystem::path &path, const formats::SaveOptions &options) {
  Encoder(std::move(model)).Write(path, options);
}

}  // namespace mindspore::onnx::writer
