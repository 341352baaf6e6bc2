#pragma once

#include "formats/onnx/simplify/document.h"
#include "symbolic/context.h"
#include "symbolic/facts.h"

namespace mindspore::onnx::simplify {

/// What holds for the sizes of every run that succeeds.
struct Analysis {
  /// Owns the formulas in the graphs' types.
  compiler::Report report;
  symbolic::Facts facts;
};

/// Checks the model without assumptions, and fills in the types of its graphs. Unless `trust_labels`, each dynamic axis
/// of each input is a size of its own. A function gets the types that hold for all its calls. Throws for a faulty
/// model.
Analysis Analyse(Document &document, bool trust_labels);

/// Call this for each body before its analysis goes, and before the next.
void ForgetTypes(Graph &body);

}  // namespace mindspore::onnx::simplify
