#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "compiler/report.h"
#include "formats/file.h"
#include "formats/onnx/load_options.h"
#include "formats/save_options.h"
#include "ir/func_graph.h"

namespace mindspore::onnx {

/// A checked ONNX model. Its weights are not read, and need not be there.
///
/// Loading throws FileError for what is not a model and UsageError for options that do not fit it. A faulty model
/// loads, and its report says what is wrong. Whatever needs the file again throws FileError if it has been written to
/// since.
class Model {
 public:
  static Model Load(const std::filesystem::path &path, const LoadOptions &options = {});
  static Model Parse(formats::SharedBytes bytes, const LoadOptions &options = {});

  Model(Model &&other) noexcept;
  Model &operator=(Model &&other) noexcept;
  ~Model();

  const FuncGraphPtr &graph() const;
  const compiler::Report &report() const;
  /// Whether some tensors refer to other files, by paths relative to the model's.
  bool has_external_data() const;

  /// A size as the file spells it. That is its formula, unless the file gave it a name that is no identifier.
  std::string Spell(Dim size) const;
  /// The value with this name in the main graph, or else in a sub-graph that can run. Null if there is none.
  AnfNodePtr Find(std::string_view name) const;
  /// The line of the program that made each node, such as `net.py:12: y = f(x)`, where the exporter recorded one.
  std::map<std::string, std::string, std::less<>> SourceLines() const;
  /// The list of PyTorch modules around each node, where the exporter recorded one.
  std::map<std::string, std::string, std::less<>> ModuleScopes() const;
  /// The graph as text, with the file's names for its values.
  std::string Dump() const;

  /// The encoded model with the type of every value stated, and all else unchanged.
  std::string Annotated() const;
  /// The same bytes, into the memory that `room` gives for their count.
  void WriteAnnotated(absl::FunctionRef<char *(size_t)> room) const;
  /// Writes the same to a file, atomically. External weights that cannot be reached from there are copied beside it.
  /// False if that was needed, but they are absent.
  bool SaveAnnotated(const std::filesystem::path &path) const;

  /// Writes the model with its types, its requirements and weights of its own. Its nodes stay as they are unless
  /// an `opset` is given, and its metadata, names and inputs stay in any case. Throws as `onnx::Save`.
  void Save(const std::filesystem::path &path, const formats::SaveOptions &options = {},
            std::optional<int64_t> opset = std::nullopt) const;

 private:
  struct State;

  explicit Model(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace mindspore::onnx
