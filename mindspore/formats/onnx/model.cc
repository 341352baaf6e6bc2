#include "formats/onnx/model.h"

#include "abstract/contents.h"
#include "compiler/check.h"
#include "compiler/labels.h"
#include "compiler/pool_windows.h"
#include "formats/foreign_file.h"
#include "formats/onnx/annotator.h"
#include "formats/onnx/claims.h"
#include "formats/onnx/convert.h"
#include "formats/onnx/data_sizes.h"
#include "formats/onnx/given_values.h"
#include "formats/onnx/narrow_labels.h"
#include "formats/onnx/source_lines.h"
#include "formats/onnx/weight_mover.h"
#include "formats/output_file.h"
#include "ir/dump.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

void Join(const Rope &rope, const Source &source, char *out) {
  constexpr size_t kLongPiece = 1 << 16;
  for (const std::string_view piece : rope.pieces()) {
    if (piece.size() < kLongPiece) {
      piece.copy(out, piece.size());
    } else {
      source.bytes.CopyOut(piece, std::as_writable_bytes(std::span(out, piece.size())));
    }
    out += piece.size();
  }
  source.bytes.CheckUnchanged();
}

std::string Joined(const Rope &rope, const Source &source) {
  std::string bytes(rope.size(), '\0');
  Join(rope, source, bytes.data());
  return bytes;
}

/// Another encoding of the model, with the same external files.
SourcePtr SourceOf(const Rope &rope, const Source &source) {
  const auto bytes = std::make_shared<std::string>(Joined(rope, source));
  return std::make_shared<Source>(Source{{*bytes, bytes}, source.path, source.seen});
}

/// Gives `source` the caller's values first.
ImportedModel ImportOrExplain(SourcePtr &source, const LoadOptions &options, std::string_view label) {
  try {
    if (!options.values.empty()) source = SourceOf(WithValues(source->bytes, options.values), *source);
    return Import(source, options, {});
  } catch (const Malformed &error) {
    source->bytes.CheckUnchanged();
    const std::string_view reason = formats::DescribeForeignFile(source->bytes.view).value_or(error.what());
    throw FileError(fmt::format("cannot read {} as an ONNX model: {}", label, reason));
  }
}

/// primir traces a program with what its labels say, so there they are facts.
bool WasTracedByPrimir(std::string_view model) {
  for (FieldReader reader(model); const Field *field = reader.Next();) {
    if (field->number() == proto::Model::kProducerNameFieldNumber) {
      return field->raw().substr(2) == "primir";  // After its tag and its length, whatever its wire type.
    }
  }
  return false;
}

/// A list of sizes whose values cannot be used is a likely cause of lost shapes, and one that the user can remove.
void NoteUnknownSizeList(const ImportedGraph &graph, compiler::Report &report) {
  for (const ParameterPtr &weight : graph.weights) {
    const auto &values = *weight->default_param()->as<tensor::Tensor>();
    const auto *type = weight->abstract()->as<abstract::AbstractTensor>();
    if (values.data_type() != kNumberTypeInt64 || !abstract::TracksContents(kNumberTypeInt64, values.ElementsNum()) ||
        type == nullptr || type->contents() != nullptr) {
      continue;
    }
    std::string reason = "it is also listed as an input, so a caller may replace them";
    try {
      (void)values.data_c();
    } catch (const FileError &error) {
      reason = error.what();
    }
    return report.diagnostics.push_back({compiler::Diagnostic::Kind::kWarning,
                                         fmt::format("{}: its values are unknown, and shapes may depend on them\n{}",
                                                     compiler::NodeTitle("initializer", weight->name()), reason),
                                         weight->name()});
  }
}

/// The graph's report, put in terms of the file's own inputs, outputs and nodes.
compiler::Report Check(const ImportedModel &model) {
  const ImportedGraph &main = model.main;
  compiler::Report report = compiler::CheckGraph(main.graph, model.input_types->context());
  report.diagnostics.insert(report.diagnostics.begin(), model.diagnostics.begin(), model.diagnostics.end());
  report.inputs = model.inputs;
  report.outputs.clear();
  for (const proto::ValueInfo &output : main.outputs) {
    const auto found = main.by_name.find(output.name());
    const AbstractBasePtr type = found != main.by_name.end() ? main.values[found->second].node->abstract() : nullptr;
    report.outputs.push_back({output.name(), type != nullptr ? type : abstract::AbstractTensor::Unknown()});
  }
  report.coverage = {.nodes = main.node_count};
  for (const ImportedGraph::Value &value : main.values) {
    if (value.producer) report.coverage.Count(value.node->abstract());
  }
  if (report.ok() && report.coverage.inexact_values + report.coverage.unknown_values > 0)
    NoteUnknownSizeList(main, report);
  if (report.ok()) compiler::WarnOfDepartures(compiler::PoolWindowsOf(*main.graph), report.diagnostics);
  CheckClaims(model, report);
  return report;
}

