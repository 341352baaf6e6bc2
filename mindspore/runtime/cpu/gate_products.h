#pragma once

// The products of a recurrent layer, for each form that its weights take.

#include "kernels/kernel.h"
#include "runtime/cpu/packed_integers.h"
#include "runtime/cpu/panels.h"

namespace mindspore::runtime {

/// Some gates of a weight `[directions, gates*hidden, depth]`.
struct GateColumns {
  int64_t first;
  int64_t count;
};

/// Those of a stored weight, as panels for each direction in turn.
class PackedGates final : public PackedOnce {
 public:
  PackedGates(tensor::TensorPtr weight, GateColumns columns) : weight_(std::move(weight)), columns_(columns) {}

  const float *panels() const { return storage<float>(); }

 private:
  uint64_t Version() const override { return weight_->version(); }
  void Pack(kernels::Splitter splitter) override;

  tensor::TensorPtr weight_;
  GateColumns columns_;
};

/// Lasts for one run.
class GateProduct {
 public:
  /// Contiguous rows of `a`, and where their products go.
  struct Rows {
    const float *a;
    int64_t count;
    float *result;
    int64_t down;
    Finish finish;
  };

  virtual ~GateProduct() = default;
  virtual void Multiply(kernels::Splitter splitter, int64_t direction, const Rows &rows) const = 0;
};

std::unique_ptr<GateProduct> FloatGates(const float *panels, int64_t depth, int64_t columns);
/// For a weight that is an operand, and so is packed on each run.
std::unique_ptr<GateProduct> FloatGates(const kernels::Call &call, const kernels::Array &weight, GateColumns columns);
/// With a matrix for each direction, whose scales are operand `scales` and whose zero points follow. The rows are
/// rounded to 8 bits, each by its own range or all `together`.
std::unique_ptr<GateProduct> IntegerGates(const kernels::Call &call,
                                          std::span<const std::shared_ptr<PackedIntegers>> matrices, size_t scales,
                                          bool together);

}  // namespace mindspore::runtime
