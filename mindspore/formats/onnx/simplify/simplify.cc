#include "formats/onnx/simplify/simplify.h"

#include "formats/foreign_file.h"
#include "formats/onnx/operator_mapper.h"
#include "formats/onnx/simplify/analysis.h"
#include "formats/onnx/simplify/declarations.h"
#include "formats/onnx/simplify/encoding.h"
#include "formats/onnx/simplify/interface.h"
#include "formats/onnx/simplify/passes.h"
#include "formats/onnx/weight_mover.h"
#include "formats/output_file.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace simplify {
namespace {

using Pass = void (*)(Editor &);

struct NamedPass {
  std::string_view name;
  Pass run;
};
constexpr auto kPasses = std::to_array<NamedPass>({{"branches", TakeBranches},
                                                   {"constants", FoldConstants},
                                                   {"no-ops", DropNoOps},
                                                   {"operands", FixOperands},
                                                   {"repeats", MergeRepeats},
                                                   {"movement", MergeMovements},
                                                   {"convolutions", FoldIntoConvolutions},
                                                   {"operators", RecogniseOperators},
                                                   {"sizes", RebuildSizes}});

/// Each round leaves a valid model, so stopping early costs only nodes.
constexpr int kMaxRounds = 64;

constexpr int64_t kFirstOpsetWithUnequalBranches = 11;

bool GiveOtherShapes(const Graph &first, const Graph &second, size_t output) {
  const auto a = first.types.find(first.outputs[output].name());
  const auto b = second.types.find(second.outputs[output].name());
  if (a == first.types.end() || b == second.types.end() || !a->second.dims || !b->second.dims) return false;
  return !std::ranges::equal(*a->second.dims, *b->second.dims,
                             [](Dim x, Dim y) { return x == y || !x.is_static() || !y.is_static(); });
}

/// Early opsets forbid branches that give different shapes, and such a model loads only while its runtime cannot tell.
bool HidesUnequalBranches(Document &document) {
  bool found = false;
  ForEachGraph(document, [&](Graph &graph) {
    if (graph.opset >= kFirstOpsetWithUnequalBranches) return;
    for (const Node &node : graph.nodes) {
      const std::vector<Graph *> branches = node.Subgraphs();
      if (!node.Is("If") || branches.size() != 2) continue;
      for (size_t i = 0; i < std::min(branches[0]->outputs.size(), branches[1]->outputs.size()); ++i) {
        found |= GiveOtherShapes(*branches[0], *branches[1], i);
      }
    }
  });
  return found;
}

class Driver {
 public:
  Driver(Document &document, const SimplifyOptions &options)
      : document_(document), options_(options), kept_(options.keep.begin(), options.keep.end()) {}

  void Run() {
    CheckOptions();
    const LoadOptions &given = options_.types;
    const bool retypes = !given.inputs.empty() || !given.dims.empty() || !given.values.empty();
    FixInputs(document_, given.values);
    if (retypes) RetypeInputs(document_, given);
    if (!options_.inputs.empty() || !options_.outputs.empty()) CutOut();
    // What a dead node requires is not required of the model.
    ApplyEverywhere(CleanUp);
    // The passes rely on every node having the operands of its operator.
    Reanalyse();
    if (MayInterpret()) {
      Settle();
      MendFalseDeclarations(document_);
    }
    if (!given.inputs.empty()) RestateAll(document_);
    if (retypes) StateFixedSizes(document_.main);
    for (Graph *body : document_.Bodies()) ForgetTypes(*body);
  }

 private:
  bool Skips(std::string_view pass) const { return std::ranges::count(options_.skip, pass) != 0; }

  void CheckOptions() const {
    const std::vector<std::string> names = Simplified::PassNames();
    for (const std::string &name : options_.skip) {
      if (std::ranges::count(names, name) != 0) continue;
      throw UsageError(
        fmt::format("there is no pass called '{}'; the passes are: {}", Escaped(name), JoinText(names, ", ", Escaped)));
    }
    for (const std::string &name : options_.keep) {
      if (!document_.definitions.contains(name)) {
        throw UsageError(fmt::format("the model has no value called '{}' to keep", Escaped(name)));
      }
    }
    for (FieldReader reader(document_.source->bytes.view); const Field *field = reader.Next();) {
      if (field->number() == proto::Model::kTrainingInfoFieldNumber) {
        throw UsageError("a model with training_info cannot be simplified, since training changes its weights");
      }
    }
  }

