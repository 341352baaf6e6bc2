#include "runtime/cpu/host_devices.h"

#include <absl/container/flat_hash_map.h>

#include <map>

#include "runtime/cpu/device.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/fused_kernels.h"
#include "runtime/cpu/integer_products.h"
#include "runtime/cpu/packed_products.h"
#include "runtime/cpu/recurrent.h"
#include "runtime/cpu/tables.h"
#include "runtime/cpu/threads.h"

namespace mindspore::runtime {
namespace {

class PlainDevice : public Device {
 public:
  PlainDevice(std::string name, int threads) : name_(std::move(name)), threads_(threads) {}

  std::string_view name() const override { return name_; }
  bool MayReplace(std::string_view /*op*/) const override { return false; }
  bool Supports(const Fused & /*fused*/) const override { return false; }
  kernels::KernelDef KernelOf(const Fused & /*fused*/) override { throw UsageError(name_ + " fuses nothing"); }
  std::shared_ptr<DeviceMemory> memory() const override { return nullptr; }
  kernels::Splitter splitter() const override { return SplitAmongThreads; }
  void Launch(absl::FunctionRef<void()> work) override {
    const ThreadCount threads(threads_);
    work();
  }

 private:
  std::string name_;
  int threads_;
};

bool SuitsWinograd(const fused::Convolution &convolution) {
  // With fewer channels the transforms take more than they save. The points are held beside the weights and are 16/9 as
  // large, so many of them pay for their memory only on an image that is sure to use each often.
  constexpr int64_t kMinChannels = 16;
  constexpr int64_t kMinPixels = 16;
  constexpr int64_t kManyPixels = 144;
  const ShapeVector &shape = convolution.weight->shape();
  if (shape.size() != 4 || convolution.is_transposed()) return false;
  const ops::BoundOp &op = *convolution.op;
  const auto all_one = [&](std::string_view name) {
    return !op.HasAttr(name) || std::ranges::all_of(op.IntsAttr(name), [](int64_t each) { return each == 1; });
  };
  const Dim pixels = symbolic::Product(convolution.image);
  const int64_t most_filters = pixels.range().lo >= kManyPixels ? 1 << 18 : 1 << 16;
  return shape[2] == 3 && shape[3] == 3 && std::min(shape[0], shape[1]) >= kMinChannels &&
         shape[0] * shape[1] <= most_filters && convolution.groups() == 1 && all_one("strides") &&
         all_one("dilations") && pixels.range().hi >= kMinPixels;
}

bool HasKernel(const fused::Chain &chain) { return RowProgram::Of(chain).has_value(); }
bool HasKernel(const fused::Products &products) {
  return std::ranges::all_of(products.each, [](const fused::Product &one) {
    return HasKernel(one.epilogue.activation) && (!one.codes || PackedCodes::CanPack(*one.codes));
  });
}
bool HasKernel(const fused::Convolution &convolution) {
  return convolution.image.size() <= Windows::Axes().size() &&
         (convolution.groups() == 1 || convolution.is_depthwise()) &&
         (!convolution.by_winograd || SuitsWinograd(convolution)) && HasKernel(convolution.epilogue.activation);
}
bool HasKernel(const fused::IntegerProduct &product) {
  return (product.convolution == nullptr || product.weight->shape().size() <= 2 + Windows::Axes().size()) &&
         HasKernel(product.epilogue.activation);
}
bool HasKernel(const fused::Recurrence & /*recurrence*/) { return true; }
bool HasKernel(const fused::Norm & /*norm*/) { return true; }
bool HasKernel(const fused::Rotary & /*rotary*/) { return true; }
bool HasKernel(const fused::Attention &attention) {
  return HasKernel(attention.before_softmax.chain) && HasKernel(attention.after_softmax.chain) &&
         attention.last.chain.instructions.empty();
}
bool HasKernel(const fused::Lookup & /*lookup*/) { return true; }

PackedWeights::Form FormOf(const fused::Convolution &convolution) {
  using enum PackedWeights::Form;
  if (convolution.is_depthwise()) return kDepthwise;
  const ShapeVector &shape = convolution.weight->shape();
  const int64_t lanes = BestPanelFunctions().vector_width;
  // Few filters leave lanes idle, unless those can lie along the channels or a line of taps.
  if (convolution.is_transposed())
    return 2 * shape[1] <= lanes && shape[0] >= lanes ? kNarrowTransposedFilters : kTransposedFilters;
  const bool is_dilated = convolution.op->HasAttr("dilations") && convolution.op->IntsAttr("dilations").back() != 1;
  return 2 * shape[0] <= lanes && shape[1] * (is_dilated ? 1 : shape.back()) >= lanes ? kNarrowFilters : kFilters;
}

/// Those of the kernels that keep it, or else a new one.
template <typename T, typename... Arguments>
std::shared_ptr<T> SharedOrNew(std::weak_ptr<T> &kept, const Arguments &...arguments) {
  std::shared_ptr<T> shared = kept.lock();
  if (shared == nullptr) kept = shared = std::make_shared<T>(arguments...);
  return shared;
}

class TunedDevice final : public PlainDevice {
 public:
  explicit TunedDevice(int threads) : PlainDevice(std::string(kCpu), threads) {}

