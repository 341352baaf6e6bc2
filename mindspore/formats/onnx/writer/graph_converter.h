#pragma once

#include "compiler/report.h"
#include "formats/onnx/writer/model.h"
#include "ir/func_graph.h"

namespace mindspore::onnx::writer {

/// Converts a graph without calls, whose types come from the check that gave `checked`. The result refers to the
/// graph's nodes. Throws ValueError for the first node that ONNX cannot express.
Model Convert(const FuncGraph &graph, const compiler::Report &checked, const std::vector<compiler::NamedType> &outputs,
              int64_t opset, Original *original);

/// Whether the op gives a graph its structure, so that it needs neither an operator nor a rewrite.
bool IsStructural(std::string_view op);

}  // namespace mindspore::onnx::writer
