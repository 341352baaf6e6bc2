#pragma once

#include "runtime/cuda/functions.h"
#include "runtime/cuda/pool.h"
#include "runtime/device.h"

namespace mindspore::runtime::cuda {

/// What all the executables and arrays on one GPU share.
class Gpu final : public DeviceMemory {
 public:
  /// It lasts as long as the process. Throws UsageError if it cannot be had.
  static Gpu &Numbered(int number);

  std::shared_ptr<DeviceMemory> AsMemory() { return {std::shared_ptr<void>(), this}; }

  // These work with the thread's queue, or else with one of their own.
  std::string name() const override;
  void allocate_memory(kernels::Array &array) override;
  void Copy(const kernels::Array &from, const kernels::Array &to) override;

  Context context;
  Pool pool{context};
  Functions functions{context};

 private:
  explicit Gpu(int number) : context(number) {}

  void WithQueue(absl::FunctionRef<void()> work);
};

}  // namespace mindspore::runtime::cuda
