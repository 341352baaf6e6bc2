#pragma once

#include "runtime/cuda/map.h"
#include "runtime/device.h"

namespace mindspore::runtime::cuda {

/// The epilogue of one product or convolution.
class Finisher {
 public:
  /// Its operands start at `first` among those of the call.
  Finisher(fused::Epilogue epilogue, const Call &call, size_t first, kernels::Residents *weights);

  /// Whether its operands are a bias, a residual, both or neither.
  bool OnlyAdds() const;
  bool IsEmpty() const;
  /// Null if it has none.
  const Array *Operand(const Call &call, size_t which) const {
    return call.Has(first_ + which) ? &call.In(first_ + which) : nullptr;
  }

  /// Those of the operands that it has, and then of its constants.
  const std::vector<TypeId> &dtypes() const { return dtypes_; }
  /// Statements that define `y0` from the sum `x0`, and from `x1` and so on for those.
  std::string Body() const;
  /// Those as arrays that broadcast to a result whose channels have `after` axes behind them.
  std::vector<Array> Arrays(const Call &call, size_t after, const std::optional<Array> &residual) const;

  /// Declares the kernel that `Apply` needs for sums of this dtype, which is the same each time.
  void Prepare(TypeId of_sums);
  void Apply(const Call &call, const Array &sums, const Array &result, size_t after,
             const std::optional<Array> &residual);

 private:
  fused::Epilogue epilogue_;
  TypeId dtype_;
  size_t first_;
  std::vector<size_t> given_;
  std::vector<TypeId> dtypes_;
  std::vector<std::shared_ptr<kernels::Resident>> constants_;
  std::optional<Map> map_;
};

}  // namespace mindspore::runtime::cuda
