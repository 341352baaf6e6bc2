#include "formats/onnx/functions.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::onnx {
namespace {

constexpr size_t kMaxExpandedNodes = 1'000'000;
/// For the copies of nodes into which a call's attributes are written.
constexpr size_t kMaxWrittenBytes = size_t{256} << 20;

std::string_view DomainKey(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void AppendField(std::string &out, int number, std::string_view bytes) {
  AppendHeader(out, number, bytes.size());
  out += bytes;
}

void CheckLimits(const Function::Extent &extent) {
  if (extent.nodes > kMaxExpandedNodes || extent.bytes > kMaxMessageSize) {
    throw ValueError("with their calls expanded, the model's functions have more than 1,000,000 nodes or 2 GiB");
  }
}

void CheckDepth(size_t depth) {
  if (depth > kMaxNesting) throw ValueError(fmt::format("graphs and calls are nested more than {} deep", kMaxNesting));
}

}  // namespace

FunctionLibrary::FunctionLibrary(const ModelView &model, const SourcePtr &source) : source_(source) {
  if (model.functions.empty()) return;
  // A constant reads its data on first use, perhaps from a node that was written here.
  Source extended = *source;
  extended.bytes.owner = std::make_shared<std::pair<SourcePtr, decltype(written_)>>(source, written_);
  source_ = std::make_shared<Source>(std::move(extended));
  for (const std::string_view bytes : model.functions) Add(bytes, model.opsets);
}

void FunctionLibrary::Add(std::string_view bytes, const Opsets &of_model) {
  Function function{.bytes = bytes};
  std::string_view domain;
  std::string_view overload;
  Opsets opsets;
  for (FieldReader reader(bytes); const Field *field = reader.Next();) {
    switch (field->number()) {
      case proto::Function::kNameFieldNumber:
        function.name = field->bytes();
        break;
      case proto::Function::kInputFieldNumber:
        function.inputs.push_back(field->bytes());
        break;
      case proto::Function::kOutputFieldNumber:
        function.outputs.push_back(field->bytes());
        break;
      case proto::Function::kAttributeFieldNumber:
        function.attributes.try_emplace(field->bytes());
        break;
      case proto::Function::kAttributeProtoFieldNumber:
        function.attributes[ReadAttribute(field->bytes()).name] = field->bytes();
        break;
      case proto::Function::kNodeFieldNumber:
        function.nodes.push_back(field->bytes());
        break;
      case proto::Function::kOpsetImportFieldNumber:
        ReadOpset(field->bytes(), opsets);
        break;
      case proto::Function::kDomainFieldNumber:
        domain = field->bytes();
        break;
      case proto::Function::kOverloadFieldNumber:
        overload = field->bytes();
        break;
      default:
        break;
    }
  }
  if (const auto standard = of_model.find(""); standard != of_model.end()) opsets.insert(*standard);
  function.mapper = std::make_unique<OperatorMapper>(std::move(opsets), source_);
  const Key key(DomainKey(domain), function.name, overload);
  const auto [entry, is_new] = functions_.try_emplace(key, std::move(function));
  // Some exporters write the same definition once for each use.
  entry->second.is_defined_twice |= !is_new && entry->second.bytes != bytes;
}

bool FunctionLibrary::saw_external_data() const {
  return std::ranges::any_of(functions_, [](const auto &entry) { return entry.second.mapper->saw_external_data(); });
}

Function *FunctionLibrary::Find(const NodeView &node) {
  if (functions_.empty()) return nullptr;
  const auto found = functions_.find(Key(DomainKey(node.domain), node.op_type, node.overload));
  // The names in a graph that is passed on belong to the caller's scope, which a function does not have.
  const auto is_graph = [](std::string_view bytes) { return ReadAttribute(bytes).kind == proto::Attribute::GRAPH; };
  return found != functions_.end() && std::ranges::none_of(node.attributes, is_graph) ? &found->second : nullptr;
}

Call FunctionLibrary::Enter(Function &function, const NodeView &node, std::string_view where, bool is_outermost) {
  if (function.is_defined_twice) throw ValueError("the model defines this function twice");
  const auto check_count = [](size_t given, size_t most, std::string_view what) {
    if (given > most) throw ValueError(fmt::format("it has {}, but the function has {}", Counted(given, what), most));
  };
  check_count(node.inputs.size(), function.inputs.size(), "input");
  check_count(node.outputs.size(), function.outputs.size(), "output");
  if (is_outermost) {
    std::vector<const Function *> callers;
    const Function::Extent &extent = Measure(function, callers, 0);
    const Function::Extent total{expanded_.nodes + extent.nodes, expanded_.bytes + extent.bytes};
    CheckLimits(total);
    expanded_ = total;
  }

  Call call{&function, fmt::format("{}/{}/", where, function.name), function.attributes};
  for (const std::string_view bytes : node.attributes) call.attributes[ReadAttribute(bytes).name] = bytes;
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    if (i >= node.inputs.size() || node.inputs[i].empty()) call.absent_inputs.insert(function.inputs[i]);
  }
  return call;
}

