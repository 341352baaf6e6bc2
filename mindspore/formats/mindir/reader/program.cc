#include "formats/mindir/reader/program.h"

#include <algorithm>

#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

constexpr std::string_view kReference = "REF::";
/// Chains that name a function are short. The limit ends those that a damaged file ties into a circle.
constexpr int kMaxIndirections = 16;

template <typename Map>
typename Map::mapped_type Lookup(const Map &map, std::string_view name) {
  const auto found = map.find(name);
  return found != map.end() ? found->second : nullptr;
}

}  // namespace

Program::Program(const ModelFile &file) {
  const auto define = [&file](auto &names, const std::string &name, auto meaning) {
    if (!names.try_emplace(name, meaning).second) file.Refuse(fmt::format("'{}' is defined twice", Escaped(name)));
  };
  for (const proto::Primitive &primitive : file.model().primitives()) define(primitives_, primitive.name(), &primitive);
  functions_.push_back({&file.model().graph()});
  for (const proto::Graph &graph : file.model().functions()) functions_.push_back({&graph});
  for (Function &function : functions_) {
    define(functions_by_name_, function.graph->name(), &function);
    if (function.graph->output().empty()) {
      file.Refuse(fmt::format("the graph '{}' has no output", Escaped(function.graph->name())));
    }
    for (const proto::Node &node : function.graph->node()) {
      if (node.output_size() != 1) {
        file.Refuse(
          fmt::format("the node '{}' must have 1 output, but has {}", Escaped(node.name()), node.output_size()));
      }
      define(nodes_, node.output(0), Definition{&node, &function});
      // The table comes after the graphs, so a file that ends between them is still a valid message.
      if (primitives_.empty() && file.model().mind_ir_version() == 0 && node.op_type().starts_with(kReference) &&
          file.model().functions().empty()) {
        file.Refuse("it is truncated: its table of ops is missing");
      }
    }
  }
  for (Function &function : functions_) Link(function);
  FindCycles();
}

const Function *Program::FindFunction(std::string_view name) const { return Lookup(functions_by_name_, name); }

const Program::Definition *Program::FindNode(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found != nodes_.end() ? &found->second : nullptr;
}

const proto::Primitive *Program::PrimitiveOf(const proto::Node &node) const {
  return Lookup(primitives_, Callee(node));
}

std::string_view Program::OpName(const proto::Node &node) const {
  if (!node.op_type().starts_with(kReference)) return node.op_type();
  if (const proto::Primitive *primitive = PrimitiveOf(node)) return primitive->op_type();
  // These stand for Python code, in a graph that was never compiled.
  const bool is_python = Callee(node).starts_with("MetaFuncGraph::") || Callee(node).starts_with("ClassType::");
  return is_python ? Callee(node) : std::string_view();
}

std::string_view Program::Callee(const proto::Node &node) {
  const std::string_view type = node.op_type();
  return type.starts_with(kReference) ? type.substr(kReference.size()) : std::string_view();
}

void Program::Link(Function &function) {
  const auto mention = [&](std::string_view name) {
    if (const Function *other = name.empty() ? nullptr : FindFunction(name)) function.mentions.push_back(other);
  };
  for (const proto::Node &node : function.graph->node()) {
    mention(Callee(node));
    std::ranges::for_each(node.input(), mention);
    NoteUses(node);
    if (OpName(node) == "raise") function.raises = &node;
  }
  for (const proto::ValueInfo &output : function.graph->output()) {
    mention(output.name());
    if (const auto found = nodes_.find(output.name()); found != nodes_.end()) found->second.is_used_whole = true;
  }
  const proto::Node *last = BehindDepends(function.graph->output(0).name());
  if (function.graph->output_size() == 1 && last != nullptr && OpName(*last).empty() &&
      FindNode(last->output(0))->owner == &function && ResolveCallees(Callee(*last), function.tail_callees)) {
    function.tail_call = last;
  } else {
    function.tail_callees.clear();
  }
}

void Program::NoteUses(const proto::Node &node) {
  if (OpName(node) == "UpdateState") return;
  if (OpName(node) == "TupleGetItem" && node.input_size() == 2) {
    const Definition *index = FindNode(node.input(1));
    if (index != nullptr && index->node->op_type() == "Constant" && index->node->attribute_size() == 1 &&
        index->node->attribute(0).has_i() && index->node->attribute(0).i() == 0) {
      return;
    }
  }
  for (const std::string &input : node.input()) {
    if (const auto found = nodes_.find(input); found != nodes_.end()) found->second.is_used_whole = true;
  }
}

const proto::Node *Program::BehindDepends(std::string_view name) const {
  for (int depth = 0; depth < kMaxIndirections; ++depth) {
    const Definition *definition = FindNode(name);
    if (definition == nullptr) break;
    if (OpName(*definition->node) != "Depend" || definition->node->input().empty()) return definition->node;
    name = definition->node->input(0);
  }
  return nullptr;
}

bool Program::ResolveCallees(std::string_view name, std::vector<const Function *> &callees, int depth) const {
  if (const Function *function = FindFunction(name)) {
    callees.push_back(function);
    return true;
  }
  const proto::Node *node = BehindDepends(name);
  if (node == nullptr || depth == kMaxIndirections || std::ssize(callees) > kMaxIndirections) return false;
  const auto resolve = [&](int i) {
    return i < node->input_size() && ResolveCallees(node->input(i), callees, depth + 1);
  };
  return (OpName(*node) == "Partial" && resolve(0)) || (OpName(*node) == "Switch" && resolve(1) && resolve(2));
}

/// Peels off the functions that name only peeled ones.
void Program::FindCycles() {
  absl::flat_hash_map<const Function *, std::vector<Function *>> users;
  absl::flat_hash_map<const Function *, size_t> waiting;
  std::vector<Function *> ready;
  for (Function &function : functions_) {
    for (const Function *other : function.mentions) users[other].push_back(&function);
    waiting[&function] = function.mentions.size();
    if (function.mentions.empty()) ready.push_back(&function);
  }
  while (!ready.empty()) {
    Function *function = ready.back();
    ready.pop_back();
    function->leads_to_cycle = false;
    for (Function *user : users[function]) {
      if (--waiting[user] == 0) ready.push_back(user);
    }
  }
}

bool MayCall(const Function &from, const Function &to, const FunctionSet &barred) {
  FunctionSet seen = barred;
  for (std::vector<const Function *> open = {&from}; !open.empty();) {
    const Function *function = open.back();
    open.pop_back();
    for (const Function *next : function->mentions) {
      if (next == &to) return true;
      if (next->leads_to_cycle && seen.insert(next).second) open.push_back(next);
    }
  }
  return false;
}

bool MayLeave(const Function &from, const FunctionSet &barred, const FunctionSet &exits) {
  FunctionSet seen = barred;
  for (std::vector<const Function *> open = {&from}; !open.empty();) {
    const Function *function = open.back();
    open.pop_back();
    if (!seen.insert(function).second) continue;
    if (function->tail_call == nullptr || exits.contains(function)) return true;
    open.insert(open.end(), function->tail_callees.begin(), function->tail_callees.end());
  }
  return false;
}

}  // namespace mindspore::mindir::reader
