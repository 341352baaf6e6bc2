#pragma once

#include <filesystem>
#include <string>

#include "compiler/report.h"
#include "formats/onnx/load_options.h"
#include "ir/func_graph.h"

namespace mindspore::mindir {

using onnx::InputSpec;
using onnx::LoadOptions;

/// A checked MindIR model. Its weights are not read, and those in other files need not be there.
///
/// Loading throws FileError for what is not a model and UsageError for options that do not fit it. A faulty model
/// loads, and its report says what is wrong.
class Model {
 public:
  static Model Load(const std::filesystem::path &path, const LoadOptions &options = {});

  const FuncGraphPtr &graph() const { return graph_; }
  const compiler::Report &report() const { return report_; }

  /// A size as a report spells it.
  static std::string Spell(Dim size) { return size.ToString(); }
  /// The graph as text.
  std::string Dump() const;

 private:
  Model(FuncGraphPtr graph, compiler::Report report) : graph_(std::move(graph)), report_(std::move(report)) {}

  FuncGraphPtr graph_;
  compiler::Report report_;
};

}  // namespace mindspore::mindir
