#include "formats/onnx/save.h"

#include "compiler/check.h"
#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/sequences.h"
#include "formats/onnx/convert.h"
#include "formats/onnx/stated_requirements.h"
#include "formats/onnx/writer/encoder.h"
#include "formats/onnx/writer/graph_converter.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

/// An input takes any values of its type, and a weight that a caller might have overridden keeps its default.
void SettleParameters(const FuncGraph &graph) {
  for (const AnfNodePtr &parameter : graph.parameters()) {
    const abstract::AbstractTensor *type = compiler::TensorTypeOf(*parameter);
    if (type == nullptr) continue;
    if (!parameter->as<Parameter>()->has_default()) {
      parameter->set_abstract(std::make_shared<abstract::AbstractTensor>(type->dtype(), *type->shape()));
    } else if (type->value() == nullptr) {
      parameter->set_abstract(nullptr);
    }
  }
}

/// Makes inputs of the weights that are only defaults, so that nothing is derived from their values.
void OpenDefaults(FuncGraph &graph, const std::vector<ParameterPtr> &defaults) {
  AnfNodePtrList inputs = graph.get_inputs();
  AnfNodePtrList weights(graph.parameters().begin() + std::ssize(inputs), graph.parameters().end());
  for (const ParameterPtr &declared : defaults) {
    const auto found = std::ranges::find(weights, declared->default_param(), [](const AnfNodePtr &weight) {
      return weight->as<Parameter>()->default_param();
    });
    const ParameterPtr input =
      found != weights.end() ? std::static_pointer_cast<Parameter>(*found) : graph.add_parameter();
    if (found != weights.end()) weights.erase(found);
    input->set_name(declared->name());
    input->set_default_param(nullptr);
    input->set_abstract(declared->abstract());
    inputs.push_back(input);
  }
  inputs.insert(inputs.end(), weights.begin(), weights.end());
  graph.set_parameters(std::move(inputs));
}

}  // namespace

void Save(const FuncGraphPtr &graph, const compiler::Report &report, const std::filesystem::path &path,
          const formats::SaveOptions &options, int64_t opset) {
  SaveConverted(graph, report, path, options, opset, nullptr);
}

void SaveConverted(const FuncGraphPtr &graph, const compiler::Report &report, const std::filesystem::path &path,
                   const formats::SaveOptions &options, int64_t opset, Original *original) {
  MS_EXCEPTION_IF_NULL(graph);
  if (opset < kOldestOpset || opset > kNewestOpset) {
    throw UsageError(fmt::format("the opset must be from {} to {}, but is {}", kOldestOpset, kNewestOpset, opset));
  }
  report.ThrowIfFaulty();
  compiler::RefuseIfOnlyChecked(*graph);
  FuncGraphPtr copy = compiler::InlineCalls(graph);
  if (original != nullptr) OpenDefaults(*copy, original->defaults());
  SettleParameters(*copy);
  // In a context of its own, the sizes that depend on data get the same names in every export. A file's names for its
  // sizes are known only in its context.
  compiler::Report checked =
    compiler::CheckGraph(copy, original != nullptr ? report.context : symbolic::Context::Create());
  checked.ThrowIfFaulty();
  compiler::BypassSequences(copy, checked);

  const FuncGraphPtr live = compiler::EliminateDeadCode(compiler::InlineDecidedBranches(copy));
  writer::Model model = writer::Convert(*live, checked, report.outputs, opset, original);
  model.metadata = original != nullptr ? MetadataFor(report, *original->model().input_types) : MetadataFor(report);
  writer::Write(std::move(model), path, options);
}

}  // namespace mindspore::onnx
