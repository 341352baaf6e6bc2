#pragma once

// Declared types that may be sequences, optionals or maps.

#include "abstract/containers.h"
#include "formats/onnx/wire.h"

namespace mindspore::onnx {

struct ImportedGraph;

/// The inferred type of a value that is a container, or null.
const abstract::AbstractContainer *ContainerOf(const ImportedGraph &graph, std::string_view name);

const proto::Type &WithoutOptional(const proto::Type &type);
/// The type of the tensors at the bottom of any containers.
const proto::TensorType &InnerTensor(const proto::Type &type);
/// The type without its shape, such as `float32` or `sequence(float32)`.
std::string KindText(const proto::Type &type);

/// Whether the two differ in their containers or their dtypes.
bool IsOtherKind(const proto::Type &declared, const abstract::AbstractBase &inferred);

/// Writes `type` over `stated`, whose shape stays if no rank is known.
void StateType(proto::Type &stated, const abstract::AbstractBase &type, absl::FunctionRef<std::string(Dim)> spell);

}  // namespace mindspore::onnx
