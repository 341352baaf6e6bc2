#pragma once

#include <filesystem>

#include "formats/onnx/writer/model.h"
#include "formats/save_options.h"

namespace mindspore::onnx::writer {

/// Drops what no output needs, names the rest and writes it. Throws FileError.
void Write(Model model, const std::filesystem::path &path, const formats::SaveOptions &options);

}  // namespace mindspore::onnx::writer
