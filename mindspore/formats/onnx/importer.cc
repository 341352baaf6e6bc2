#include "formats/onnx/importer.h"

#include <algorithm>

#include "compiler/lower.h"
#include "formats/onnx/graph_importer.h"
#include "formats/onnx/stated_requirements.h"

namespace mindspore::onnx {
namespace {

using compiler::Diagnostic;

/// Weights follow the inputs, so adding them earlier would move them all for each new input.
void AttachWeights(const ImportedGraph &imported) {
  AnfNodePtrList parameters = imported.graph->parameters();
  parameters.insert(parameters.end(), imported.weights.begin(), imported.weights.end());
  imported.graph->set_parameters(std::move(parameters));
  for (const auto &[start, subgraph] : imported.subgraphs) AttachWeights(*subgraph);
  for (const std::unique_ptr<ImportedGraph> &call : imported.calls) AttachWeights(*call);
}

}  // namespace

void GraphImporter::ImportMain(const LoadOptions &options, const std::vector<std::string> &reserved) {
  DefineInitializers();
  RestoreRequirements(shared_.view, DefineInputs(options, reserved), shared_.model);
  ImportBody();
}

void GraphImporter::DefineInitializers() {
  for (const bool sparse : {false, true}) {
    for (const std::string_view bytes : sparse ? view_.sparse_initializers : view_.initializers) {
      std::string_view name;
      AnfNodePtr node = shared_.unknown;
      try {
        const NamedTensor read = (sparse ? ReadSparseTensor : ReadTensor)(bytes, shared_.source);
        const AbstractBasePtr type = std::make_shared<abstract::AbstractTensor>(read.tensor);
        const ParameterPtr weight = std::make_shared<Parameter>(out_.graph);
        weight->set_name(std::string(read.name));
        weight->set_default_param(read.tensor);
        weight->set_abstract(type);
        shared_.model.has_external_data |= read.is_external;
        name = read.name;
        node = out_.weights.emplace_back(weight);
      } catch (const ValueError &error) {
        name = TensorName(bytes, sparse);
        shared_.Fault("initializer", name, error.what());
      }
      Define({out_.weight_names.emplace_back(name), std::move(node)}, "initializer", name);
      shared_.source->bytes.Passed(bytes);
    }
  }
}

std::vector<proto::ValueInfo> GraphImporter::DefineInputs(const LoadOptions &options,
                                                          const std::vector<std::string> &reserved) {
  std::vector<proto::ValueInfo> declared;
  absl::flat_hash_set<std::string_view> with_default;
  for (const std::string_view bytes : view_.inputs) {
    const proto::ValueInfo &input = declared.emplace_back(Parsed<proto::ValueInfo>(bytes));
    if (const auto found = out_.by_name.find(input.name()); found != out_.by_name.end())
      with_default.insert(found->first);
  }
  shared_.model.input_types =
    std::make_unique<InputTypes>(declared, with_default, reserved, options, StatedSymbols(shared_.view));

  for (const InputTypes::Input &input : shared_.model.input_types->inputs()) {
    if (!input.fault.empty()) shared_.Fault("input", input.name, input.fault);
    if (with_default.erase(input.name) != 0) {
      const AnfNodePtr &weight = out_.values[out_.by_name.at(input.name)].node;
      if (std::ranges::find(options.inputs, input.name, &InputSpec::name) == options.inputs.end()) {
        MakeOverridable(*weight, input.type);
        continue;
      }
      // A caller who gives its type means to give its values too.
      std::erase(out_.weights, weight);
      out_.by_name.erase(input.name);
    }
    const ParameterPtr parameter = out_.graph->add_parameter();
    parameter->set_name(input.name);
    parameter->set_abstract(input.type);
    shared_.model.inputs.push_back({input.name, input.type});
    Define({input.name, parameter}, "input", input.name);
  }
  return declared;
}

void GraphImporter::MakeOverridable(AnfNode &weight, const AbstractBasePtr &declared) const {
  if (shared_.view.ir_version >= kFirstIrWithDefaults && !weight.is_value_node()) weight.set_abstract(declared);
}

const abstract::AbstractTensor *ImportedGraph::TypeOf(std::string_view name) const {
  const auto found = by_name.find(name);
  const AnfNode *node = found != by_name.end() ? values[found->second].node.get() : nullptr;
  return node != nullptr && node->abstract() != nullptr ? node->abstract()->as<abstract::AbstractTensor>() : nullptr;
}

ImportedModel Import(const SourcePtr &source, const LoadOptions &options, const std::vector<std::string> &reserved) {
  ImportedModel model;
  const ModelView view = ReadModel(source->bytes.view);
  FunctionLibrary functions(view, source);
  model.source = functions.source();
  model.ir_version = view.ir_version;
  model.main.bytes = view.graph;
  ImportState shared{model.source, view, OperatorMapper(view.opsets, model.source), std::move(functions), model};
  const std::vector<std::string> newer = NewerOpsetWarnings(view.opsets);
  for (const std::string &warning : newer) model.diagnostics.push_back({Diagnostic::Kind::kWarning, warning});
  GraphImporter(shared, model.main, ReadGraph(view.graph, source->bytes), {}).ImportMain(options, reserved);
  AttachWeights(model.main);
  if (!newer.empty()) model.main.graph->set_attr(compiler::kOnlyChecked, MakeValue(newer.front()));
  model.has_external_data |= shared.mapper.saw_external_data() || shared.functions.saw_external_data();
  return model;
}

}  // namespace mindspore::onnx
