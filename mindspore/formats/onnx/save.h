#pragma once

#include <cstdint>
#include <filesystem>

#include "compiler/report.h"
#include "formats/save_options.h"
#include "ir/func_graph.h"

namespace mindspore::onnx {

constexpr int64_t kDefaultOpset = 18;

/// Writes a checked graph as an ONNX model, at an opset from 17 on. `report` names the inputs and the outputs, and its
/// requirements go into the metadata.
///
/// Throws ValueError or TypeError for a graph that is faulty or that ONNX cannot express, UsageError for another opset,
/// and FileError. Whatever was at `path` is then as it was.
void Save(const FuncGraphPtr &graph, const compiler::Report &report, const std::filesystem::path &path,
          const formats::SaveOptions &options = {}, int64_t opset = kDefaultOpset);

}  // namespace mindspore::onnx