  void CutOut() {
    Cut cut(document_, options_.inputs, options_.outputs);
    ApplyEverywhere(CleanUp);
    Reanalyse();
    cut.Finish();
    ApplyEverywhere(CleanUp);
    DropUnusedInputs(document_.main);
    DropStrayRequirements(document_);
  }

  /// In a later opset than the tables know, an operator may mean something else.
  bool MayInterpret() const {
    const auto is_known = [](const Graph &function) { return NewerOpsetWarnings({{"", function.opset}}).empty(); };
    return NewerOpsetWarnings(document_.view.opsets).empty() && std::ranges::all_of(document_.functions, is_known) &&
           !HidesUnequalBranches(document_);
  }

  void Reanalyse() {
    for (Graph *body : document_.Bodies()) ForgetTypes(*body);
    analysis_.facts = {};
    analysis_ = Analyse(document_, options_.trust_labels);
  }

  /// Checking takes most of the time, so it is repeated only when its last findings are used up.
  void Settle() {
    bool is_current = true;
    for (int round = 0; round < kMaxRounds; ++round) {
      if (Round()) {
        is_current = false;
      } else if (std::exchange(is_current, true)) {
        return;
      } else {
        Reanalyse();
      }
    }
  }

  bool Round() {
    bool changed = false;
    for (const auto &[name, run] : kPasses) {
      // Sizes are rebuilt only for the nodes that will stay.
      if (Skips(name) || (run == RebuildSizes && changed)) continue;
      const bool acted = ApplyEverywhere(run);
      // A pass that changes nothing may still have made constants.
      if (acted || run == RebuildSizes) ApplyEverywhere(CleanUp);
      changed |= acted;
    }
    return changed;
  }

  bool ApplyEverywhere(Pass pass) {
    bool changed = false;
    for (Graph *body : document_.Bodies()) changed |= Apply(pass, *body);
    return changed;
  }

  /// Inner graphs go first, so that what they no longer use is free outside.
  bool Apply(Pass pass, Graph &graph, const Editor *outer = nullptr) {
    // In a faulty branch, a constant could also show the fault to a runtime, which would then refuse the whole file.
    if (!graph.is_checked && pass != CleanUp && pass != MergeRepeats) return false;
    bool changed = false;
    std::optional<Editor> editor;
    const auto open = [&] { editor.emplace(document_, graph, outer, kept_, analysis_.facts); };
    open();
    for (const Node &node : graph.nodes) {
      if (!node.IsControlFlow()) continue;
      for (Graph *inner : node.Subgraphs()) changed |= Apply(pass, *inner, &*editor);
    }
    if (changed) open();
    pass(*editor);
    return changed || editor->changed();
  }

  Document &document_;
  const SimplifyOptions &options_;
  NameSet kept_;
  Analysis analysis_;
};

Census Count(Document &document, size_t own_bytes) {
  Census census{.bytes = own_bytes};
  ForEachGraph(document, [&](Graph &graph) {
    for (const Node &node : graph.nodes) {
      if (!node.is_standard || node.op != "Constant") ++census.operators[node.op];
    }
    for (const auto &[name, weight] : graph.weights) census.bytes += weight.is_external ? weight.values->Size() : 0;
  });
  return census;
}

std::shared_ptr<Document> ReadOrExplain(Source from, std::string_view label) {
  const auto source = std::make_shared<Source>(std::move(from));
  try {
    return std::make_shared<Document>(ReadDocument(source));
  } catch (const Malformed &error) {
    source->bytes.CheckUnchanged();
    const std::string_view reason = formats::DescribeForeignFile(source->bytes.view).value_or(error.what());
    throw FileError(fmt::format("cannot read {} as an ONNX model: {}", label, reason));
  }
}

Rope EncodeWithinLimit(const Document &document, NewWeights *left_out = nullptr) {
  document.source->bytes.CheckUnchanged();
  Rope rope = Encode(document, left_out);
  if (rope.size() > kMaxMessageSize) {
    throw FileError("the simplified model is above the format's limit of 2 GiB; save its weights as external data");
  }
  return rope;
}

}  // namespace
}  // namespace simplify

