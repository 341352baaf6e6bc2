#pragma once

#include "formats/onnx/importer.h"

namespace mindspore::onnx {

/// The encoded model `original` with the inferred type on every value. All other bytes stay as they are.
Rope Annotate(std::string_view original, const ImportedModel &model);

}  // namespace mindspore::onnx
