#pragma once

// The changes to a model's inputs and outputs that the caller asks for.

#include "formats/onnx/simplify/document.h"

namespace mindspore::onnx::simplify {

/// Makes these inputs constants. Throws UsageError for a value that does not fit.
void FixInputs(Document &document, std::span<const InputValue> values);

/// Gives the inputs the caller's types and sizes. Throws UsageError for options that do not fit the model, and
/// ValueError for sizes that its metadata rules out.
void RetypeInputs(Document &document, const LoadOptions &options);

/// Leaves in the metadata the requirements that are about the present inputs.
void DropStrayRequirements(Document &document);

/// Cuts a part out of the main graph. Both steps throw UsageError.
class Cut {
 public:
  /// Makes all these values outputs for now, so that nothing behind them is needed or bears on their types.
  Cut(Document &document, const Names &inputs, const Names &outputs);

  /// The graph must have its types by now.
  void Finish();

 private:
  Document &document_;
  const Names &inputs_;
  Names outputs_;
  bool keeps_outputs_;
};

void DropUnusedInputs(Graph &graph);

}  // namespace mindspore::onnx::simplify
