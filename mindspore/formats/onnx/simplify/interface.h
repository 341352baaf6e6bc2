#pragma once

// The changes to a model's inputs and outputs that the caller asks for.

#include "formats/onnx/simplify/document.h"

namespace mindspore::onnx::simplify {

/// Throws UsageError for options that do not fit the model.
void RetypeInputs(Document &document, const LoadOptions &options);

/// Makes these values of the main graph, which must have its types, inputs and outputs. Throws UsageError.
void Cut(Document &document, const Names &inputs, const Names &outputs);

void DropUnusedInputs(Graph &graph);

/// States the sizes of the outputs that have become numbers.
void StateFixedSizes(Graph &graph);

}  // namespace mindspore::onnx::simplify