  bool MayReplace(std::string_view op) const override { return !HasForeignKernel(op); }
  bool WidensHalves() const override { return true; }
  bool Supports(const Fused &fused) const override {
    const bool takes_any_dtype =
      std::holds_alternative<fused::Chain>(fused.work) || std::holds_alternative<fused::IntegerProduct>(fused.work);
    return (fused.dtype == kNumberTypeFloat32 || takes_any_dtype) &&
           std::visit([](const auto &work) { return HasKernel(work); }, fused.work);
  }
  kernels::KernelDef KernelOf(const Fused &fused) override {
    return std::visit([this](const auto &work) { return Make(work); }, fused.work);
  }

 private:
  using Form = PackedWeights::Form;

  static kernels::KernelDef Make(const fused::Chain &chain) { return ChainKernel(chain); }
  static kernels::KernelDef Make(const fused::Norm &norm) { return NormKernel(norm.epsilon, norm.centres); }
  static kernels::KernelDef Make(const fused::Rotary & /*rotary*/) { return RotaryKernel(); }
  static kernels::KernelDef Make(const fused::Attention &attention) { return AttentionKernel(attention); }

  kernels::KernelDef Make(const fused::Products &products) {
    std::vector<PackedProduct> packed;
    packed.reserve(products.each.size());
    for (const auto &[weight, transposed, epilogue, codes] : products.each) {
      packed.push_back({codes ? nullptr : Packed(weight, transposed ? Form::kTransposedMatrix : Form::kMatrix),
                        codes ? Packed(*codes) : nullptr, Finisher(epilogue)});
    }
    return ProductKernel(std::move(packed));
  }

  kernels::KernelDef Make(const fused::Convolution &convolution) {
    const tensor::TensorPtr &weight = convolution.weight;
    return ConvolutionKernel(Packed(weight, FormOf(convolution)),
                             convolution.by_winograd ? Packed(weight, Form::kWinograd) : nullptr, convolution);
  }

  kernels::KernelDef Make(const fused::IntegerProduct &product) {
    const bool has_columns_first = product.transposed || product.convolution != nullptr;
    return IntegerProductKernel(
      SharedOrNew(integers_[std::pair(product.weight.get(), has_columns_first)], product.weight, has_columns_first),
      product);
  }

  kernels::KernelDef Make(const fused::Recurrence &recurrence) {
    const std::pair key(recurrence.weights[0].get(), recurrence.weights[1].get());
    return RecurrentKernel(SharedOrNew(recurrent_[key], recurrence), recurrence.op);
  }

  kernels::KernelDef Make(const fused::Lookup &lookup) {
    return LookupKernel(SharedOrNew(tables_[lookup.table.get()], lookup.table, lookup.stored), lookup.gather);
  }

  std::shared_ptr<PackedWeights> Packed(const tensor::TensorPtr &weight, Form form) {
    return SharedOrNew(packed_[std::pair(weight.get(), form)], weight, form);
  }

  std::shared_ptr<PackedCodes> Packed(const fused::Codes &codes) { return SharedOrNew(codes_[codes], codes); }

  absl::flat_hash_map<std::pair<const tensor::Tensor *, const tensor::Tensor *>, std::weak_ptr<RecurrentWeights>>
    recurrent_;
  std::map<fused::Codes, std::weak_ptr<PackedCodes>> codes_;
  absl::flat_hash_map<std::pair<const tensor::Tensor *, bool>, std::weak_ptr<PackedIntegers>> integers_;
  absl::flat_hash_map<std::pair<const tensor::Tensor *, Form>, std::weak_ptr<PackedWeights>> packed_;
  absl::flat_hash_map<const tensor::Tensor *, std::weak_ptr<Table>> tables_;
};

}  // namespace

std::unique_ptr<Device> MakeTunedDevice(int threads) { return std::make_unique<TunedDevice>(threads); }

std::unique_ptr<Device> MakePlainDevice(std::string name, int threads) {
  return std::make_unique<PlainDevice>(std::move(name), threads);
}

}  // namespace mindspore::runtime
