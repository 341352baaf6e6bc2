#include "formats/onnx/simplify/interface.h"

#include <cstring>

#include "compiler/check.h"
#include "formats/onnx/dtypes.h"
#include "formats/onnx/given_values.h"
#include "formats/onnx/restater.h"
#include "formats/onnx/simplify/declarations.h"
#include "formats/onnx/simplify/encoding.h"
#include "utils/text.h"

namespace mindspore::onnx::simplify {
namespace {

using Declarations = std::vector<proto::ValueInfo>;

const proto::ValueInfo *Declared(const Declarations &infos, const std::string &name) {
  const auto found = std::ranges::find_if(infos, [&](const proto::ValueInfo &info) { return info.name() == name; });
  return found != infos.end() ? &*found : nullptr;
}

void Undeclare(Declarations &infos, const std::string &name) {
  std::erase_if(infos, [&](const proto::ValueInfo &info) { return info.name() == name; });
}

/// What the file says of a value, which may be no more than its name.
proto::ValueInfo DeclarationOf(const Graph &graph, const std::string &name) {
  for (const Declarations *infos : {&graph.inputs, &graph.outputs, &graph.value_infos}) {
    if (const proto::ValueInfo *found = Declared(*infos, name)) return *found;
  }
  proto::ValueInfo info;
  info.set_name(name);
  return info;
}

proto::ValueInfo DeclarationAtCut(const Graph &graph, const std::string &name) {
  proto::ValueInfo info = DeclarationOf(graph, name);
  const auto found = graph.types.find(name);
  if (found != graph.types.end() && Declared(graph.inputs, name) == nullptr) {
    Restate(info, found->second, Numbers::kUnlessProved);
  }
  if (info.has_type() && (!info.type().has_tensor_type() || info.type().tensor_type().has_shape())) return info;
  throw UsageError(fmt::format("cannot cut at '{}': its rank is not known, nor declared in the file", Escaped(name)));
}

/// The graph has no nodes but those for the metadata, so its requirements are the stated ones.
void RestateRequirements(Document &document, const ImportedModel &interface) {
  if (std::ranges::none_of(document.view.metadata, StatesRequirements)) return;
  const compiler::Report report = compiler::CheckGraph(interface.main.graph, interface.input_types->context());
  report.ThrowIfFaulty();
  document.requirements = MetadataFor(report, *interface.input_types);
}

/// With `seq` fixed at 1, `past + seq` becomes `past + 1`. No label is trusted for a number.
void RespellLabels(proto::ValueInfo &info, const InputTypes &sizes) {
  if (!info.type().tensor_type().has_shape()) return;
  for (proto::Dimension &dim : *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
    const std::optional<Dim> meant = sizes.Lookup(dim.dim_param());
    if (meant && !meant->is_static()) dim.set_dim_param(sizes.Spell(*meant));
  }
}

}  // namespace

void FixInputs(Document &document, std::span<const InputValue> values) {
  Graph &graph = document.main;
  for (const InputValue &value : values) {
    const proto::ValueInfo *input = Declared(graph.inputs, value.name);
    if (input == nullptr) RefuseValue(value);
    const proto::Tensor given = InitializerOf(value, input->type().tensor_type());
    auto tensor = std::make_shared<tensor::Tensor>(FromOnnxDType(given.data_type()),
                                                   ShapeVector(given.dims().begin(), given.dims().end()));
    if (tensor->Size() != given.raw_data().size()) {
      throw UsageError(fmt::format("the value of '{}' does not fill its shape", Escaped(value.name)));
    }
    if (tensor->Size() != 0) std::memcpy(tensor->data_c(), given.raw_data().data(), tensor->Size());
    graph.weights[value.name] = {std::move(tensor)};
    Undeclare(graph.inputs, value.name);
  }
}

void RetypeInputs(Document &document, const LoadOptions &options) {
  const ImportedModel model = Import(AsSource(EncodeInterface(document), document), options, {});
  const InputTypes &sizes = *model.input_types;
  if (const symbolic::Bindings unused = sizes.UnusedBindings(); !unused.empty()) {
    sizes.RefuseBinding(unused.begin()->first);
  }
  RestateRequirements(document, model);
  Restater restater(model, Labels::kOfUnknownSizes);
  Graph &graph = document.main;
  for (proto::ValueInfo &input : graph.inputs) {
    const auto given = std::ranges::find(model.inputs, input.name(), &compiler::NamedType::name);
    if (given == model.inputs.end()) continue;
    graph.weights.erase(input.name());
    if (const auto *container = given->type->as<abstract::AbstractContainer>()) {
      if (container->dtype() != kTypeUnknown) input = restater.Restated(input, *container);
    } else if (const auto *type = given->type->as<abstract::AbstractTensor>(); type->dtype() != kTypeUnknown) {
      if (!type->has_rank()) input.clear_type();
      input = restater.Restated(input, *type);
    }
  }
  for (Declarations *infos : {&graph.outputs, &graph.value_infos}) {
    for (proto::ValueInfo &info : *infos) RespellLabels(info, sizes);
  }
}

void DropStrayRequirements(Document &document) {
  RestateRequirements(document, Import(AsSource(EncodeInterface(document), document), {}, {}));
}

Cut::Cut(Document &document, const Names &inputs, const Names &outputs)
    : document_(document), inputs_(inputs), outputs_(outputs), keeps_outputs_(outputs.empty()) {
  Graph &graph = document.main;
  if (keeps_outputs_) {
    for (const proto::ValueInfo &output : graph.outputs) outputs_.push_back(output.name());
  }
  const Names defined = graph.Defined();
  Declarations ends;
  for (const Names *names : {&std::as_const(outputs_), &inputs}) {
    for (const std::string &name : *names) {
      if (std::ranges::count(defined, name) == 0) {
        throw UsageError(fmt::format("cannot cut at '{}': the main graph has no value of that name", Escaped(name)));
      }
      ends.push_back(DeclarationOf(graph, name));
    }
  }
  graph.outputs = std::move(ends);
}

void Cut::Finish() {
  Graph &graph = document_.main;
  Declarations results;
  for (const std::string &name : outputs_) {
    if (Declared(results, name) != nullptr) continue;
    results.push_back(keeps_outputs_ ? DeclarationOf(graph, name) : DeclarationAtCut(graph, name));
  }
  for (const std::string &name : inputs_) {
    if (Declared(graph.inputs, name) == nullptr) graph.inputs.push_back(DeclarationAtCut(graph, name));
    graph.weights.erase(name);
    for (Node &node : graph.nodes) {
      for (std::string &output : node.outputs) {
        if (output == name) output = document_.NewName(name);
      }
    }
  }
  for (const proto::ValueInfo &end : graph.outputs) Undeclare(graph.value_infos, end.name());
  graph.outputs = std::move(results);
}

void DropUnusedInputs(Graph &graph) {
  NameSet used;
  for (const Node &node : graph.nodes) ForEachUse(node, [&](const std::string &name) { used.insert(name); });
  for (const proto::ValueInfo &output : graph.outputs) used.insert(output.name());
  std::erase_if(graph.inputs, [&](const proto::ValueInfo &input) {
    if (used.contains(input.name())) return false;
    graph.weights.erase(input.name());
    return true;
  });
}

}  // namespace mindspore::onnx::simplify