void AddSourceLines(const formats::SharedBytes &file, compiler::Report &report) {
  const auto lines = ReadSourceLines(file);
  for (auto &[kind, message, where] : report.diagnostics) {
    const auto found = lines.find(where);
    if (found != lines.end()) message.insert(std::min(message.find('\n'), message.size()), "\nat " + found->second);
  }
}

enum class Reach : uint8_t { kThere, kElsewhere, kAbsent };

/// Whether a copy of the model at `path` would find the external weights that `source` does.
Reach ReachOfWeights(const Source &source, const std::filesystem::path &path) {
  namespace fs = std::filesystem;
  const auto locate = [](const fs::path &location, const Source &model) {
    try {
      return formats::ExternalData{.location = location}.Locate(model);
    } catch (const FileError &) {
      return fs::path();
    }
  };
  std::error_code error;
  const bool is_file = fs::is_regular_file(path, error) || !fs::exists(path, error);
  const Source copy{.path = fs::absolute(formats::FollowLinks(path), error)};
  Reach reach = Reach::kThere;
  for (const fs::path &location : ExternalFilesOf(source.bytes.view)) {
    const fs::path weights = locate(location, source);
    if (fs::equivalent(weights, locate(location, copy), error)) continue;
    if (!is_file || !fs::exists(weights, error)) return Reach::kAbsent;
    reach = Reach::kElsewhere;
  }
  return reach;
}

void CollectNames(const ImportedGraph &graph, absl::flat_hash_map<const AnfNode *, std::string_view> &names) {
  for (const ImportedGraph::Value &value : graph.values) names.try_emplace(value.node.get(), value.name);
  for (const auto &[start, subgraph] : graph.subgraphs) CollectNames(*subgraph, names);
  for (const std::unique_ptr<ImportedGraph> &call : graph.calls) CollectNames(*call, names);
}

/// Both branches of an If may use a name, and one that cannot run has no types.
AnfNodePtr FindTyped(const ImportedGraph &graph, std::string_view name) {
  if (const auto found = graph.by_name.find(name); found != graph.by_name.end()) {
    const AnfNodePtr &node = graph.values[found->second].node;
    if (node != nullptr && node->abstract() != nullptr) return node;
  }
  for (const auto &[start, subgraph] : graph.subgraphs) {
    if (AnfNodePtr node = FindTyped(*subgraph, name)) return node;
  }
  return nullptr;
}

}  // namespace

struct Model::State {
  State(Source from, const LoadOptions &options, std::string_view label)
      : source(std::make_shared<Source>(std::move(from))),
        imported(ImportOrExplain(source, options, label)),
        report(Check(imported)) {
    // An invented name must not be one that stays in the file, and which ones stay is known only now. Avoiding all of
    // the file's names from the start would rename the invented ones each time that a model is annotated.
    const std::vector<std::string> standing = NamesInStandingClaims(imported.main);
    bool clash = false;
    for (const std::string &name : standing) {
      const std::optional<Dim> symbol = report.context->FindSymbol(name);
      clash |= symbol && symbol->depends_on_data();
      report.context->Reserve(name);
    }
    if (clash) {
      imported = Import(source, options, standing);
      report = Check(imported);
    }
    data_sizes = FindDataSizes(imported);
    if (!data_sizes.empty()) {
      imported = Import(source, options, clash ? standing : std::vector<std::string>());
      RequireDataSizes(imported.main, data_sizes);
      report = Check(imported);
    }
    if (report.ok() && options.inputs.empty() && !WasTracedByPrimir(source->bytes.view)) TakeLabelsAsHints(options);
    if (!report.ok()) AddSourceLines(source->bytes, report);
    source->bytes.CheckUnchanged();
  }

  void TakeLabelsAsHints(LoadOptions options) {
    imported.main.graph->set_attr(compiler::kLabelsAreHints, MakeValue(true));
    options.reads_labels = false;
    const size_t earlier = report.diagnostics.size();
    WarnOfNarrowLabels(*imported.main.graph, report, [&] {
      const ImportedModel unlabelled = Import(source, options, {});
      return std::pair(unlabelled.main.graph, Check(unlabelled));
    });
    has_narrow_labels = report.diagnostics.size() != earlier;
  }

  /// Names and nodes are views of these bytes.
  const formats::SharedBytes &Bytes() const {
    source->bytes.CheckUnchanged();
    return source->bytes;
  }

