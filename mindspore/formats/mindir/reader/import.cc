#include "formats/mindir/reader/import.h"

#include "compiler/check.h"
#include "formats/mindir/reader/interpreter.h"
#include "formats/onnx/dtypes.h"
#include "formats/onnx/input_types.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

using TypeKind = RecordedType::Kind;

/// Declares a tensor for each part of an input. ONNX's declarations say the same, and their reader applies the options.
void Declare(const std::string &name, const RecordedType &type, std::vector<onnx::proto::ValueInfo> &declared) {
  for (size_t i = 0; i < type.items.size(); ++i) Declare(fmt::format("{}.{}", name, i), type.items[i], declared);
  if (type.kind == TypeKind::kTuple || type.kind == TypeKind::kNoData) return;
  onnx::proto::ValueInfo &input = declared.emplace_back();
  input.set_name(name);
  onnx::proto::TensorType &tensor = *input.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx::ToOnnxDType(type.dtype));
  if (!type.dims) return;
  tensor.mutable_shape();
  for (const int64_t size : *type.dims) tensor.mutable_shape()->add_dim()->set_dim_value(size);
}

/// Puts an input together from the next of the graph's `inputs`.
TermPtr Assemble(const RecordedType &type, std::span<const AnfNodePtr> &inputs) {
  if (type.kind == TypeKind::kNoData) return Constant(kNone);
  Terms items;
  for (const RecordedType &item : type.items) items.push_back(Assemble(item, inputs));
  if (type.kind == TypeKind::kTuple) return TupleOf(std::move(items));
  const AnfNodePtr input = inputs.front();
  inputs = inputs.subspan(1);
  return Computed(input, type.kind == TypeKind::kNumber ? Term::Kind::kNumber : Term::Kind::kTensor);
}

}  // namespace

std::pair<FuncGraphPtr, compiler::Report> Import(const ModelFile &file, const onnx::LoadOptions &options) {
  const proto::Graph &main = file.model().graph();
  std::vector<RecordedType> recorded;
  std::vector<onnx::proto::ValueInfo> declared;
  for (const proto::ValueInfo &input : main.input()) {
    Declare(std::string(UserName(input.name())), recorded.emplace_back(TypeOfInput(input)), declared);
  }
  const onnx::InputTypes types(declared, {}, {}, options);

  const auto draft = std::make_shared<compiler::Draft>(main.name(), types.context());
  AnfNodePtrList inputs;
  absl::flat_hash_set<std::string_view> names;
  for (const onnx::InputTypes::Input &input : types.inputs()) {
    const std::string title = compiler::NodeTitle("its input", input.name);
    if (!input.fault.empty()) file.Refuse(fmt::format("{} is damaged: {}", title, input.fault));
    if (!names.insert(input.name).second) file.Refuse(title + " is declared twice");
    inputs.push_back(draft->AddInput(input.name, input.type));
  }
  Terms arguments;
  std::span<const AnfNodePtr> unused = inputs;
  for (const RecordedType &type : recorded) arguments.push_back(Assemble(type, unused));

  Interpreter interpreter(file, draft);
  FuncGraphPtr graph;
  try {
    graph = interpreter.Run(arguments);
  } catch (const UsageError &error) {
    // Here it is the file that misuses the draft, and not the caller.
    file.Refuse(fmt::format("it is damaged: {}", error.what()));
  }
  compiler::Report report = compiler::CheckGraph(graph, types.context());
  report.diagnostics.insert(report.diagnostics.begin(), interpreter.faults().begin(), interpreter.faults().end());
  CheckClaims(interpreter.claims(), report);
  return {std::move(graph), std::move(report)};
}

}  // namespace mindspore::mindir::reader
