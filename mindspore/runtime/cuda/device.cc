#include "runtime/cuda/device.h"

#include <absl/cleanup/cleanup.h>

#include <absl/container/flat_hash_map.h>

#include "runtime/cuda/families.h"
#include "runtime/cuda/formulas.h"
#include "runtime/cuda/queue.h"

namespace mindspore::runtime::cuda {
namespace {

constexpr std::string_view kDeviceName = "cuda";

/// Registers them on first use.
const absl::flat_hash_map<std::string, OpKernel> &KernelsByOp() {
  static const auto kKernels = [] {
    absl::flat_hash_map<std::string, OpKernel> by_op;
    for (const auto family :
         {ConvolutionKernels, ElementwiseKernels, GatherKernels, MovementKernels, NormKernels, PoolKernels,
          ProductKernels, RandomKernels, ReductionKernels, ResizeKernels, ScatterKernels}) {
      for (OpKernel &kernel : family()) {
        kernel.def.device = kDeviceName;
        kernels::RegisterKernel(kernel.def);
        by_op.emplace(kernel.def.op, kernel);
      }
    }
    return by_op;
  }();
  return kKernels;
}

bool HasKernel(const fused::Products &products) {
  // All that one launch needs must fit the 4 KB of its arguments.
  constexpr size_t kMaxConstants = 32;
  return std::ranges::all_of(products.each, [](const fused::Product &product) {
    return !product.codes && CanSpell(product.epilogue.activation) &&
           product.epilogue.constants.size() <= kMaxConstants;
  });
}
bool HasKernel(const fused::Convolution &convolution) {
  return !convolution.by_winograd && convolution.image.size() <= 3 && CanSpell(convolution.epilogue.activation);
}
bool HasKernel(const fused::Attention &attention) {
  constexpr size_t kMaxLeaves = 16;
  return CanSpell(attention.before_softmax.chain) && CanSpell(attention.after_softmax.chain) &&
         CanSpell(attention.last.chain) &&
         attention.before_softmax.leaf_count + attention.after_softmax.leaf_count + attention.last.leaf_count <=
           kMaxLeaves;
}
template <typename Work>
bool HasKernel(const Work &work) {
  return requires { KernelFor(work); };
}

class GpuDevice final : public Device {
 public:
  GpuDevice(Gpu &gpu, std::unique_ptr<Device> host) : gpu_(gpu), host_(std::move(host)), queue_(std::in_place, gpu) {}
  GpuDevice(const GpuDevice &) = delete;
  GpuDevice &operator=(const GpuDevice &) = delete;
  ~GpuDevice() override {
    queue_.reset();
    gpu_.pool.Trim();
  }

  std::string_view name() const override { return kDeviceName; }
  bool MayReplace(std::string_view /*op*/) const override { return true; }
  bool Supports(const Fused &fused) const override {
    if (const auto *chain = std::get_if<fused::Chain>(&fused.work)) return CanSpell(*chain);
    return kLayerTypes.contains(fused.dtype) &&
           std::visit([](const auto &work) { return HasKernel(work); }, fused.work);
  }
  kernels::KernelDef KernelOf(const Fused &fused) override {
    const auto make = [this](const auto &work) -> kernels::KernelDef {
      if constexpr (requires { KernelFor(work); }) {
        return KernelFor(work);
      } else if constexpr (requires { KernelFor(work, weights()); }) {
        return KernelFor(work, weights());
      } else {
        throw UsageError("a GPU has no kernel for this fused node");
      }
    };
    return std::visit(make, fused.work);
  }

  std::shared_ptr<DeviceMemory> memory() const override { return gpu_.AsMemory(); }
  kernels::Splitter splitter() const override { return host_->splitter(); }
  void Launch(absl::FunctionRef<void()> work) override {
    const absl::Cleanup confirm = [this] { weights().ConfirmChanges(); };
    host_->Launch([&] { queue_->Serve(work); });
  }

  bool CanRun(const Call &call) const override {
    const auto is_computed = [](const Array *array) {
      return array == nullptr || kComputedTypes.contains(array->dtype());
    };
    const auto found = KernelsByOp().find(call.op().def().name);
    return found != KernelsByOp().end() && std::ranges::all_of(call.inputs, is_computed) &&
           std::ranges::all_of(call.outputs, is_computed) &&
           (found->second.accepts == nullptr || found->second.accepts(call));
  }
  bool StaysOnHost(const ops::OpDef &op, size_t operand) const override {
    return (KernelsByOp().at(op.name).on_host >> std::min<size_t>(operand, 31) & 1) != 0;
  }
  void BeginStep(const std::string &title) override { queue_->BeginStep(title); }
  void ThrowFaults() override { queue_->ThrowFaults(); }
  std::optional<double> Time(absl::FunctionRef<void()> step) override { return queue_->Time(step); }

 private:
  Gpu &gpu_;
  std::unique_ptr<Device> host_;
  std::optional<Queue> queue_;
};

}  // namespace

std::unique_ptr<Device> MakeDevice(int number, std::unique_ptr<Device> host) {
  Gpu &gpu = Gpu::Numbered(number);
  Nvrtc();
  KernelsByOp();
  return std::make_unique<GpuDevice>(gpu, std::move(host));
}

DeviceMemory &MemoryOf(int number) { return Gpu::Numbered(number); }

}  // namespace mindspore::runtime::cuda
