#pragma once

#include "formats/onnx/simplify/document.h"

namespace mindspore::onnx::simplify {

/// The model. The rope borrows from the document and its file.
Rope Encode(const Document &document);

/// The model for the checker: without large weights, and without claims that a runtime does not enforce. Each graph
/// is named after its position in `graphs`.
Rope EncodeOutline(Document &document, bool with_labels, std::vector<Graph *> &graphs);

/// A node without its graphs.
std::string EncodeNode(const Node &node);

std::string Joined(const Rope &rope);

}  // namespace mindspore::onnx::simplify
