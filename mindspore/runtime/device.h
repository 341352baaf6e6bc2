#pragma once

// All that fusion, scheduling and running know of the hardware.

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/registry.h"
#include "kernels/resident.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// Memory that the host cannot read. `Copy` may leave work for later, but is done with an array of the host's when it
/// returns.
class DeviceMemory : public kernels::MemoryManager, public kernels::MemorySpace {};

/// What a device has found wrong in a kernel that it ran some steps ago. The message names that step.
class LateFault : public ValueError {
 public:
  using ValueError::ValueError;
};

/// Serves one executable, and outlives the kernels that it has made.
class Device {
 public:
  virtual ~Device() = default;

  /// Under which its kernels for single ops are registered.
  virtual std::string_view name() const = 0;

  /// Whether fusion may do away with nodes that apply `op`.
  virtual bool MayReplace(std::string_view op) const = 0;
  /// Whether it computes float16 and bfloat16 in float32, so that they had better stay so between nodes.
  virtual bool WidensHalves() const { return false; }
  /// Asked before each rewrite. A chain of one op asks whether that op is element-wise and may be part of any chain.
  virtual bool Supports(const Fused &fused) const = 0;
  /// For what it supports. The kernel packs or uploads its weights, and does so again when their version has changed.
  /// Kernels of one description may run on several threads at once, unless the device has `memory`.
  virtual kernels::KernelDef KernelOf(const Fused &fused) = 0;

  /// Null if its kernels work in the host's memory.
  virtual std::shared_ptr<DeviceMemory> memory() const = 0;
  /// For the kernels that run on the host.
  virtual kernels::Splitter splitter() const = 0;
  /// Calls `work`, which makes or runs kernels, with the device's threads or stream, and waits until they are done.
  virtual void Launch(absl::FunctionRef<void()> work) = 0;

  // The rest is asked only of a device that has `memory`.

  /// Whether its kernel for this op and `Call::KernelDType` copes with the call's other dtypes and its attributes.
  virtual bool CanRun(const kernels::Call & /*call*/) const { return true; }
  /// Whether its kernel for `op` wants this operand in the host's memory, as it would a list of sizes or axes.
  virtual bool StaysOnHost(const ops::OpDef & /*op*/, size_t /*operand*/) const { return false; }
  /// Comes before each step. `title` lasts until the end of `Launch`.
  virtual void BeginStep(const std::string & /*title*/) {}
  /// Throws LateFault if a kernel so far has found one. It need not wait for those that cannot.
  virtual void ThrowFaults() {}
  /// Calls `step`, and gives the seconds that it took the device by its own clock, if it had any work from it.
  virtual std::optional<double> Time(absl::FunctionRef<void()> step) {
    step();
    return std::nullopt;
  }

  kernels::Residents &weights() { return weights_; }

 private:
  kernels::Residents weights_;
};

/// 0 threads stand for the default.
using DeviceFactory = std::function<std::unique_ptr<Device>(int threads)>;

/// Ops on tensors of a higher rank run on the host.
constexpr size_t kMaxRankOnDevice = 8;

/// Makes a device known to the executables that are compiled from now on.
void RegisterDevice(std::string name, DeviceFactory make);

/// An empty name stands for the CPU, and `cuda` or `cuda:N` for a GPU. Throws UsageError if that cannot be had. An
/// unknown name gives a device that works in the host's memory and fuses nothing.
std::unique_ptr<Device> DeviceFor(const std::string &name, int threads);

/// That of a GPU, which lasts as long as the process. Throws UsageError if it cannot be had.
DeviceMemory *MemoryOf(const std::string &gpu);

}  // namespace mindspore::runtime
