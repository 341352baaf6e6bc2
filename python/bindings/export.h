#pragma once

#include <pybind11/pybind11.h>

#include "formats/onnx/model.h"

namespace mindspore {

/// Adds `save_onnx` and `save_mindir`. The classes of the checked models must be bound before it is called.
using Progress = decltype(formats::SaveOptions::progress);

void SaveOnnxModel(const onnx::Model &model, const std::filesystem::path &path, std::optional<int64_t> opset,
                   bool external, const Progress &progress);

void BindExport(pybind11::module_ &module);

}  // namespace mindspore
