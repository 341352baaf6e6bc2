#pragma once

#include "kernels/registry.h"
#include "runtime/cpu/gate_products.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// The stored weights of a recurrent layer, in one of two forms.
struct RecurrentWeights {
  explicit RecurrentWeights(const fused::Recurrence &recurrence);

  /// For the input, the state, and the state of a GRU that has passed its reset gate.
  std::vector<std::unique_ptr<PackedGates>> floats;
  /// For the input and the state, with a matrix for each direction.
  std::array<std::vector<std::shared_ptr<PackedIntegers>>, 2> integers;
};

kernels::KernelDef RecurrentKernel(std::shared_ptr<RecurrentWeights> weights, std::shared_ptr<const ops::BoundOp> op);

}  // namespace mindspore::runtime
