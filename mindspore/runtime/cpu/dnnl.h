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
  /// What an array is to a primitive.
  enum class Role : uint8_t {
    kSource,
    kWeights,
    kDestination,
    kSourceGradient,
    kWeightsGradient,
    kDestinationGradient,
    kBias,
  };
  using Argument = std::pair<Role, const kernels::Array *>;

  DnnlOp();
  ~DnnlOp();

  bool SetConvolution(const kernels::Call &call, const kernels::WindowGeometry &geometry, bool transposed);
  bool SetMatMul(int64_t rows, const kernels::Array &weights);
  /// For `ConvInputGrad`, or else `ConvWeightGrad` with a row-major result.
  bool SetConvolutionGradient(const kernels::Call &call, const kernels::WindowGeometry &geometry, bool of_weights);
  bool SetAveragePoolingGradient(const kernels::Call &call, const kernels::WindowGeometry &geometry);

  /// Weights that are a view of a tensor are packed once for each of its versions, and others on each run.
  void Run(const kernels::Array &source, const kernels::Array *weights, const kernels::Array *bias,
           const kernels::Array &destination, kernels::Environment &environment) const;
  void Run(std::span<const Argument> arguments, kernels::Environment &environment) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// `product = a @ b` for matrices whose rows or columns are contiguous, with no packed copy kept. False for others.
bool MultiplyLarge(const kernels::Array &a, const kernels::Array &b, const kernels::Array &product);

}  // namespace mindspore::runtime
