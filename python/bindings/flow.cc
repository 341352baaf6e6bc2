#include "flow.h"

#include <absl/container/flat_hash_map.h>

#include <array>

#include "compiler/flops.h"
#include "compiler/flow.h"
#include "formats/onnx/model.h"
#include "reports.h"

namespace mindspore {
namespace {

using compiler::Flow;

class RowWriter {
 public:
  py::tuple ValueRow(const Flow::Value &value) {
    constexpr std::array kKinds = {"input", "weight", "constant", "result"};
    const char *kind = kKinds[static_cast<size_t>(value.kind)];
    const py::object name = Text(value.kind == Flow::Value::Kind::kResult ? "" : value.node->fullname_with_scope());
    const auto *tensor = value.type->as<abstract::AbstractTensor>();
    if (tensor == nullptr) {
      // Numbers, dtypes and states take no memory worth counting, and what a container takes is not known.
      const bool holds_tensors = value.type->isa<abstract::AbstractContainer>();
      return py::make_tuple(kind, name, Text(value.type->ToString()), py::none(),
                            holds_tensors ? py::none() : py::object(py::int_(0)), !holds_tensors, value.last_step);
    }
    py::tuple sizes(tensor->has_rank() ? tensor->dims().size() : 0);
    for (size_t axis = 0; axis < sizes.size(); ++axis) sizes[axis] = Formula(tensor->dims()[axis]);
    const size_t bits = tensor->has_rank() ? DTypeBits(tensor->dtype()) : 0;
    return py::make_tuple(kind, name, DTypeName(tensor->dtype()), tensor->has_rank() ? py::object(sizes) : py::none(),
                          bits != 0 ? py::object(py::int_(bits)) : py::none(), tensor->contents() != nullptr,
                          value.last_step);
  }

  py::tuple StepRow(const Flow::Step &step) {
    const CNode &node = *step.node;
    const std::optional<Dim> flops = step.inner_nodes.empty() ? compiler::KnownFlopsOf(node) : std::nullopt;
    py::list inner_places;
    for (const CNodePtr &inner : step.inner_nodes) inner_places.append(Text(inner->Where()));
    return py::make_tuple(Text(node.primitive() != nullptr ? node.primitive()->written_name() : "call"),
                          Text(node.fullname_with_scope()), Text(node.Where()), step.operands, step.results,
                          flops ? Formula(*flops) : py::none(), inner_places);
  }

 private:
  /// A model has few distinct formulas, and spelling one is slow.
  py::object Formula(Dim size) {
    py::object &text = formulas_[size];
    if (!text) text = Text(size.ToString());
    return text;
  }

  absl::flat_hash_map<Dim, py::object> formulas_;
};

}  // namespace

py::tuple FlowRows(const FuncGraph &graph, const AnfNodePtrList &ends) {
  const Flow flow = compiler::FlowOf(graph, ends);
  RowWriter writer;
  py::list values;
  py::list steps;
  for (const Flow::Value &value : flow.values) values.append(writer.ValueRow(value));
  for (const Flow::Step &step : flow.steps) steps.append(writer.StepRow(step));
  return py::make_tuple(values, steps, flow.outputs);
}

void BindFlow(py::module_ &module) {
  module.def("module_scopes", [](const onnx::Model &model) {
    py::dict scopes;
    for (const auto &[where, list] : model.ModuleScopes()) scopes[Text(where)] = Text(list);
    return scopes;
  });
  module.def("flow_of", [](const TracedModel &model) {
    const FuncGraphPtr graph = compiler::WithoutCalls(model.graph(), model.report());
    return FlowRows(*graph, graph->output() != nullptr ? AnfNodePtrList{graph->output()} : AnfNodePtrList());
  });
}

}  // namespace mindspore
