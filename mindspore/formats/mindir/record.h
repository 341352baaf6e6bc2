#pragma once

// The graph exactly as primir has it, in fields of the file that MindSpore does not know. record.proto has the format.

#include <string>

#include "compiler/report.h"
#include "formats/onnx/load_options.h"
#include "ir/func_graph.h"

namespace mindspore::mindir {

class ModelFile;
class ParameterTable;

/// The newest version that can be read.
constexpr int64_t kRecordVersion = 2;
constexpr int64_t kFirstVersionWithStrings = 2;
/// How deep values and graphs may lie within each other. It bounds every recursion over a graph that was read.
constexpr size_t kMaxRecordDepth = 128;

struct WrittenRecord {
  std::string bytes;
  /// The oldest that can hold the graph, so that as many releases as possible read the file.
  int64_t version;
};

/// Adds the weights and the large constants to `parameters`. Throws ValueError for what no file can hold.
WrittenRecord WriteRecord(const FuncGraphPtr &graph, const compiler::Report &report, ParameterTable &parameters);

struct RecordedModel {
  FuncGraphPtr graph;
  compiler::Report report;
};

/// False too if MindSpore's graph has been edited since the record was written.
bool HasRecord(const ModelFile &file);

/// Reads and checks the graph. Throws FileError for a record that is malformed or too new, and UsageError for options
/// that do not fit it.
RecordedModel ReadRecord(const ModelFile &file, const onnx::LoadOptions &options);

}  // namespace mindspore::mindir
