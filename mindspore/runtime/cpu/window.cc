#include "runtime/cpu/dnnl.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/pools.h"
#include "runtime/cpu/staging.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::WindowGeometry;

/// Sets up the primitive for the present shapes, or says that it cannot.
using SetUp = bool (*)(DnnlOp &, const Call &);

class WindowKernel final : public kernels::Kernel {
 public:
  WindowKernel(Call call, SetUp set_up) : Kernel(std::move(call)), set_up_(set_up) {}

  void prepare() override {
    constexpr size_t kMaxRank = 5;
    const size_t rank = call().Out().rank();
    channels_last_ = ChannelsLast(rank);
    const bool tuned =
      rank <= kMaxRank && call().In(0).size() != 0 && call().Out().size() != 0 && set_up_(dnnl_, call());
    portable_ = tuned ? nullptr : PortableKernel(call());
  }

 private:
  void Run() const override {
    if (portable_ != nullptr) return portable_->execute();
    const Call &c = call();
    const Array source = InOrder(c, c.In(0), channels_last_);
    const Array bias = c.Has(2) ? InOrder(c, c.In(2)) : Array();
    WriteInOrder(c, channels_last_, [&](const Array &destination) {
      dnnl_.Run(source, c.Has(1) ? &c.In(1) : nullptr, c.Has(2) ? &bias : nullptr, destination, *c.environment);
    });
  }

  SetUp set_up_;
  DnnlOp dnnl_;
  kernels::Extents channels_last_;
  std::unique_ptr<Kernel> portable_;
};

template <bool kTransposed>
bool SetUpConvolution(DnnlOp &dnnl, const Call &call) {
  return dnnl.SetConvolution(call, WindowGeometry(call, kTransposed), kTransposed);
}

}  // namespace

std::vector<kernels::KernelDef> WindowKernels() {
  const auto kernel = [](std::string op, SetUp set_up) {
    return kernels::KernelDef{
      .op = std::move(op),
      .make = [set_up](Call call) { return std::make_unique<WindowKernel>(std::move(call), set_up); },
      .layout = kernels::Layout::kChannelsLast};
  };
  std::vector<kernels::KernelDef> kernels = PoolKernels();
  kernels.push_back(kernel("onnx.Conv", SetUpConvolution<false>));
  kernels.push_back(kernel("onnx.ConvTranspose", SetUpConvolution<true>));
  return kernels;
}

}  // namespace mindspore::runtime
