#pragma once

// Keeps the types that a file declares true. Each function needs the graphs' inferred types.

#include "formats/onnx/simplify/document.h"

namespace mindspore::onnx::simplify {

/// What becomes of a declared number where inference gives none.
enum class Numbers : uint8_t { kStay, kUnlessProved };

/// Writes the dtype, the rank and the sizes that are numbers over a declaration. Its labels for other sizes stay.
void Restate(proto::ValueInfo &info, const Type &type, Numbers numbers);

/// For inputs that take less than before: states what has become a number in the main graph.
void StateFixedSizes(Graph &main);

/// For inputs of other types: nothing stays declared that may hold only for the former ones.
void RestateAll(Document &document);

/// Corrects each declaration that is wrong. Other tools may not have seen that before the sizes were constants.
void MendFalseDeclarations(Document &document);

/// Makes the numbers, or the labels, of a declared type unknown.
void ClearDims(proto::Type &type, proto::Dimension::ValueCase kind);

}  // namespace mindspore::onnx::simplify
