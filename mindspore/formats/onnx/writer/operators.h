#pragma once

// operators.toml, read from the ops to the operators.

#include <optional>
#include <string>

#include "formats/onnx/writer/emitter.h"

namespace mindspore::onnx::writer {

struct OperatorMatch {
  /// Without its outputs.
  std::optional<Node> node;
  /// Why there is no node.
  std::string obstacle;
  /// The dtypes that the operator takes only at later opsets.
  TypeSet excluded;
};

/// The one node that does what `application` does at the emitter's opset, dtypes aside.
OperatorMatch MatchOperator(const Application &application, const Emitter &emitter);

/// Whether some opset from 17 on has an operator for the op.
bool HasOperator(const ops::OpDef &def);

}  // namespace mindspore::onnx::writer
