#pragma once

#include "runtime/cuda/arguments.h"
#include "runtime/cuda/plan_cache.h"

namespace mindspore::runtime::cuda {

/// Convolutions by cuDNN, with kernels that give the same sums on each run and round no more than their dtypes do.
class Dnn {
 public:
  /// That of the thread's queue. Throws UsageError if the library is missing.
  static Dnn &Get();

  /// The array that is computed from the other two.
  enum class Role : uint8_t { kImage, kWeight, kWindows };

  struct Convolution {
    /// By role. They are channels-last and not empty, with 1 to 3 spatial axes.
    std::array<Array, 3> arrays;
    /// The same on both sides.
    Extents pads;
    Extents strides;
    Extents dilations;
  };
  void Compute(const Call &call, Role result, Convolution convolution);

  Dnn();

 private:
  struct Plan;

  std::shared_ptr<cudnnContext> handle_;
  PlanCache<Plan> plans_;
  int64_t plan_count_ = 0;
};

}  // namespace mindspore::runtime::cuda
