#pragma once

// ONNX allows many dtypes that ONNX Runtime has no kernel for. A model that is to run computes in another there.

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
/// Failing that, float32 for float64, or int64 for uint64 where only the bits matter.
std::optional<TypeId> NearestCarrier(std::string_view op_type, TypeId dtype, TypeSet usable);

}  // namespace mindspore::onnx::writer
