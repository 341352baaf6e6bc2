// The parts of GraphImporter for sub-graphs and for calls of functions.

#include <algorithm>

#include "formats/onnx/graph_importer.h"
#include "utils/text.h"

namespace mindspore::onnx {

void GraphImporter::ImportNest(Pending &node, Nest &nest) {
  if (around_.depth == kMaxNesting) throw ValueError(fmt::format("graphs are nested more than {} deep", kMaxNesting));
  Function *function = shared_.functions.Find(nest.view);
  const std::vector<Use> operands =
    function != nullptr ? ImportCall(node, *function, nest) : ImportControlNode(node, nest);
  if (std::ranges::any_of(operands, [](const Use &use) { return use.value == kLeftOut && !use.name.empty(); })) return;
  node.op = &nest.op;
  node.first_use = uses_.size();
  node.use_count = operands.size();
  uses_.insert(uses_.end(), operands.begin(), operands.end());
}

std::vector<GraphImporter::Use> GraphImporter::ImportControlNode(const Pending &node, Nest &nest) {
  std::vector<ValueId> captures;
  const auto read = [&](const SubgraphForm &form, std::string_view bytes) {
    std::unique_ptr<ImportedGraph> &inner = out_.subgraphs[bytes.data()];
    inner = std::make_unique<ImportedGraph>(ImportedGraph{.bytes = bytes});
    GraphImporter(shared_, *inner, ReadGraph(bytes, shared_.source->bytes),
                  {this, &captures, around_.call, around_.depth + 1})
      .ImportSubgraph(form);
    return inner->graph;
  };
  const ControlNode control = ReadControlNode(nest.view, node.where, Mapper().default_opset(), read);
  nest.op = {.callee = control.callee, .gives_tuple = control.gives_tuple};
  std::vector<Use> operands;
  operands.reserve(control.leading.size() + captures.size());
  for (const auto &[input, constant] : control.leading) {
    if (!input || UsesOf(node)[*input].name.empty()) {
      nest.op.operands.emplace_back(operands.size(), constant != nullptr ? constant : shared_.none);
    }
    operands.push_back(input ? UsesOf(node)[*input] : Use());
  }
  for (const ValueId captured : captures) operands.push_back({out_.values[captured].name, captured});
  return operands;
}

std::vector<GraphImporter::Use> GraphImporter::ImportCall(const Pending &node, Function &function, Nest &nest) {
  const Call call = shared_.functions.Enter(function, nest.view, node.where, around_.call == nullptr);
  // Each call gets a graph of its own, since attributes and types differ between them.
  ImportedGraph &inner = *out_.calls.emplace_back(std::make_unique<ImportedGraph>());
  inner.bytes = function.bytes;
  GraphImporter(shared_, inner, {.name = function.name, .nodes = function.nodes},
                {.call = &call, .depth = around_.depth + 1})
    .ImportFunction(node.result_count);
  nest.op = {.callee = NewValueNode(inner.graph), .gives_tuple = node.result_count != 1};
  std::vector<Use> operands;
  std::ranges::copy_if(UsesOf(node), std::back_inserter(operands), [](const Use &use) { return !use.name.empty(); });
  return operands;
}

void GraphImporter::ImportSubgraph(const SubgraphForm &form) {
  DefineInitializers();
  std::vector<proto::ValueInfo> inputs(view_.inputs.size());
  std::ranges::transform(view_.inputs, inputs.begin(), Parsed<proto::ValueInfo>);
  // Early versions of the format list the initializers among the inputs.
  std::erase_if(inputs, [this](const proto::ValueInfo &input) { return out_.by_name.contains(input.name()); });
  if (inputs.size() != form.inputs || view_.outputs.size() != form.outputs) {
    throw ValueError(fmt::format("{} must have {} and {}, but has {} and {}", form.attribute,
                                 form.inputs == 0 ? "no inputs" : Counted(form.inputs, "input"),
                                 Counted(form.outputs, "output"), inputs.size(), view_.outputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string_view name = out_.weight_names.emplace_back(inputs[i].name());
    AnfNodePtr value = NewInput(name);
    if (i < form.scalars && inputs[i].type().tensor_type().shape().dim_size() == 1) {
      value = out_.graph->NewCNode(std::make_shared<Primitive>("Reshape"),
                                   {value, OperatorMapper::Constant(MakeValue(std::vector<int64_t>{1}))});
    }
    Define({name, value}, "input", Qualified(name));
  }
  ImportBody(form.gives_tuple);
}

void GraphImporter::ImportFunction(size_t outputs) {
  const Call &call = *around_.call;
  for (const std::string_view name : call.function->inputs) {
    if (!call.absent_inputs.contains(name)) Define({name, NewInput(name)}, "input", Qualified(name));
  }
  out_.outputs.resize(outputs);
  for (size_t i = 0; i < outputs; ++i) out_.outputs[i].set_name(std::string(call.function->outputs[i]));
  ImportBody();
}

AnfNodePtr GraphImporter::NewInput(std::string_view name) {
  const ParameterPtr parameter = out_.graph->add_parameter();
  parameter->set_name(std::string(name));
  return parameter;
}

}  // namespace mindspore::onnx
