#include "formats/onnx/save.h"

#include "compiler/check.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/sequences.h"
#include "formats/onnx/stated_requirements.h"
#include "formats/onnx/writer/encoder.h"
#include "formats/onnx/writer/graph_converter.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

constexpr int64_t kOldestOpset = 17;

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

}  // namespace

void Save(const FuncGraphPtr &graph, const compiler::Report &report, const std::filesystem::path &path,
          const formats::SaveOptions &options, int64_t opset) {
  MS_EXCEPTION_IF_NULL(graph);
  if (opset < kOldestOpset || opset > kNewestOpset) {
    throw UsageError(fmt::format("the opset must be from {} to {}, but is {}", kOldestOpset, kNewestOpset, opset));
  }
  report.ThrowIfFaulty();
  // In a context of its own, the sizes that depend on data get the same names in every export.
  FuncGraphPtr copy = compiler::InlineCalls(graph);
  SettleParameters(*copy);
  compiler::Report checked = compiler::CheckGraph(copy, symbolic::Context::Create());
  checked.ThrowIfFaulty();
  compiler::BypassSequences(copy, checked);

  const FuncGraphPtr live = compiler::EliminateDeadCode(compiler::InlineDecidedBranches(copy));
  writer::Model model = writer::Convert(*live, checked, report.outputs, opset);
  model.metadata = MetadataFor(report);
  writer::Write(std::move(model), path, options);
}

}  // namespace mindspore::onnx
