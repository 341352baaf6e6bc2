#pragma once

#include "formats/onnx/original.h"
#include "formats/onnx/save.h"

namespace mindspore::onnx {

/// `Save`. With an `original`, the file keeps what that one says beside its computation.
void SaveConverted(const FuncGraphPtr &graph, const compiler::Report &report, const std::filesystem::path &path,
                   const formats::SaveOptions &options, int64_t opset, Original *original);

}  // namespace mindspore::onnx
