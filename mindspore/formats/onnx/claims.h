#pragma once

#include "formats/onnx/importer.h"

namespace mindspore::onnx {

/// Compares the types that the file declares with the inferred ones, and adds to the report's diagnostics. A
/// contradicted dtype of an output or of an input with a default is an error, and any other contradiction a warning.
void CheckClaims(const ImportedModel &model, compiler::Report &report);

/// The size names in those declared types that stay in the file, since nothing was inferred to replace them.
std::vector<std::string> NamesInStandingClaims(const ImportedGraph &graph);

}  // namespace mindspore::onnx
