#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/report.h"
#include "formats/onnx/input_types.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/onnx/views.h"
#include "ir/func_graph.h"

namespace mindspore::onnx {

/// From this version of the format on, an initializer that is also an input is only a default.
constexpr int64_t kFirstIrWithDefaults = 4;

/// A graph of the file, and the node that stands for each of its names.
struct ImportedGraph {
  struct Value {
    std::string_view name;
    AnfNodePtr node;
    /// The position of the node that computes it; nothing for an input, an initializer or a value from outside.
    std::optional<uint32_t> producer;
  };

  std::string_view bytes;
  FuncGraphPtr graph;
  size_t node_count = 0;
  std::vector<Value> values;
  absl::flat_hash_map<std::string_view, uint32_t, NameHash> by_name;
  std::vector<ParameterPtr> weights;
  /// Names that are not in the file, or that lie among its weights, whose pages each look-up would bring back.
  std::deque<std::string> weight_names;
  std::vector<proto::ValueInfo> outputs;
  std::vector<proto::ValueInfo> value_infos;
  /// By where their bytes start.
  std::map<const char *, std::unique_ptr<ImportedGraph>> subgraphs;
  /// One graph for each call of a function. Its bytes are the function's.
  std::vector<std::unique_ptr<ImportedGraph>> calls;

  /// The inferred type of a tensor, or null.
  const abstract::AbstractTensor *TypeOf(std::string_view name) const;
};

struct ImportedModel {
  /// Holds the bytes that the names are views of.
  SourcePtr source;
  int64_t ir_version = 0;
  ImportedGraph main;
  std::unique_ptr<InputTypes> input_types;
  /// The inputs that a caller must give.
  std::vector<compiler::NamedType> inputs;
  /// Faults in the structure. The values that they affect are unknown.
  std::vector<compiler::Diagnostic> diagnostics;
  bool has_external_data = false;
};

/// No size is given a name from `reserved`. Throws Malformed for bytes that are no model, and UsageError for options
/// that do not fit it.
ImportedModel Import(const SourcePtr &source, const LoadOptions &options, const std::vector<std::string> &reserved);

}  // namespace mindspore::onnx
