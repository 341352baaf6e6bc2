#pragma once

// ONNX allows many dtypes that ONNX Runtime has no kernel for. A model that is to run computes in another there,
// but never in one that loses range or precision.

#include <optional>
#include <string_view>

#include "ir/dtype/type_id.h"

namespace mindspore::onnx::writer {

/// The dtypes that ONNX Runtime computes an operator in on the CPU. Nothing for one that takes all.
std::optional<TypeSet> RunningDTypes(std::string_view op_type);
/// Also true where the runtime converts by itself, and for the exotic dtypes that no conversion would help.
bool Runs(TypeSet running, TypeId dtype);

/// The narrowest of `usable` that holds every value of `dtype`.
std::optional<TypeId> ExactCarrier(TypeId dtype, TypeSet usable);
/// Failing that, int64 for uint64 where the operator gives the same bits for both.
std::optional<TypeId> BitCarrier(std::string_view op_type, TypeId dtype);

}  // namespace mindspore::onnx::writer
