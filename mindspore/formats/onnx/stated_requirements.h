#pragma once

// ONNX has no operator that demands something of sizes, so a model's requirements travel in its metadata: one to a
// line, as the condition, the op that demands it and that op's place, with tabs between them.

#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/importer.h"

namespace mindspore::onnx {

constexpr std::string_view kRequirementsKey = "primir.requires";
/// The symbols that are no size of an input by themselves, such as the `n` of `2*n`, with spaces between them. A reader
/// would take such a formula for a name.
constexpr std::string_view kSymbolsKey = "primir.symbols";

using Metadata = std::vector<std::pair<std::string, std::string>>;

/// The entries of the metadata for a model with this report.
Metadata MetadataFor(const compiler::Report &report);
/// The same for a file that names its sizes itself. What it demands of a size whose name cannot stand in a formula is
/// left to its graph.
Metadata MetadataFor(compiler::Report report, const InputTypes &sizes);

void AddMetadata(Rope &model, const Metadata &metadata);

/// Whether an encoded entry has one of these keys.
bool StatesRequirements(std::string_view entry);

std::vector<std::string> StatedSymbols(const ModelView &file);

/// Adds a `Require` node to the main graph for each line, and a warning if some make no sense. The nodes read the sizes
/// from the inputs that `declared` names them in, so they hold whatever types the caller has given to those.
void RestoreRequirements(const ModelView &file, const std::vector<proto::ValueInfo> &declared, ImportedModel &model);

}  // namespace mindspore::onnx
