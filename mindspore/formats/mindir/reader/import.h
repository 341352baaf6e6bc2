#pragma once

#include <utility>

#include "compiler/report.h"
#include "formats/mindir/model_file.h"
#include "formats/onnx/load_options.h"
#include "ir/func_graph.h"

namespace mindspore::mindir::reader {

/// MindSpore's graph in a file as one of ours, and its check.
std::pair<FuncGraphPtr, compiler::Report> Import(const ModelFile &file, const onnx::LoadOptions &options);

}  // namespace mindspore::mindir::reader