Simplified::Simplified(std::shared_ptr<simplify::Document> document, const SimplifyOptions &options)
    : document_(std::move(document)), before_(simplify::Count(*document_, document_->source->bytes.view.size())) {
  simplify::Driver(*document_, options).Run();
  after_ = simplify::Count(*document_, simplify::EncodeWithinLimit(*document_).size());
}

Simplified Simplified::Load(const std::filesystem::path &path, const SimplifyOptions &options) {
  Source source{formats::MapFile(path), std::filesystem::absolute(path)};
  return {simplify::ReadOrExplain(std::move(source), fmt::format("'{}'", Escaped(path.string()))), options};
}

Simplified Simplified::Parse(formats::SharedBytes bytes, const SimplifyOptions &options) {
  return {simplify::ReadOrExplain(Source{std::move(bytes)}, "the data"), options};
}

std::vector<std::string> Simplified::PassNames() {
  std::vector<std::string> names(simplify::kPasses.size());
  std::ranges::transform(simplify::kPasses, names.begin(), &simplify::NamedPass::name);
  return names;
}

std::string Simplified::Encoded() const { return simplify::Joined(simplify::EncodeWithinLimit(*document_)); }

bool Simplified::Save(const std::filesystem::path &path) const {
  namespace fs = std::filesystem;
  const Source &source = *document_->source;
  std::error_code error;
  const Source copy{.path = fs::absolute(formats::FollowLinks(path), error)};
  const auto locate = [](const fs::path &location, const Source &model) {
    try {
      return formats::ExternalData{.location = location}.Locate(model);
    } catch (const FileError &) {
      return fs::path();
    }
  };
  bool is_reached = true;
  bool is_present = true;
  for (const fs::path &location : ExternalFilesOf(source.bytes.view)) {
    const fs::path weights = locate(location, source);
    if (fs::equivalent(weights, path, error)) throw UsageError("the output would replace the model's weights");
    const fs::path sought = locate(location, copy);
    is_reached &= (!weights.empty() && weights == sought) || fs::equivalent(weights, sought, error);
    is_present &= fs::exists(weights, error);
  }
  // New weights go where the others are, and those that they replace should not stay behind.
  bool has_new_weights = false;
  simplify::ForEachGraph(document_->main, [&](simplify::Graph &graph) {
    for (const auto &[name, weight] : graph.weights) {
      has_new_weights |= weight.encoded.empty() && !StaysInModel(*weight.values);
    }
  });
  if (is_present && (!is_reached || (has_new_weights && document_->external_bytes != 0))) {
    NewWeights new_weights;
    const SourcePtr model = simplify::AsSource(simplify::EncodeWithinLimit(*document_, &new_weights), *document_);
    SaveWithOwnWeights(model, new_weights, path, {.external_weights = true});
    return true;
  }
  constexpr size_t kChunk = 1 << 20;
  const Rope rope = simplify::EncodeWithinLimit(*document_);
  const std::string_view whole = source.bytes.view;
  formats::OutputFile file(path);
  for (const std::string_view piece : rope.pieces()) {
    const bool is_mapped = !std::less()(piece.data(), whole.data()) && std::less()(piece.data(), whole.end());
    for (size_t start = 0; start < piece.size(); start += kChunk) {
      const std::string_view part = piece.substr(start, kChunk);
      file.Write(is_mapped ? std::string_view(source.bytes.CopyOf(part)) : part);
    }
  }
  source.bytes.CheckUnchanged();
  file.Commit();
  return is_reached;
}

}  // namespace mindspore::onnx
