#include "ir/dump.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/ranges.h>

#include <span>

#include "ir/tensor.h"
#include "utils/text.h"

namespace mindspore {
namespace {

class Dumper {
 public:
  explicit Dumper(const ValueNamer &namer) : namer_(namer) {}

  std::string Run(const FuncGraphPtr &root) {
    GraphName(root);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as sub-graphs are met
    for (size_t i = 0; i < graphs_.size(); ++i) Graph(FuncGraphPtr(graphs_[i]));
    return std::move(text_);
  }

 private:
  void Graph(const FuncGraphPtr &graph) {
    const AnfNodePtrList inputs = graph->get_inputs();
    const auto declared = [this](const AnfNodePtr &node) { return Declared(*node); };
    text_ +=
      fmt::format("{}graph {}({}) {{\n", text_.empty() ? "" : "\n", GraphName(graph), JoinText(inputs, ", ", declared));
    for (const AnfNodePtr &parameter : graph->parameters()) {
      if (!names_.contains(parameter.get())) text_ += fmt::format("  weight {}\n", Declared(*parameter));
    }
    AnfNodePtrList roots(graph->order_list().begin(), graph->order_list().end());
    if (graph->output() != nullptr) roots.push_back(graph->output());
    for (const AnfNodePtr &node : TopoSort(roots)) {
      if (const auto *application = node->as<CNode>()) Application(*application);
    }
    if (graph->output() != nullptr) text_ += fmt::format("  return {}\n", Operand(graph->output()));
    text_ += "}\n";
  }

  void Application(const CNode &node) {
    std::vector<std::string> arguments;
    for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) arguments.push_back(Operand(operand));
    const Primitive *primitive = node.primitive();
    if (primitive != nullptr) {
      for (const auto &[key, value] : primitive->attrs()) {
        // This one only restates the opset's type constraints.
        if (key != "refused_dtypes") arguments.push_back(key + "=" + value->ToString());
      }
    }
    // One call in a program may become several nodes, which its name would not tell apart.
    const bool is_traced = primitive != nullptr && node.debug_info() != nullptr;
    const std::string callee = primitive == nullptr
                                 ? Operand(node.input(0))
                                 : Escaped(is_traced ? primitive->name() : primitive->written_name());
    text_ += fmt::format("  {} = {}({})", Declared(node), callee, fmt::join(arguments, ", "));
    if (node.debug_info() != nullptr) text_ += "  # " + Escaped(node.Where());
    if (is_traced && primitive->written_name() != primitive->name()) text_ += " " + Escaped(primitive->written_name());
    text_ += "\n";
  }

  std::string Operand(const AnfNodePtr &node) {
    if (!node->is_value_node()) return Name(*node);
    if (const auto graph = GetValueNode<FuncGraphPtr>(node)) return GraphName(graph);
    return IsValueNode<tensor::Tensor>(node) && node->abstract() != nullptr ? node->AbstractText() : node->ToString();
  }

  std::string Declared(const AnfNode &node) {
    return node.abstract() != nullptr ? Name(node) + ": " + node.AbstractText() : Name(node);
  }

  std::string Name(const AnfNode &node) {
    std::string wish = namer_ ? namer_(node) : "";
    if (wish.empty() && !node.is_cnode()) wish = node.fullname_with_scope();
    return Unique(&node, "%" + Escaped(wish));
  }

  std::string GraphName(const FuncGraphPtr &graph) {
    if (!names_.contains(graph.get())) graphs_.push_back(graph);
    return Unique(graph.get(), graph->ToString());
  }

  /// `wish`, which starts with a sigil, numbered if it is empty or taken.
  std::string Unique(const Base *object, const std::string &wish) {
    std::string &name = names_[object];
    if (!name.empty()) return name;
    name = wish;
    while (name.size() == 1 || !taken_.insert(name).second) {
      name = fmt::format("{}{}{}", wish, wish.size() == 1 ? "" : ".", next_number_++);
    }
    return name;
  }

  const ValueNamer &namer_;
  std::string text_;
  std::vector<FuncGraphPtr> graphs_;
  absl::flat_hash_map<const Base *, std::string> names_;
  absl::flat_hash_set<std::string> taken_;
  size_t next_number_ = 0;
};

}  // namespace

std::string DumpIR(const FuncGraphPtr &graph, const ValueNamer &namer) {
  MS_EXCEPTION_IF_NULL(graph);
  return Dumper(namer).Run(graph);
}

}  // namespace mindspore
