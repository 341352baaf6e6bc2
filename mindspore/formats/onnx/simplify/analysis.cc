#include "formats/onnx/simplify/analysis.h"

#include "compiler/check_node.h"
#include "formats/onnx/simplify/encoding.h"

namespace mindspore::onnx::simplify {
namespace {

class TypeCollector {
 public:
  TypeCollector(const std::vector<Graph *> &graphs, const symbolic::Facts &facts) : graphs_(graphs), facts_(facts) {}

  void Collect(const ImportedGraph &imported) {
    Graph &graph = *graphs_.at(std::stoul(imported.graph->name()));
    for (const ImportedGraph::Value &value : imported.values) {
      const abstract::AbstractTensor *type = imported.TypeOf(value.name);
      if (type != nullptr && type->dtype() != kTypeUnknown) graph.types[std::string(value.name)] = Converted(*type);
    }
    for (const auto &[start, inner] : imported.subgraphs) Collect(*inner);
  }

 private:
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

  const std::vector<Graph *> &graphs_;
  const symbolic::Facts &facts_;
  absl::flat_hash_map<Dim, Dim> simplest_;
};

}  // namespace

Analysis Analyse(Document &document, bool trust_labels) {
  std::vector<Graph *> graphs;
  const auto bytes = std::make_shared<std::string>(Joined(EncodeOutline(document, trust_labels, graphs)));
  const Source &file = *document.source;
  const ImportedModel model = Import(std::make_shared<Source>(Source{{*bytes, bytes}, file.path, file.seen}), {}, {});
  Analysis analysis{
    compiler::CheckGraphTrusting(ops::Assumptions::Trust::kNone, model.main.graph, model.input_types->context())};
  compiler::Report &report = analysis.report;
  report.diagnostics.insert(report.diagnostics.begin(), model.diagnostics.begin(), model.diagnostics.end());
  report.ThrowIfFaulty();
  for (const compiler::Requirement &needed : report.requirements) analysis.facts.Assume(needed.condition);
  for (Graph *graph : graphs) graph->types.clear();
  TypeCollector(graphs, analysis.facts).Collect(model.main);
  return analysis;
}

}  // namespace mindspore::onnx::simplify