  /// Other runtimes would trust such a type, and not test it.
  void RefuseToStateDataSizes() const {
    if (data_sizes.empty()) return;
    throw UsageError(
      fmt::format("an ONNX file cannot promise {}, since the data decides that size", data_sizes.front().binding));
  }

  Rope Annotation() const {
    RefuseToStateDataSizes();
    // Stated requirements name the sizes as the inputs do.
    const bool renames = std::ranges::any_of(imported.input_types->inputs(), &InputTypes::Input::differs_from_file) &&
                         std::ranges::any_of(ReadModel(Bytes().view).metadata, StatesRequirements);
    return Annotate(Bytes().view, imported, Labels::kOfUnknownSizes,
                    renames ? std::optional(MetadataFor(report, *imported.input_types)) : std::nullopt);
  }

  SourcePtr source;
  ImportedModel imported;
  compiler::Report report;
  std::vector<DataSize> data_sizes;
  /// The requirements then follow from a label, and a file that stated them would refuse what its graph takes.
  bool has_narrow_labels = false;
};

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model &&other) noexcept = default;
Model &Model::operator=(Model &&other) noexcept = default;
Model::~Model() = default;

Model Model::Load(const std::filesystem::path &path, const LoadOptions &options) {
  Source source{formats::MapFile(path), std::filesystem::absolute(path)};
  return Model(std::make_unique<State>(std::move(source), options, fmt::format("'{}'", Escaped(path.string()))));
}

Model Model::Parse(formats::SharedBytes bytes, const LoadOptions &options) {
  return Model(std::make_unique<State>(Source{std::move(bytes)}, options, "the data"));
}

const FuncGraphPtr &Model::graph() const { return state_->imported.main.graph; }

const compiler::Report &Model::report() const { return state_->report; }

bool Model::has_external_data() const { return state_->imported.has_external_data; }

std::string Model::Spell(Dim size) const { return state_->imported.input_types->Spell(size); }

AnfNodePtr Model::Find(std::string_view name) const {
  state_->source->bytes.CheckUnchanged();
  const ImportedGraph &main = state_->imported.main;
  const auto found = main.by_name.find(name);
  return found != main.by_name.end() ? main.values[found->second].node : FindTyped(main, name);
}

std::map<std::string, std::string, std::less<>> Model::SourceLines() const { return ReadSourceLines(state_->Bytes()); }

std::map<std::string, std::string, std::less<>> Model::ModuleScopes() const {
  return ReadModuleScopes(state_->Bytes());
}

std::string Model::Dump() const {
  state_->source->bytes.CheckUnchanged();
  absl::flat_hash_map<const AnfNode *, std::string_view> names;
  CollectNames(state_->imported.main, names);
  return DumpIR(graph(), [&](const AnfNode &node) { return std::string(names[&node]); });
}

std::string Model::Annotated() const { return Joined(state_->Annotation(), *state_->source); }

void Model::WriteAnnotated(absl::FunctionRef<char *(size_t)> room) const {
  const Rope rope = state_->Annotation();
  Join(rope, *state_->source, room(rope.size()));
}

bool Model::SaveAnnotated(const std::filesystem::path &path) const {
  const Rope rope = state_->Annotation();
  const Reach reach = has_external_data() ? ReachOfWeights(*state_->source, path) : Reach::kThere;
  if (reach == Reach::kElsewhere) {
    SaveWithOwnWeights(SourceOf(rope, *state_->source), {}, path, {.external_weights = true});
    return true;
  }
  formats::OutputFile file(path);
  for (const std::string_view piece : rope.pieces()) file.Write(piece);
  state_->source->bytes.CheckUnchanged();
  file.Commit();
  return reach != Reach::kAbsent;
}

void Model::Save(const std::filesystem::path &path, const formats::SaveOptions &options,
                 std::optional<int64_t> opset) const {
  report().ThrowIfFaulty();
  state_->RefuseToStateDataSizes();
  const ImportedModel &imported = state_->imported;
  const std::string_view bytes = state_->Bytes().view;
  if (opset && (*opset >= kOldestOpset || opset != ReadModel(bytes).opsets[""])) {
    Original original(bytes, imported);
    return SaveConverted(graph(), report(), path, options, *opset, &original);
  }
  NewWeights changed;
  for (const ParameterPtr &weight : imported.main.weights) {
    const auto values = weight->default_param()->cast<tensor::TensorPtr>();
    if (values->version() != 0) changed.emplace(weight->name(), values);
  }
  const Rope rope =
    Annotate(bytes, imported, Labels::kAll,
             state_->has_narrow_labels ? std::nullopt : std::optional(MetadataFor(report(), *imported.input_types)));
  SaveWithOwnWeights(SourceOf(rope, *state_->source), changed, path, options);
}

}  // namespace mindspore::onnx
