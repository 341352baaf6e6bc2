#pragma once

// All that fusion, scheduling and running know of the hardware.

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/registry.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

/// Memory that the host cannot read. A copy is between two arrays of one layout, without gaps.
class DeviceMemory : public kernels::MemoryManager {
 public:
  /// `from` may be overwritten as soon as this returns.
  virtual void Upload(const kernels::Array &from, const kernels::Array &to) = 0;
  /// Waits for the kernels that write `from`.
  virtual void Download(const kernels::Array &from, const kernels::Array &to) = 0;
  /// Whether the device's kernel for `op` wants this operand in the host's memory, as it would a list of sizes or axes.
  virtual bool StaysOnHost(const ops::OpDef &op, size_t operand) const = 0;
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
};

/// 0 threads stand for the default.
using DeviceFactory = std::function<std::unique_ptr<Device>(int threads)>;

/// Makes a device known to the executables that are compiled from now on.
void RegisterDevice(std::string name, DeviceFactory make);

/// An empty name stands for the CPU. An unknown one gives a device that works in the host's memory and fuses nothing.
std::unique_ptr<Device> DeviceFor(const std::string &name, int threads);

}  // namespace mindspore::runtime
