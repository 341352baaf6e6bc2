#pragma once

#include "runtime/cuda/arguments.h"
#include "runtime/cuda/plan_cache.h"

namespace mindspore::runtime::cuda {

/// Products of matrices by cuBLASLt. They are summed in float32, and never in TF32.
class Blas {
 public:
  /// That of the thread's queue. Throws UsageError if the library is missing.
  static Blas &Get();

  /// Whether an array `[count, rows, columns]` can be an operand. A result needs its rows contiguous too.
  static bool Takes(const Array &matrices, bool as_result = false);

  struct Product {
    /// Of rank 3 and not empty.
    Array left;
    Array right;
    /// Of their dtype, or of float32 if there is no bias.
    Array result;
    /// Contiguous, with an element for each column.
    std::optional<Array> bias;
    /// Laid out like the result.
    std::optional<Array> addend;
  };
  /// False, and nothing is done, if the library has no kernel with this bias and this addend.
  bool Multiply(const Call &call, const Product &product);

  Blas();

 private:
  struct Plan;

  std::shared_ptr<cublasLtContext> handle_;
  PlanCache<Plan> plans_;
};

}  // namespace mindspore::runtime::cuda
