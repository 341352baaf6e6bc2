#include "formats/onnx/annotator.h"

#include <absl/container/flat_hash_set.h>

#include "formats/onnx/container_types.h"

namespace mindspore::onnx {
namespace {

using abstract::AbstractTensor;

/// From this version of the format on, a function can state the types of its values.
constexpr int64_t kFirstIrWithTypedFunctions = 10;

/// ONNX has no way to state a shape without a dtype.
template <typename Type>
bool CanState(const Type *type) {
  return type != nullptr && type->dtype() != kTypeUnknown;
}

class Annotator {
 public:
  Annotator(const ImportedModel &model, Labels kept) : model_(model), restater_(model, kept) {
    if (model.ir_version >= kFirstIrWithTypedFunctions) CollectCalls(model.main);
  }

  Rope Model(std::string_view bytes, const std::optional<Metadata> &requirements) {
    Rope rope;
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      if (field->number() == proto::Model::kGraphFieldNumber) {
        rope.AddMessage(field->number(), Graph(model_.main));
      } else if (field->number() == proto::Model::kFunctionsFieldNumber && calls_.contains(field->bytes().data())) {
        rope.AddMessage(field->number(), Function(calls_.at(field->bytes().data())));
      } else if (!requirements || field->number() != proto::Model::kMetadataPropsFieldNumber ||
                 !StatesRequirements(field->bytes())) {
        rope.Borrow(field->raw());
      }
    }
    if (requirements) AddMetadata(rope, *requirements);
    return rope;
  }

 private:
  void CollectCalls(const ImportedGraph &graph) {
    for (const auto &[start, subgraph] : graph.subgraphs) CollectCalls(*subgraph);
    for (const std::unique_ptr<ImportedGraph> &call : graph.calls) {
      calls_[call->bytes.data()].push_back(call.get());
      CollectCalls(*call);
    }
  }

  /// One definition serves all `calls`, so it states only the types on which they agree.
  Rope Function(std::span<const ImportedGraph *const> calls) {
    const auto common_type = [calls](std::string_view name) -> const AbstractTensor * {
      const AbstractTensor *type = calls[0]->TypeOf(name);
      const auto agrees = [&](const ImportedGraph *call) {
        const AbstractTensor *other = call->TypeOf(name);
        return CanState(other) && TypeKey{other} == TypeKey{type};
      };
      return std::ranges::all_of(calls, agrees) ? type : nullptr;
    };
    Rope rope;
    absl::flat_hash_set<std::string> stated;
    const auto state = [&](const proto::ValueInfo &info) {
      const AbstractTensor *type = common_type(info.name());
      if (type == nullptr || !stated.insert(info.name()).second) return false;
      rope.AddMessage(proto::Function::kValueInfoFieldNumber, restater_.Restated(info, *type));
      return true;
    };
    for (FieldReader reader(calls[0]->bytes); const Field *field = reader.Next();) {
      const bool is_claim = field->number() == proto::Function::kValueInfoFieldNumber;
      if (!is_claim || !state(Parsed<proto::ValueInfo>(field->bytes()))) rope.Borrow(field->raw());
    }
    for (const ImportedGraph::Value &value : calls[0]->values) {
      proto::ValueInfo info;
      info.set_name(std::string(value.name));
      if (value.producer) state(info);
    }
    return rope;
  }

  Rope Graph(const ImportedGraph &graph) {
    Rope rope;
    std::vector<bool> stated(graph.values.size());
    const auto restate = [&](const Field &field, const proto::ValueInfo &info) {
      const AbstractTensor *type = graph.TypeOf(info.name());
      const abstract::AbstractContainer *container = type == nullptr ? ContainerOf(graph, info.name()) : nullptr;
      if (!CanState(type) && !CanState(container)) return rope.Borrow(field.raw());
      stated[graph.by_name.at(info.name())] = true;
      rope.AddMessage(field.number(),
                      type != nullptr ? restater_.Restated(info, *type) : restater_.Restated(info, *container));
    };
    auto input = model_.input_types->inputs().begin();
    auto output = graph.outputs.begin();
    auto value_info = graph.value_infos.begin();
    for (FieldReader reader(graph.bytes); const Field *field = reader.Next();) {
      if (field->number() == proto::Graph::kNodeFieldNumber && HoldsSubgraph(graph, field->bytes())) {
        rope.AddMessage(field->number(), WithSubgraphs(graph, field->bytes()));
      } else if (field->number() == proto::Graph::kOutputFieldNumber) {
        restate(*field, *output++);
      } else if (field->number() == proto::Graph::kValueInfoFieldNumber) {
        restate(*field, *value_info++);
      } else if (field->number() == proto::Graph::kInputFieldNumber && &graph != &model_.main) {
        restate(*field, Parsed<proto::ValueInfo>(field->bytes()));
      } else if (field->number() == proto::Graph::kInputFieldNumber && (input++)->differs_from_file) {
        auto info = Parsed<proto::ValueInfo>(field->bytes());
        // An unknown rank leaves a claim standing, but for an input it is what the caller asked for.
        const AbstractTensor *type = graph.TypeOf(info.name());
        if (type != nullptr && !type->has_rank()) info.clear_type();
        restate(*field, info);
      } else {
        rope.Borrow(field->raw());
      }
    }
    rope.Own(NewValueInfos(graph, stated));
    return rope;
  }

