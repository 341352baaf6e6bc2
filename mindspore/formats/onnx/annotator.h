#pragma once

#include "formats/onnx/restater.h"
#include "formats/onnx/stated_requirements.h"

namespace mindspore::onnx {

/// The encoded model `original` with the inferred type on every value. Any `requirements` replace those
/// that it states. All other bytes stay as they are.
Rope Annotate(std::string_view original, const ImportedModel &model, Labels kept,
              const std::optional<Metadata> &requirements);

}  // namespace mindspore::onnx
