// The kernels that oneDNN lends to training.

#include "runtime/cpu/dnnl.h"
#include "runtime/cpu/families.h"
#include "runtime/cpu/staging.h"

namespace mindspore::runtime {
namespace {

using kernels::Array;
using kernels::Call;
using kernels::WindowGeometry;
using enum DnnlOp::Role;

/// How an op maps onto a primitive.
struct Recipe {
  std::string op;
  /// Sets up the primitive for the present shapes, or says that it cannot.
  bool (*set_up)(DnnlOp &, const Call &);
  /// Nothing for an operand of which only the shape counts.
  std::vector<std::optional<DnnlOp::Role>> inputs;
  std::vector<DnnlOp::Role> outputs;
};

kernels::Extents OrderFor(DnnlOp::Role role, const Array &array) {
  return role == kWeightsGradient || array.rank() < 2 ? kernels::Extents() : ChannelsLast(array.rank());
}

class TrainingKernel final : public kernels::Kernel {
 public:
  TrainingKernel(Call call, Recipe recipe) : Kernel(std::move(call)), recipe_(std::move(recipe)) {}

  void prepare() override {
    constexpr size_t kMaxRank = 5;
    const auto fits = [](const Array *input) { return input->size() != 0 && input->rank() <= kMaxRank; };
    const bool tuned = std::ranges::all_of(call().inputs, fits) && recipe_.set_up(dnnl_, call());
    portable_ = tuned ? nullptr : PortableKernel(call());
  }

 private:
  void Run() const override {
    if (portable_ != nullptr) return portable_->execute();
    const Call &c = call();
    constexpr size_t kMaxArrays = 3;
    std::array<Array, kMaxArrays> arrays;
    absl::InlinedVector<DnnlOp::Argument, kMaxArrays> arguments;
    const auto pass = [&](DnnlOp::Role role, Array array) {
      arguments.emplace_back(role, &(arrays.at(arguments.size()) = std::move(array)));
    };
    for (size_t i = 0; i < c.outputs.size(); ++i) {
      const Array &out = c.Out(i);
      const kernels::Extents order = OrderFor(recipe_.outputs[i], out);
      pass(recipe_.outputs[i], HasOrder(out, order) ? out : c.environment->Scratch(out.dtype(), out.shape(), order));
    }
    for (size_t i = 0; i < c.inputs.size(); ++i) {
      if (const std::optional<DnnlOp::Role> role = recipe_.inputs[i]) {
        pass(*role, role == kWeights ? c.In(i) : InOrder(c, c.In(i), OrderFor(*role, c.In(i))));
      }
    }
    dnnl_.Run(arguments, *c.environment);
    for (size_t i = 0; i < c.outputs.size(); ++i) {
      if (arrays[i].bytes() != c.Out(i).bytes()) Copy(arrays[i], c.Out(i), c.splitter());
    }
  }

  Recipe recipe_;
  DnnlOp dnnl_;
  std::unique_ptr<Kernel> portable_;
};

template <bool kOfWeights>
bool SetUpConvolutionGradient(DnnlOp &dnnl, const Call &call) {
  return dnnl.SetConvolutionGradient(call, WindowGeometry(call, call.In(0), call.In(2), &call.In(1)), kOfWeights);
}

bool SetUpAveragePoolingGradient(DnnlOp &dnnl, const Call &call) {
  return dnnl.SetAveragePoolingGradient(call, WindowGeometry(call, call.In(0), call.In(1), nullptr));
}

}  // namespace

std::vector<kernels::KernelDef> TrainingKernels() {
  const std::vector<Recipe> recipes = {
    {"ConvInputGrad",
     SetUpConvolutionGradient<false>,
     {std::nullopt, kWeights, kDestinationGradient},
     {kSourceGradient}},
    {"ConvWeightGrad",
     SetUpConvolutionGradient<true>,
     {kSource, std::nullopt, kDestinationGradient},
     {kWeightsGradient}},
    {"AveragePoolInputGrad", SetUpAveragePoolingGradient, {std::nullopt, kDestinationGradient}, {kSourceGradient}},
  };
  std::vector<kernels::KernelDef> kernels = BatchNormKernels();
  for (const Recipe &recipe : recipes) {
    kernels.push_back(
      {.op = recipe.op,
       .make = [recipe](Call call) { return std::make_unique<TrainingKernel>(std::move(call), recipe); },
       .layout = recipe.outputs[0] == kWeightsGradient ? kernels::Layout::kRowMajor : kernels::Layout::kChannelsLast});
  }
  return kernels;
}

}  // namespace mindspore::runtime
