#pragma once

// All use of oneDNN. It compiles against versions 2.6 and 3.x.

#include <memory>

#include "kernels/environment.h"
#include "kernels/window_geometry.h"

namespace mindspore::runtime {

/// One float32 primitive, with its weights in the layout that it prefers.
///
/// Each `Set` method makes it compute that operation for the arrays' present shapes, or returns false if oneDNN cannot.
/// Images are channels-last, and the left matrix and the product are row-major. Weights may have any strides.
class DnnlOp {
 public:
  enum class Pooling : uint8_t { kMax, kAverage, kAverageWithPadding };

  DnnlOp();
  ~DnnlOp();

  bool SetConvolution(const kernels::Call &call, const kernels::WindowGeometry &geometry, bool transposed);
  bool SetPooling(const kernels::Call &call, const kernels::WindowGeometry &geometry, Pooling kind);
  bool SetMatMul(int64_t rows, const kernels::Array &weights);

  /// Weights that are a view of a tensor are packed once for each of its versions, and others on each run.
  void Run(const kernels::Array &source, const kernels::Array *weights, const kernels::Array *bias,
           const kernels::Array &destination, kernels::Environment &environment) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace mindspore::runtime
