#include "formats/onnx/simplify/analysis.h"

#include "compiler/check_node.h"
#include "compiler/findings.h"
#include "formats/onnx/simplify/editor.h"
#include "formats/onnx/simplify/encoding.h"

namespace mindspore::onnx::simplify {
namespace {

bool TakesGraphFromCall(const Node &node) {
  return node.IsControlFlow() && node.Subgraphs().size() < (node.op == "If" ? 2U : 1U);
}

/// The document as the checker has seen it.
class Outline {
 public:
  using Visitor = absl::FunctionRef<void(const ImportedGraph &, Graph &, bool is_sound)>;

  Outline(Document &document, bool with_labels)
      : source_(AsSource(EncodeOutline(document, with_labels, graphs_), document)), model_(Import(source_, {}, {})) {
    auto function = document.functions.begin();
    for (const std::string_view bytes : ReadModel(source_->bytes.view).functions)
      functions_[bytes.data()] = &*function++;
  }

  compiler::Report Check() const {
    compiler::Report report = compiler::CheckGraphForAnyRuntime(model_.main.graph, model_.input_types->context());
    report.diagnostics.insert(report.diagnostics.begin(), model_.diagnostics.begin(), model_.diagnostics.end());
    return report;
  }

  /// Visits a function once for each call. A graph is sound if it was checked, and neither it nor one around it is
  /// faulty.
  void Walk(Visitor visit) const { Walk(model_.main, *graphs_[0], true, visit); }

 private:
  void Walk(const ImportedGraph &imported, Graph &graph, bool is_sound, Visitor visit) const {
    const CNodePtr &end = imported.graph->get_return();
    is_sound &= end != nullptr && end->abstract() != nullptr;
    // A graph that an attribute of a function brings has no place in the document.
    const bool has_foreign_graphs = std::ranges::any_of(graph.nodes, TakesGraphFromCall);
    visit(imported, graph, is_sound && !has_foreign_graphs);
    if (has_foreign_graphs) return;
    absl::flat_hash_set<const Value *> faulty;
    for (const CNodePtr &node : imported.graph->order_list()) {
      for (size_t i = 1; i < node->size(); ++i) {
        if (IsValueNode<FuncGraph>(node->input(i)) && node->attrs().contains(compiler::SubgraphConditions::Key(i)) &&
            !compiler::ConditionsOf(*node, i).can_run()) {
          faulty.insert(GetValueNode(node->input(i)).get());
        }
      }
    }
    for (const auto &[start, inner] : imported.subgraphs) {
      if (inner->graph == nullptr) continue;
      Walk(*inner, *graphs_.at(std::stoul(inner->graph->name())), is_sound && !faulty.contains(inner->graph.get()),
           visit);
    }
    for (const auto &call : imported.calls) Walk(*call, *functions_.at(call->bytes.data()), is_sound, visit);
  }

  std::vector<Graph *> graphs_;
  SourcePtr source_;
  ImportedModel model_;
  absl::flat_hash_map<const char *, Graph *> functions_;
};

class TypeCollector {
 public:
  TypeCollector(const symbolic::Facts &facts, symbolic::Context &context) : facts_(facts), context_(context) {}

  void Collect(const ImportedGraph &imported, Graph &graph, bool is_sound) {
    const bool is_first = visited_.insert(&graph).second;
    graph.is_checked = is_sound && (is_first || graph.is_checked);
    if (!graph.is_checked) return graph.types.clear();
    if (!is_first) return Generalise(imported, graph);
    for (const ImportedGraph::Value &value : imported.values) {
      const abstract::AbstractTensor *type = imported.TypeOf(value.name);
      if (type != nullptr && type->dtype() != kTypeUnknown) graph.types[std::string(value.name)] = Converted(*type);
    }
  }

 private:
  /// Each pair of sizes in which another call differs from the earlier ones becomes a symbol, so equal sizes stay so.
  void Generalise(const ImportedGraph &call, Graph &graph) {
    absl::erase_if(graph.types, [&](const auto &entry) {
      const abstract::AbstractTensor *other = call.TypeOf(entry.first);
      return other == nullptr || other->dtype() != entry.second.dtype;
    });
    absl::flat_hash_map<std::pair<Dim, Dim>, Dim> symbols;
    const auto merge = [&](std::optional<DimVector> &list, const std::optional<DimVector> &other, bool are_sizes) {
      if (!list || !other || list->size() != other->size()) return list.reset();
      for (size_t i = 0; i < list->size(); ++i) {
        const std::pair pair((*list)[i], (*other)[i]);
        if (pair.first == pair.second) continue;
        if (are_sizes && !symbols.contains(pair)) symbols[pair] = context_.Fresh();
        if (!symbols.contains(pair)) return list.reset();
        (*list)[i] = symbols[pair];
      }
    };
    for (auto &[name, type] : graph.types) merge(type.dims, Converted(*call.TypeOf(name)).dims, true);
    for (auto &[name, type] : graph.types) {
      if (!type.dims || !AsIntegers(*type.dims)) type.elements.reset();
      if (type.elements) merge(type.elements, Converted(*call.TypeOf(name)).elements, false);
    }
  }

  Type Converted(const abstract::AbstractTensor &tensor) {
    Type type{tensor.dtype()};
    if (!tensor.has_rank()) return type;
    type.dims.emplace();
    for (const Dim size : tensor.dims()) type.dims->push_back(Simplest(size));
    if (tensor.contents() != nullptr && (type.dtype == kNumberTypeBool || kIntegerTypes.contains(type.dtype))) {
      type.elements.emplace();
      for (const abstract::Element &element : *tensor.contents()) type.elements->push_back(Simplest(element.numerator));
    }
    return type;
  }

  Dim Simplest(Dim dim) {
    if (dim.is_static()) return dim;
    const auto [entry, is_new] = simplest_.try_emplace(dim);
    if (is_new) entry->second = facts_.Simplify(dim);
    return entry->second;
  }

  const symbolic::Facts &facts_;
  symbolic::Context &context_;
  absl::flat_hash_set<const Graph *> visited_;
  absl::flat_hash_map<Dim, Dim> simplest_;
};

/// The checker does not look into the graphs of other operators, which may call a function with any types.
bool MayHideCalls(Document &document) {
  bool found = false;
  ForEachGraph(document, [&](Graph &graph) {
    for (const Node &node : graph.nodes)
      found |= node.IsControlFlow() ? TakesGraphFromCall(node) : !node.Subgraphs().empty();
  });
  return found;
}

}  // namespace

void ForgetTypes(Graph &body) {
  ForEachGraph(body, [](Graph &graph) {
    graph.types.clear();
    graph.is_checked = false;
  });
}

Analysis Analyse(Document &document, bool trust_labels) {
  const Outline outline(document, trust_labels);
  Analysis analysis{outline.Check()};
  analysis.report.ThrowIfFaulty();
  for (const compiler::Requirement &needed : analysis.report.requirements) analysis.facts.Assume(needed.condition);
  for (const compiler::Requirement &needed : analysis.report.recorded) {
    if (needed.condition.depends_on_data()) analysis.facts.Assume(needed.condition);
  }
  TypeCollector collector(analysis.facts, *analysis.report.context);
  outline.Walk(std::bind_front(&TypeCollector::Collect, &collector));
  const bool may_hide_calls = MayHideCalls(document);
  for (Graph &function : document.functions) {
    // A function has no initializers, so in an early opset it could not hold a list of sizes.
    if (may_hide_calls || function.opset < kFirstOpsetWithAnyConstant) ForgetTypes(function);
  }
  return analysis;
}

}  // namespace mindspore::onnx::simplify