const Function::Extent &FunctionLibrary::Measure(Function &function, std::vector<const Function *> &callers,
                                                 size_t depth) {
  if (function.extent) return *function.extent;
  if (const auto first = std::ranges::find(callers, &function); first != callers.end()) {
    const auto name_of = [](const Function *caller) { return Escaped(caller->name); };
    throw ValueError(fmt::format("a function cannot be recursive, but {} calls {}",
                                 JoinText(std::span(first, callers.end()), " calls ", name_of), name_of(&function)));
  }
  callers.push_back(&function);
  Function::Extent extent{.nodes = 1, .bytes = function.bytes.size()};
  Measure(function.nodes, callers, depth, 1, extent);
  callers.pop_back();
  return function.extent.emplace(extent);
}

/// The function lies `depth` below the outermost call, and these nodes of it `level` further.
void FunctionLibrary::Measure(std::span<const std::string_view> nodes, std::vector<const Function *> &callers,
                              size_t depth, size_t level, Function::Extent &total) {
  CheckDepth(depth + level);
  total.depth = std::max(total.depth, level);
  total.nodes += nodes.size();
  for (const std::string_view bytes : nodes) {
    const NodeView node = ReadNode(bytes);
    if (Function *callee = Find(node)) {
      const Function::Extent &inner = Measure(*callee, callers, depth + level);
      total = {total.nodes + inner.nodes, total.bytes + inner.bytes, std::max(total.depth, level + inner.depth)};
      CheckDepth(depth + total.depth);
    }
    for (const std::string_view encoded : node.attributes) {
      AttributeView attribute = ReadAttribute(encoded);
      const auto preset = callers.back()->attributes.find(attribute.reference);
      if (preset != callers.back()->attributes.end()) attribute = ReadAttribute(preset->second);
      if (attribute.kind != proto::Attribute::GRAPH) continue;
      Measure(ReadGraph(attribute.bytes, source_->bytes).nodes, callers, depth, level + 1, total);
    }
    CheckLimits(total);
  }
}

NodeView FunctionLibrary::Specialized(std::string_view node, const Call &call) {
  NodeView view = ReadNode(node);
  const auto refers = [](std::string_view bytes) { return !ReadAttribute(bytes).reference.empty(); };
  if (std::ranges::any_of(view.attributes, refers)) {
    std::string written;
    for (FieldReader reader(node); const Field *field = reader.Next();) {
      if (field->number() != proto::Node::kAttributeFieldNumber || !refers(field->bytes())) {
        written += field->raw();
        continue;
      }
      const AttributeView attribute = ReadAttribute(field->bytes());
      const auto given = call.attributes.find(attribute.reference);
      if (given == call.attributes.end() || given->second.empty()) continue;
      // Of two names in a message the last counts.
      std::string renamed(given->second);
      AppendField(renamed, proto::Attribute::kNameFieldNumber, attribute.name);
      AppendField(written, field->number(), renamed);
      if (written_bytes_ + written.size() > kMaxWrittenBytes) {
        throw Malformed("the attributes that its functions pass on add up to more than 256 MiB");
      }
    }
    written_bytes_ += written.size();
    view = ReadNode(written_->emplace_back(std::move(written)));
  }
  for (std::string_view &input : view.inputs) {
    if (call.absent_inputs.contains(input)) input = {};
  }
  return view;
}

}  // namespace mindspore::onnx
