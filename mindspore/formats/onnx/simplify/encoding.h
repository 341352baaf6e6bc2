#pragma once

#include "formats/onnx/simplify/document.h"
#include "formats/onnx/weight_mover.h"

namespace mindspore::onnx::simplify {

/// The model. The rope borrows from the document and its file. Given `left_out`, that gets the large new initializers
/// of the main graph, and the model lacks their data.
Rope Encode(const Document &document, NewWeights *left_out = nullptr);

/// The model for the checker: without large weights, and without claims that a runtime does not enforce. Each graph
/// is named after its position in `graphs`.
Rope EncodeOutline(Document &document, bool with_labels, std::vector<Graph *> &graphs);

/// A model that has only the inputs, their defaults and the metadata.
Rope EncodeInterface(const Document &document);

/// A node without its graphs.
std::string EncodeNode(const Node &node);

std::string Joined(const Rope &rope);
/// Another encoding of the document's model, with the same external files.
SourcePtr AsSource(const Rope &rope, const Document &document);

}  // namespace mindspore::onnx::simplify