  static bool HoldsSubgraph(const ImportedGraph &graph, std::string_view bytes) {
    const auto next = graph.subgraphs.lower_bound(bytes.data());
    return next != graph.subgraphs.end() && next->first < bytes.data() + bytes.size();
  }

  /// A node or an attribute, with the graphs inside it annotated.
  Rope WithSubgraphs(const ImportedGraph &graph, std::string_view bytes) {
    Rope rope;
    for (FieldReader reader(bytes); const Field *field = reader.Next();) {
      if (!HoldsSubgraph(graph, field->raw())) {
        rope.Borrow(field->raw());
      } else if (const auto subgraph = graph.subgraphs.find(field->bytes().data()); subgraph != graph.subgraphs.end()) {
        rope.AddMessage(field->number(), Graph(*subgraph->second));
      } else {
        rope.AddMessage(field->number(), WithSubgraphs(graph, field->bytes()));
      }
    }
    return rope;
  }

  /// A model has thousands of values but few types, so each type is encoded once.
  std::string NewValueInfos(const ImportedGraph &graph, const std::vector<bool> &stated) {
    std::vector<std::pair<std::string_view, std::string_view>> typed;
    typed.reserve(graph.values.size());
    size_t size = 0;
    for (size_t i = 0; i < graph.values.size(); ++i) {
      const ImportedGraph::Value &value = graph.values[i];
      if (stated[i] || !value.producer || value.node == nullptr || value.node->abstract() == nullptr) continue;
      const std::string_view encoded = Encoded(*value.node->abstract());
      if (encoded.empty()) continue;
      typed.emplace_back(value.name, encoded);
      size += FieldSize(FieldSize(value.name.size()) + encoded.size());
    }
    std::string infos(size, '\0');
    for (char *out = infos.data(); const auto &[name, encoded] : typed) {
      out = formats::WriteHeader(out, proto::Graph::kValueInfoFieldNumber, FieldSize(name.size()) + encoded.size());
      out = formats::WriteHeader(out, proto::ValueInfo::kNameFieldNumber, name.size());
      out += name.copy(out, name.size());
      out += encoded.copy(out, encoded.size());
    }
    return infos;
  }

  /// A ValueInfo with nothing but this type. Empty if it cannot be stated.
  std::string_view Encoded(const abstract::AbstractBase &type) {
    const auto keep = [this](const auto &known) -> std::string_view {
      return encodings_.emplace_back(restater_.Restated({}, known).SerializeAsString());
    };
    if (const auto *tensor = type.as<AbstractTensor>(); CanState(tensor)) {
      std::string_view &encoded = encoded_types_[TypeKey{tensor}];
      return encoded.empty() ? encoded = keep(*tensor) : encoded;
    }
    const auto *container = type.as<abstract::AbstractContainer>();
    return CanState(container) ? keep(*container) : "";
  }

  /// Compares types by what is written of them.
  struct TypeKey {
    const AbstractTensor *type;

    bool operator==(const TypeKey &other) const {
      return type->dtype() == other.type->dtype() && type->has_rank() == other.type->has_rank() &&
             std::ranges::equal(type->dims(), other.type->dims());
    }
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const TypeKey &key) {
      return Hash::combine_contiguous(Hash::combine(std::move(hash), key.type->dtype()), key.type->dims().data(),
                                      key.type->dims().size());
    }
  };

  const ImportedModel &model_;
  Restater restater_;
  /// By where the bytes of their function start.
  absl::flat_hash_map<const char *, std::vector<const ImportedGraph *>> calls_;
  std::deque<std::string> encodings_;
  absl::flat_hash_map<TypeKey, std::string_view> encoded_types_;
};

}  // namespace

Rope Annotate(std::string_view original, const ImportedModel &model, Labels kept,
              const std::optional<Metadata> &requirements) {
  Rope annotated = Annotator(model, kept).Model(original, requirements);
  if (annotated.size() > kMaxMessageSize) {
    throw FileError("with its types the model is above the format's limit of 2 GiB; save its weights as external data");
  }
  return annotated;
}

}  // namespace mindspore::onnx
