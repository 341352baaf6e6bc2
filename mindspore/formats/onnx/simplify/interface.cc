#include "formats/onnx/simplify/interface.h"

#include "formats/onnx/dtypes.h"
#include "formats/onnx/restater.h"
#include "utils/text.h"

namespace mindspore::onnx::simplify {
namespace {

proto::ValueInfo DeclarationOf(const Graph &graph, const std::string &name) {
  for (const auto *infos : {&graph.inputs, &graph.outputs}) {
    const auto found = std::ranges::find_if(*infos, [&](const proto::ValueInfo &info) { return info.name() == name; });
    if (found != infos->end()) return *found;
  }
  const auto found = graph.types.find(name);
  if (found == graph.types.end() || !found->second.dims) {
    throw UsageError(
      fmt::format("cannot cut at '{}': the main graph has no tensor of that name whose rank is known", Escaped(name)));
  }
  proto::ValueInfo info;
  info.set_name(name);
  proto::TensorType &type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(ToOnnxDType(found->second.dtype));
  proto::Shape &shape = *type.mutable_shape();
  for (const Dim size : *found->second.dims) {
    proto::Dimension &dim = *shape.add_dim();
    if (size.is_static()) dim.set_dim_value(size.value());
  }
  return info;
}

}  // namespace

void RetypeInputs(Document &document, const LoadOptions &options) {
  const ImportedModel model = Import(document.source, options, {});
  Restater restater(model, Labels::kOfUnknownSizes);
  for (proto::ValueInfo &input : document.main.inputs) {
    const auto given = std::ranges::find(model.inputs, input.name(), &compiler::NamedType::name);
    const auto *type = given != model.inputs.end() ? given->type->as<abstract::AbstractTensor>() : nullptr;
    if (type == nullptr || type->dtype() == kTypeUnknown) continue;
    document.main.weights.erase(input.name());
    if (!type->has_rank()) input.clear_type();
    input = restater.Restated(input, *type);
  }
  // They may hold for the old types only.
  document.main.value_infos.clear();
}

void Cut(Document &document, const Names &inputs, const Names &outputs) {
  Graph &graph = document.main;
  std::vector<proto::ValueInfo> results;
  for (const std::string &name : outputs) results.push_back(DeclarationOf(graph, name));
  for (const std::string &name : inputs) {
    const proto::ValueInfo declared = DeclarationOf(graph, name);
    const auto is_it = [&](const proto::ValueInfo &info) { return info.name() == name; };
    if (std::ranges::none_of(graph.inputs, is_it)) graph.inputs.push_back(declared);
    std::erase_if(graph.value_infos, is_it);
    graph.weights.erase(name);
    for (Node &node : graph.nodes) {
      for (std::string &output : node.outputs) {
        if (output == name) output = document.NewName(name);
      }
    }
  }
  if (!outputs.empty()) graph.outputs = std::move(results);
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

void StateFixedSizes(Graph &graph) {
  for (proto::ValueInfo &output : graph.outputs) {
    const auto found = graph.types.find(output.name());
    if (found == graph.types.end() || !found->second.dims || !output.type().tensor_type().has_shape()) continue;
    const DimVector &dims = *found->second.dims;
    proto::Shape &shape = *output.mutable_type()->mutable_tensor_type()->mutable_shape();
    if (shape.dim_size() != std::ssize(dims)) shape.clear_dim();
    for (int i = 0; i < std::ssize(dims); ++i) {
      proto::Dimension &dim = i < shape.dim_size() ? *shape.mutable_dim(i) : *shape.add_dim();
      if (dims[i].is_static()) {
        dim.set_dim_value(dims[i].value());
      } else if (dim.has_dim_value()) {
        dim.clear_value();
      }
    }
  }
}

}  // namespace mindspore::onnx::simplify
