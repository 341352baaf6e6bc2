// The passes that need no knowledge of what operators compute.

#include "formats/onnx/simplify/passes.h"
#include "utils/text.h"

namespace mindspore::onnx::simplify {
namespace {

constexpr size_t kLargestMergedConstant = 1 << 16;

void RenameUses(Node &node, const Renaming &renaming) {
  if (renaming.empty()) return;
  for (std::string &name : node.inputs) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  }
  for (Graph *inner : node.Subgraphs()) {
    std::erase_if(inner->value_infos, [&](const proto::ValueInfo &info) { return renaming.contains(info.name()); });
    Rename(*inner, renaming);
  }
}

void RemoveIdentities(Editor &editor) {
  Graph &graph = editor.graph();
  Renaming sources;
  Renaming promoted;
  NameSet computed;
  for (Node &node : graph.nodes) {
    RenameUses(node, sources);
    if (!node.Is("Identity") || !node.Has(0) || node.outputs.size() != 1 || node.outputs[0].empty()) {
      computed.insert(node.outputs.begin(), node.outputs.end());
      continue;
    }
    const std::string &source = node.inputs[0];
    if (!editor.IsPinned(node.outputs[0])) {
      sources[node.outputs[0]] = source;
    } else if (!computed.contains(source) || editor.IsPinned(source) ||
               !promoted.emplace(source, node.outputs[0]).second) {
      continue;
    }
    node.Erase();
    editor.NoteChange();
  }
  if (promoted.empty()) return;
  std::erase_if(graph.value_infos, [&](const proto::ValueInfo &info) { return promoted.contains(info.name()); });
  Rename(graph, promoted);
}

/// Each use of a quantised value has its own DequantizeLinear, by which runtimes find their integer kernels.
bool MayBeShared(const Node &node) {
  constexpr auto kUnshared = std::to_array<std::string_view>(
    {"", "Bernoulli", "Multinomial", "Dropout", "QuantizeLinear", "DequantizeLinear", "Identity"});
  return node.is_standard && node.Subgraphs().empty() && !node.op.starts_with("Random") &&
         std::ranges::count(kUnshared, node.op) == 0;
}

void AppendPart(std::string &key, std::string_view part) { key += fmt::format("{}:", part.size()).append(part); }

std::string KeyOf(const Node &node) {
  std::string key = fmt::format("{} {} ", node.op, node.inputs.size());
  for (const std::string &name : node.inputs) AppendPart(key, name);
  for (const Attribute &attribute : node.attributes) AppendPart(key, attribute.encoded);
  for (const std::string &name : node.outputs) key += name.empty() ? '-' : '+';
  return key;
}

Renaming EqualConstants(const Editor &editor) {
  Renaming renaming;
  Renaming first;
  for (const auto &[name, weight] : editor.graph().weights) {
    const tensor::Tensor &values = *weight.values;
    if (weight.is_default || weight.is_external || editor.IsPinned(name) || values.Size() > kLargestMergedConstant ||
        values.data_type() == kObjectTypeString || !IsAtHand(values)) {
      continue;
    }
    std::string key = fmt::format("{}{}", DTypeName(values.data_type()), ListText(values.shape()));
    if (values.Size() != 0) key.append(static_cast<const char *>(values.data_c()), values.Size());
    const auto [entry, is_new] = first.try_emplace(std::move(key), name);
    if (!is_new) renaming[name] = entry->second;
  }
  return renaming;
}

}  // namespace

std::vector<bool> LiveNodes(const Editor &editor, const std::vector<Node> &nodes, NameSet &needed) {
  std::vector<bool> live(nodes.size());
  const auto is_needed = [&](const std::string &name) { return needed.contains(name) || editor.IsPinned(name); };
  for (size_t i = nodes.size(); i-- > 0;) {
    const Node &node = nodes[i];
    // A node without outputs can only be there for its effects.
    live[i] = !node.op.empty() && (node.outputs.empty() || std::ranges::any_of(node.outputs, is_needed));
    if (live[i]) ForEachUse(node, [&](const std::string &name) { needed.insert(name); });
  }
  return live;
}

void CleanUp(Editor &editor) {
  RemoveIdentities(editor);
  Graph &graph = editor.graph();
  NameSet needed;
  const std::vector<bool> live = LiveNodes(editor, graph.nodes, needed);
  for (size_t i = 0; i < live.size(); ++i) {
    if (!live[i]) graph.nodes[i].Erase();
  }
  if (std::erase_if(graph.nodes, [](const Node &node) { return node.op.empty(); }) != 0) editor.NoteChange();
  std::erase_if(graph.weights, [&](const auto &entry) {
    const std::string &name = entry.first;
    if (entry.second.is_default || needed.contains(name) || editor.IsPinned(name)) return false;
    if (entry.second.is_initializer) {
      std::erase_if(graph.inputs, [&](const proto::ValueInfo &input) { return input.name() == name; });
    }
    return true;
  });
}

void MergeRepeats(Editor &editor) {
  Renaming renaming = EqualConstants(editor);
  absl::flat_hash_map<std::string, const Node *> first;
  for (Node &node : editor.graph().nodes) {
    RenameUses(node, renaming);
    if (!MayBeShared(node)) continue;
    const auto [entry, is_new] = first.try_emplace(KeyOf(node), &node);
    if (is_new) continue;
    const Names &earlier = entry->second->outputs;
    if (std::ranges::none_of(node.outputs, [&](const std::string &name) { return editor.IsPinned(name); })) {
      for (size_t i = 0; i < earlier.size(); ++i) {
        if (!earlier[i].empty()) renaming[node.outputs[i]] = earlier[i];
      }
      node.Erase();
    } else if (earlier.size() == 1) {
      editor.Forward(node, earlier[0]);
    }
  }
  if (!renaming.empty()) editor.NoteChange();
}

}  // namespace mindspore::onnx::simplify
