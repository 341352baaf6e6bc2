#include "why.h"

#include "compiler/size_sources.h"
#include "compiler/why.h"
#include "formats/onnx/model.h"
#include "reports.h"

namespace mindspore {
namespace {

py::object Explanation(const AnfNodePtr &value) {
  if (value == nullptr || value->abstract() == nullptr) return py::none();
  py::list axes;
  for (const std::vector<compiler::Reason> &reasons : compiler::ExplainShape(*value)) {
    py::list rows;
    for (const auto &[subject, text, where] : reasons) rows.append(py::make_tuple(subject, Text(text), Text(where)));
    axes.append(rows);
  }
  const auto *tensor = compiler::TensorTypeOf(*value);
  return py::make_tuple(Text(value->AbstractText()), tensor != nullptr && tensor->has_rank(), axes);
}

/// An output or a parameter, or else the last node of the layer or the line with this name.
AnfNodePtr FindValue(const TracedModel &model, std::string_view name) {
  const FuncGraph &graph = *model.graph();
  const std::vector<compiler::NamedType> &outputs = model.report().outputs;
  if (const auto output = std::ranges::find(outputs, name, &compiler::NamedType::name); output != outputs.end()) {
    AnfNodePtr result = graph.output();
    while (IsPrimitiveCNode(result, prim::kPrimDepend)) result = AnfNodePtr(result->as<CNode>()->input(1));
    if (!IsPrimitiveCNode(result, prim::kPrimMakeTuple)) return result;
    const size_t input = 1 + (output - outputs.begin());
    return input < result->as<CNode>()->size() ? result->as<CNode>()->input(input) : result;
  }
  for (const AnfNodePtr &parameter : graph.parameters()) {
    if (parameter->fullname_with_scope() == name) return parameter;
  }
  AnfNodePtr last;
  for (const CNodePtr &node : graph.order_list()) {
    const std::string &path = node->fullname_with_scope();
    const bool in_layer = path.starts_with(name) && (path.size() == name.size() || path[name.size()] == '.');
    const auto *tensor = compiler::TensorTypeOf(*node);
    if (tensor == nullptr || !(in_layer || node->Where() == name)) continue;
    // A layer may end with a test of sizes, which is not its result.
    if (last == nullptr || (tensor->contents() == nullptr && !node->IsApply(prim::kPrimRequire))) last = node;
  }
  return last;
}

}  // namespace

void BindWhy(py::module_ &module) {
  module.def("explain", [](const onnx::Model &model, std::string_view name) {
    const AnfNodePtr value = model.Find(name);
    return Explanation(value != nullptr ? value : FindValue({model.graph(), {}}, name));
  });
  module.def("explain",
             [](const TracedModel &model, std::string_view name) { return Explanation(FindValue(model, name)); });
  module.def("source_lines", [](const onnx::Model &model) {
    py::dict lines;
    for (const auto &[where, line] : model.SourceLines()) lines[Text(where)] = Text(line);
    return lines;
  });
}

}  // namespace mindspore
